import type {CallEvent} from '../log/events.js';
import type {Outcome} from '../settlement/outcome.js';
import {within, withStop} from '../time/clock.js';
import type {CallControl} from './control.js';
import type {StoredCalls, UnsettledCall} from './stored-calls.js';

const LAST_LOOK_MS = 250;

export type WaitOptions = {
  /** Ends the waiting alone. */
  forMs?: number;
  /** Ends the waiting alone. */
  signal?: AbortSignal;
  /** Gets the call's events from its start, except the outcome. */
  onEvent?(event: CallEvent): void;
};

/** The call's outcome or, if the waiting ends first, its state. */
export async function waitFor(
  id: string,
  call: CallControl,
  calls: StoredCalls,
  {onEvent, ...limits}: WaitOptions,
): Promise<Outcome | UnsettledCall> {
  const {clock} = calls.system;
  // A listener's failure is its own: it has no call here to warn in.
  const tell = onEvent && ((event: CallEvent): void => void (async () => onEvent(event))().catch(() => {}));
  const outcome = await withStop(clock, limits, stop => call.follow(stop, tell));
  // A look that takes longer is a recovery, which the end of a wait does not sit out.
  const last = outcome ?? (await within(clock, LAST_LOOK_MS, calls.get(id)));
  if (last) return last;
  const {host, agentPid} = await calls.entry(id);
  return {id, state: 'stopping', hostPid: host.pid, agentPid};
}
