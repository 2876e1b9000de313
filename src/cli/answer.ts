import {invalid} from '../base/errors.js';
import type {Question} from '../index.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {openCall, STATE_DIR_FLAG} from './state.js';
import {pendingLines, questionLines} from './terminal/question.js';
import {Style} from './terminal/style.js';

export const approve = {command: commandFor('approve', true)};
export const deny = {command: commandFor('deny', false)};

function commandFor(name: string, allowed: boolean): CliCommand {
  return {
    usage: `${name} <call> [request] [options]`,
    about: `${allowed ? 'Allows' : 'Refuses'} what a call with --approvals ask is waiting for. "wait" and "show" print its requests.
The first answer counts. It exits 1 if this was not that.`,
    words: [1, 2],
    flags: [STATE_DIR_FLAG, JSON_FLAG],

    async run({words: [word = '', given], flags}, out) {
      const {id, calls} = await openCall(word, flags);
      const call = await calls.get(id);
      const pending = (call && 'state' in call && call.pending) || [];
      const question = questionOf({id, pending, hasLapsed: (await calls.inspect(id))?.hasLapsed}, given, allowed);
      const requestId = question?.requestId ?? given;
      const answered = requestId !== undefined && (await calls.answer(id, requestId, allowed));
      if (flags.json) out.json({id, requestId, allowed, answered});
      if (!answered) {
        const why = 'It may have been answered, or its time is up';
        out.error(`The call ${id} is not waiting for ${requestId ?? 'an answer'}. ${why}; see "subagent-bridge show".`);
      } else if (question && !flags.json) {
        const lines = questionLines(question, allowed ? 'Allowed' : 'Denied', new Style(process.stdout));
        out.draw(`${lines.join('\n')}\n`, process.stdout);
      }
      return answered ? EXIT.ok : EXIT.failed;
    },
  };
}

type Asking = {id: string; pending: Question[]; hasLapsed?: boolean};

function questionOf(
  {id, pending, hasLapsed}: Asking,
  requestId: string | undefined,
  allowed: boolean,
): Question | undefined {
  if (requestId !== undefined) return pending.find(each => each.requestId === requestId);
  // The person may have read the one before.
  const isDoubtful = allowed && hasLapsed;
  if (pending.length === 0 || (pending.length === 1 && !isDoubtful)) return pending[0];
  const problem = pending.length > 1 ? 'The call has several requests' : 'A request has run out, and this one is new';
  const lines = pending.flatMap(question => pendingLines(id, question, new Style(process.stderr)));
  throw invalid([`${problem}. Name the one that you mean.`, ...lines].join('\n'));
}
