import type {KnownRange} from '../range.js';
import type {Row} from '../table.js';

/** Too short for the kernel to go round all its pids, so that a group of the same name is still the same group. */
const FRESH_MS = 30_000;
const START_TIME_STEP_MS = 1000;

/** The groups that hold nothing but members. */
export function wholeGroups(rows: Row[], members: Row[]): Set<number> {
  const pids = new Set(members.map(({pid}) => pid));
  // To kill(2), groups 0 and 1 mean the caller's own and everyone.
  const groups = new Set(members.map(({group}) => group).filter(group => group > 1));
  for (const row of rows) if (row.alive && !pids.has(row.pid)) groups.delete(row.group);
  return groups;
}

/** Those of the groups of an earlier look that are still the range's. One whose leader began since is a stranger's. */
export function stillOurs({ids, at}: NonNullable<KnownRange['groups']>, rows: Row[], now: number): Set<number> {
  const ours = new Set(Math.abs(now - at) < FRESH_MS ? ids : []);
  for (const {pid, startedAt} of rows) if (startedAt > at + START_TIME_STEP_MS) ours.delete(pid);
  return ours;
}
