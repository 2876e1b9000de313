import type {Bridge} from '../../bridge/api.js';
import {messageOf} from '../../settlement/errors.js';
import {withStop} from '../../time/clock.js';
import type {Reading} from '../outcome-reply.js';
import type {Requests} from '../requests.js';
import type {SubagentResult} from './host.js';
import {resultOf} from './result.js';

/** The signal ends the wait alone. It rejects only for a page that the outcome does not have. */
export type Waiter = (id: string, signal: AbortSignal, reading?: Reading) => Promise<SubagentResult>;

export function waiterOf(bridge: Bridge, requests: Requests): Waiter {
  const {local, system} = bridge.internal;
  return async (id, signal, reading) => {
    const unfinished = (stopReason: 'aborted' | 'error', cause: string): SubagentResult => {
      return {stopReason, output: [], diagnostic: `${cause} subagent_wait gives what became of the call ${id}.`};
    };
    const own = local(id);
    const waiting = own ? withStop(system.clock, {signal}, stop => own.follow(stop)) : bridge.wait(id, {signal});
    const call = await waiting.catch(messageOf);
    if (typeof call === 'string') return unfinished('error', call);
    if (call && 'kind' in call) return resultOf(call, requests.stepsAfter(call), reading);
    return unfinished(
      'aborted',
      call?.pending ? "The agent is waiting for the user's approval." : 'The wait was stopped.',
    );
  };
}
