import type {Held} from '../workspace/cleanup.js';
import {endOrphanedAgents} from './kept-agents.js';
import type {StoredCalls} from './stored-calls.js';
import {survivorsIn} from './survivors.js';

/** Gives how many calls went, and the worktrees and kept files of that age that stay. Without `force`, those keep their call. */
export async function pruneCalls(
  calls: StoredCalls,
  olderThanMs: number,
  force = false,
): Promise<{pruned: number; held: Held[]}> {
  await endOrphanedAgents(calls);
  await survivorsIn(calls);
  const spared = await calls.settledWorkspaces.prune(calls.system.clock.date() - olderThanMs, force);
  const pruned = await calls.store.pruneCalls(olderThanMs, calls.system.platform.places()[0], spared);
  for (const {worker} of pruned) if (worker) await calls.store.removeLog(worker);
  await calls.store.freeSpace();
  const isDue = async ({id}: {id: string}): Promise<boolean> =>
    ((await calls.store.entry(id))?.createdAt ?? 0) <= calls.system.clock.date() - olderThanMs;
  const left = await calls.settledWorkspaces.held();
  const due = await Promise.all(left.map(isDue));
  return {pruned: pruned.length, held: left.filter((_, index) => due[index])};
}
