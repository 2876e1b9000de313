import type {StoredCalls} from './stored-calls.js';
import {survivorsIn} from './survivors.js';

/** Gives how many calls went, and the worktrees of that age that stay. Without `force`, a worktree keeps its call. */
export async function pruneCalls(
  calls: StoredCalls,
  olderThanMs: number,
  force = false,
): Promise<{pruned: number; worktrees: {id: string; path: string}[]}> {
  await survivorsIn(calls);
  const spared = force ? [] : (await calls.review.worktrees()).map(({id}) => id);
  const pruned = await calls.store.pruneCalls(olderThanMs, calls.system.platform.places()[0], spared);
  for (const {worker} of pruned) if (worker) await calls.store.removeLog(worker);
  await calls.review.prune(force);
  await calls.store.freeSpace();
  const isDue = async ({id}: {id: string}): Promise<boolean> =>
    ((await calls.store.entry(id))?.createdAt ?? 0) <= calls.system.clock.date() - olderThanMs;
  const left = await calls.review.worktrees();
  const due = await Promise.all(left.map(isDue));
  return {pruned: pruned.length, worktrees: left.filter((_, index) => due[index])};
}
