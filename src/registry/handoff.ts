import {type Latch, withStop} from '../base/clock.js';
import {messageOf} from '../base/errors.js';
import {excerpt} from '../base/text.js';
import type {Fact} from '../outcome/facts.js';
import type {ErrorCode, Outcome} from '../outcome/outcome.js';
import type {Entry} from '../store/entry.js';
import {RemoteCall} from './remote-call.js';
import {logOf} from './state-dir.js';
import type {StoredCalls} from './stored-calls.js';

const LOG_TAIL = 600;

/** What a launcher can honestly say of the call that it handed over. */
export type Handoff = {
  /** Of a batch: its name. */
  id: string;
  /** Of a batch: the ids of its calls, in their order. */
  calls?: string[];
  /** `starting`: the worker is alive, and the call has not got going yet. */
  state: 'running' | 'settled' | 'starting' | 'failed';
  /** Whether the worker has written anything of the call. */
  found: boolean;
  /** The path of the worker's own output. */
  log: string | null;
  reason: string | null;
  code?: ErrorCode;
};

/** For how long a launcher watches the start. Its end does nothing to the call. */
export type Window = {forMs: number; signal?: AbortSignal};

/** Follows a detached call until it is under way or over, or the window closes. */
export async function watchStart(
  {id, host}: Pick<Entry, 'id' | 'host'>,
  calls: StoredCalls,
  window: Window,
): Promise<Handoff> {
  const log = host.isWorker ? logOf(calls.folder, host.socket) : null;
  const seen = {found: false, isUnderWay: false};
  const note = (fact: Fact, stop: Latch): void => {
    seen.found ||= fact.type === 'accepted';
    seen.isUnderWay ||= ['queued', 'retry', 'started', 'command', 'reviewing', 'round'].includes(fact.type);
    if (seen.isUnderWay) stop.open();
  };
  let outcome: Outcome | undefined;
  try {
    const follow = (stop: Latch): Promise<Outcome | undefined> =>
      new RemoteCall({id, host}, calls).followFacts(stop, {onFact: fact => note(fact, stop)});
    // A worker that died just as the window closed is not "starting".
    const last = (await withStop(calls.system.clock, window, follow)) ?? (await calls.get(id));
    outcome = last && !('state' in last) ? last : undefined;
  } catch (error) {
    return {id, state: 'starting', found: seen.found, log, reason: messageOf(error)};
  }

  const report = {id, found: seen.found, log, reason: null};
  const isUnderWay = seen.isUnderWay || outcome?.timings.startupMs !== undefined;
  if (!outcome) return {...report, state: isUnderWay ? 'running' : 'starting'};
  if (isUnderWay || !outcome.error) return {...report, state: 'settled'};
  const {code, message} = outcome.error;
  if (code !== 'HOST_LOST') return {...report, state: 'failed', code, reason: message};
  const tail = excerpt(await calls.store.endOfLog(host.socket, LOG_TAIL).catch(() => ''), LOG_TAIL);
  return {...report, state: 'failed', code, reason: `The worker died at its start.${tail && ` Its log ends: ${tail}`}`};
}
