import {Latch, within} from '../base/clock.js';
import {formatDuration} from '../base/duration.js';
import {messageOf} from '../base/errors.js';
import type {ApprovalRequest} from '../contract.js';
import type {System} from '../process/system.js';
import {judge} from '../request/allow.js';
import type {Task} from '../request/check.js';
import type {Owner} from './agent.js';
import type {Questions} from './questions.js';

const MAX_DETAIL_LENGTH = 2000;
/** A question is shown whole or not at all. */
const MAX_QUESTION_LENGTH = 200_000;

type Attempt = {note: Owner['note']; decided: Latch<unknown>; questions: Questions; system: System};

/**
 * Settles the agent's requests by the rules of `allow`, or else puts them to the host or to a person. Anything but a `true`, in
 * time and before the verdict, denies.
 */
export function approver({onApproval, spec}: Task, {note, decided, questions, system}: Attempt): Owner['approve'] {
  const {approvalMs} = spec;
  const asksPerson = spec.approvals === 'ask';
  let asked = 0;

  function askPerson(
    {tool, kind, detail, particulars}: ApprovalRequest,
    number: number,
    signal: AbortSignal,
  ): Promise<boolean> {
    if (detail.length + (particulars?.length ?? 0) > MAX_QUESTION_LENGTH)
      throw new Error('it is too long to be shown. Have the agent take smaller steps.');
    // Not a count, or an answer that was meant for another call could fit.
    const requestId = system.random.uuid().slice(0, 6);
    const answer = questions.ask(requestId, signal);
    note({type: 'question', number, question: {requestId, tool, kind, detail, ...(particulars && {particulars})}});
    return answer;
  }

  /** Gives `undefined` if no answer came. */
  async function ask(request: ApprovalRequest, number: number, withdrawn?: AbortSignal): Promise<boolean | undefined> {
    if (!(onApproval || asksPerson) || decided.isOpen || withdrawn?.aborted) return false;
    const unwanted = new AbortController();
    const {signal} = unwanted;
    const takenBack = new Latch();
    withdrawn?.addEventListener('abort', () => takenBack.open(), {signal});
    const wait = formatDuration(approvalMs);
    try {
      const answer = Promise.resolve(
        asksPerson ? askPerson(request, number, signal) : onApproval?.({...request, signal}),
      );
      const inTime = decided.unless(takenBack.unless(answer)).then(value => value === true);
      const allowed = await within(system.clock, approvalMs, inTime);
      if (allowed !== undefined) return allowed && !decided.isOpen;
      throw new Error(
        asksPerson
          ? `nobody answered in ${wait}. Raise --approval-timeout (\`approvalMs\`).`
          : `it gave no answer in ${wait}`,
      );
    } catch (error) {
      const cause = `${asksPerson ? '' : 'onApproval failed: '}${messageOf(error)}`;
      note({type: 'caveat', message: `${request.tool} was denied because ${cause}`});
      return undefined;
    } finally {
      unwanted.abort();
    }
  }

  return async (request, grounds, withdrawn) => {
    const about = {number: asked++, tool: request.tool, detail: request.detail.slice(0, MAX_DETAIL_LENGTH)};
    note({type: 'approval-asked', ...about});
    const {isAllowed, grant} = await judge(grounds, spec.setup);
    const answer = isAllowed ? !decided.isOpen : await ask(request, about.number, withdrawn);
    const allowed = answer === true;
    note({
      type: 'approval-answered',
      ...about,
      allowed,
      ...(!allowed && {grant}),
      ...(answer === undefined && {hasLapsed: true}),
      ...(!allowed && withdrawn?.aborted && {isWithdrawn: true}),
    });
    return allowed;
  };
}
