import type {KnownRange} from '../range.js';
import type {Row} from '../table.js';

/** Too short for the kernel to go round all its pids, so that a group of the same name is still the same group. */
const FRESH_MS = 30_000;

/** The groups that hold nothing but members. */
export function wholeGroups(rows: Row[], members: Row[]): Set<number> {
  const pids = new Set(members.map(({pid}) => pid));
  // To kill(2), groups 0 and 1 mean the caller's own and everyone.
  const groups = new Set(members.map(({group}) => group).filter(group => group > 1));
  for (const row of rows) if (row.alive && !pids.has(row.pid)) groups.delete(row.group);
  return groups;
}

/** Those of the groups of an earlier look that are still the range's. One with a leader that is no member is a stranger's. */
export function stillOurs(
  groups: KnownRange['groups'],
  rows: Row[],
  now: number,
  isMember: (row: Row) => boolean,
): Set<number> {
  const ours = new Set(groups && Math.abs(now - groups.at) < FRESH_MS ? groups.ids : []);
  for (const row of rows) if (row.alive && ours.has(row.pid) && !isMember(row)) ours.delete(row.pid);
  return ours;
}
