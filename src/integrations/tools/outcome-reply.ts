// An outcome as a model gets it: the verdict, the id and the next step first, in a reply that no client cuts.
import type {Outcome} from '../../outcome/outcome.js';
import {detailLines, errorLine} from '../outcome-text.js';
import {bytesOf, PAGE_BYTES, pageOf, REPLY_BYTES, shortened} from './pages.js';

/** Together they leave room for a part of the answer. */
const ERROR_BYTES = 1500;
const FIELD_BYTES = 500;
const DETAILS_BYTES = 4000;
const LEAST_ANSWER_BYTES = 200;

export const PARTS = ['answer', 'details'] as const;

export type Reading = {offset?: number; part?: (typeof PARTS)[number]};

/** What the server lets a model do after a call. */
export type Steps = {mayContinue: boolean; mayApply: boolean};

/** `text` and `data` say the same. A client shows its model one of them. */
export type OutcomeReply = {text: string; data: Record<string, unknown>; isFirstPage: boolean};

type Details = Partial<Omit<Outcome, 'text'>>;

export function outcomeReply(
  outcome: Outcome,
  steps: Steps,
  {offset = 0, part = 'answer'}: Reading = {},
): OutcomeReply {
  const {text, ...details} = outcome;
  if (part === 'answer' && offset === 0) return firstPage(outcome, steps);
  const {ok, id, kind, turn} = outcome;
  const {content, nextOffset} = pageOf(part === 'answer' ? text : JSON.stringify(details), offset, PAGE_BYTES);
  const next = nextOffset === undefined ? `This is the end of the ${part}.` : readOn(part, nextOffset);
  const data = {ok, id, next, nextOffset, text: content, kind, turn};
  return {text: `${headOf(outcome, next)}\n\n${content}`, data, isFirstPage: false};
}

function firstPage(outcome: Outcome, steps: Steps): OutcomeReply {
  // The last round's check and findings stand by themselves. The earlier ones are in the part "details".
  const {ok, id, text, process: report, rounds: _rounds, ...rest} = outcome;
  const whole: Details = {...rest, ...(!(ok && rest.warnings.length === 0) && {process: report})};
  const step = stepAfter(outcome, steps);
  const spare = PAGE_BYTES - bytesOf(step);
  const shown = bytesOf(whole) <= Math.max(DETAILS_BYTES, spare - bytesOf(text)) ? whole : inBrief(whole);
  const cut = Object.keys(whole).filter(key => Reflect.get(whole, key) !== Reflect.get(shown, key));
  const {content, nextOffset} = pageOf(text, 0, Math.max(LEAST_ANSWER_BYTES, spare - bytesOf(shown)));
  const next = [
    nextOffset !== undefined && readOn('answer', nextOffset),
    cut.length > 0 && `Shortened or left out: ${cut.join(', ')}. subagent_wait with part "details" has them whole.`,
    step,
  ]
    .filter(Boolean)
    .join(' ');

  const {error, structured, warnings, denials, ...others} = shown;
  const lead = {ok, id, next: next || undefined, nextOffset, shortened: cut.length > 0 ? cut : undefined};
  const data = {...lead, error, text: content, structured, warnings, denials, ...others};
  const diagnosis = [error, error?.cause].flatMap(each => (each ? errorLine(each) : []));
  const head = [headOf(outcome, next), ...diagnosis, ...detailLines({...outcome, ...shown}, outcome)].join('\n');
  const intro = !error
    ? ''
    : error.code === 'REVIEW_FAILED' && !outcome.rounds
      ? ''
      : outcome.turn === 'completed'
        ? 'The agent did finish. Its answer:\n'
        : 'Its text so far:\n';
  // The answer comes last, so that nothing in it can pass for a line of ours.
  return {text: content ? `${head}\n\n${intro}${content}` : head, data, isFirstPage: true};
}

/** A part of `structured` would pass for the whole, so that is left out. */
function inBrief({structured, error, ...others}: Details): Details {
  return {
    ...Object.fromEntries(Object.entries(others).map(([key, value]) => [key, shortened(value, FIELD_BYTES)])),
    error: shortened(error, ERROR_BYTES),
    ...(bytesOf(structured) <= FIELD_BYTES && {structured}),
  };
}

function headOf({id, error}: Outcome, next: string): string {
  return `${error?.code ?? 'ok'}, call id: ${id}${next && `\nnext: ${next}`}`;
}

function readOn(part: string, offset: number): string {
  const more = part === 'answer' ? 'The answer goes on' : 'The details go on';
  return `${more}: call subagent_wait with this id${part === 'answer' ? '' : `, part "${part}"`} and offset ${offset}.`;
}

function stepAfter({ok, sessionId, changes, landed}: Outcome, {mayContinue, mayApply}: Steps): string {
  if (landed) return 'The work is committed to its branch, so there is nothing to apply.';
  const goOn = mayContinue && sessionId !== undefined;
  if (changes?.worktree === undefined)
    return goOn ? `To ${ok ? 'follow up' : 'have it go on'}, call subagent_continue with this id.` : '';
  return [
    "The work is in a copy, not in the user's folder. With this id, subagent_diff shows it",
    'subagent_review has it reviewed',
    ...(goOn ? ['subagent_continue goes on in the copy'] : []),
    ...(mayApply && ok ? ['subagent_apply puts all of it in the folder'] : []),
  ]
    .join(', ')
    .concat('.');
}

/** For a refusal, which may quote whatever the model has sent. */
export function refusalOf({code, message}: {code: string; message: string}): {code: string; message: string} {
  return {code, message: shortened(message, REPLY_BYTES / 2)};
}
