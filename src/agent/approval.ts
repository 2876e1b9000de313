import type {ApprovalRequest} from '../contract.js';
import type {Task} from '../request/check.js';
import {formatDuration} from '../settlement/duration.js';
import {messageOf} from '../settlement/errors.js';
import {type Clock, type Latch, within} from '../time/clock.js';
import type {Owner} from './agent.js';
import {judge} from './allow.js';

const MAX_DETAIL_LENGTH = 2000;

/** Settles the agent's requests by the rules of `allow`, or else puts them to the host. Anything but a `true`, in time and before the verdict, denies. */
export function approver(
  {onApproval, spec}: Task,
  note: Owner['note'],
  decided: Latch<unknown>,
  clock: Clock,
): Owner['approve'] {
  const {approvalMs} = spec;
  let asked = 0;

  async function askHost(request: ApprovalRequest): Promise<boolean> {
    if (!onApproval || decided.isOpen) return false;
    const unwanted = new AbortController();
    try {
      const answer = Promise.resolve(onApproval({...request, signal: unwanted.signal})).then(value => value === true);
      const inTime = decided.unless(answer).then(value => value ?? false);
      const allowed = await within(clock, approvalMs, inTime);
      if (allowed === undefined) throw new Error(`it gave no answer in ${formatDuration(approvalMs)}`);
      return allowed && !decided.isOpen;
    } catch (error) {
      note({type: 'caveat', message: `${request.tool} was denied because onApproval failed: ${messageOf(error)}`});
      return false;
    } finally {
      unwanted.abort();
    }
  }

  return async (request, grounds) => {
    const about = {number: asked++, tool: request.tool, detail: request.detail.slice(0, MAX_DETAIL_LENGTH)};
    note({type: 'approval-asked', ...about});
    const {isAllowed, grant} = await judge(grounds, spec.setup);
    const allowed = isAllowed ? !decided.isOpen : await askHost(request);
    note({type: 'approval-answered', ...about, allowed, ...(!allowed && {grant})});
    return allowed;
  };
}
