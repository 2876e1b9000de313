// The agents that sessions of any host keep between their turns.
import {type Latch, sleep} from '../base/clock.js';
import {USUAL_TEARDOWN_MS} from '../base/usual.js';
import {fateOf} from '../process/host.js';
import {endRange} from '../process/ladder.js';
import type {KeptRange} from '../store/entry.js';
import type {StoredCalls} from './stored-calls.js';

const ORDER_MS = 1000;
const POLL_MS = 20;
/** A host that has left this many orders unanswered is frozen, or busy with code of its own. */
const MOST_UNANSWERED = 3;

/** Has its host end it, which lets the agent save its session. That session starts it again for its next turn. */
export async function endKeptAgent(kept: KeptRange, calls: StoredCalls, stop: Latch<unknown>): Promise<void> {
  const {clock, platform} = calls.system;
  const {socket, serial} = kept.host;
  for (let unanswered = 0; !stop.isOpen; ) {
    if (!(await calls.store.keptAgents()).some(({range}) => range.token === kept.range.token)) return;
    const fate = await fateOf(kept.host, platform);
    if (fate === 'dead' || fate === 'rebooted' || unanswered === MOST_UNANSWERED)
      return endWithoutHost(kept, calls, fate === 'alive' || fate === 'dead');
    const answer = await calls.waiting({lockMs: 0}).sendOrder(socket, {order: 'cancel', serial}, ORDER_MS);
    unanswered = answer ? 0 : unanswered + 1;
    await sleep(clock, POLL_MS);
  }
}

/** Ends those whose host has died, in case its guardian has too. */
export async function endOrphanedAgents(calls: StoredCalls): Promise<void> {
  const endIfOrphaned = async (kept: KeptRange): Promise<void> => {
    const fate = await fateOf(kept.host, calls.system.platform);
    if (fate === 'dead' || fate === 'rebooted') await endWithoutHost(kept, calls, fate === 'dead');
  };
  // What fails is found again by the next look.
  await Promise.allSettled((await calls.store.keptAgents()).map(endIfOrphaned));
}

/** Unless the range `isHere`, its pids are strangers'. */
async function endWithoutHost({range}: KeptRange, calls: StoredCalls, isHere: boolean): Promise<void> {
  const {system} = calls;
  const budget = {clock: system.clock, from: system.clock.now(), ms: USUAL_TEARDOWN_MS};
  const facts = isHere ? await endRange(range, budget, system) : [];
  const isLeft = facts.some(fact => fact.type === 'range' && fact.range !== 'empty');
  await calls.store.forgetKept(range.token, isLeft ? range : undefined);
}
