// What the agent is asked in each turn after the first.

import {excerpt} from '../../base/text.js';
import type {Transcript} from '../../outcome/transcript.js';
import {frozen, type Spec} from '../../request/spec.js';
import {asData} from '../../wire/data.js';
import type {LocalCall} from '../local-call.js';

const MAX_FILES = 30;
const LAST_WORDS_LENGTH = 1000;

const CONTINUE =
  'Your last attempt at this task was cut off. See what is already done, and go on from there without repeating it. The task:';
const TAKE_OVER =
  'Another agent began this task in this folder and could not go on. See what is already done, and go on from there without repeating it.';
const UNSEEN_PAST = 'The task continues a conversation with another agent, which you cannot see.';

export class Prompts {
  readonly #call: LocalCall;
  /** What the present agent was first asked, if it has taken over from another. */
  #handedOver: Spec | undefined;

  constructor(call: LocalCall) {
    this.#call = call;
  }

  /** For the stage that has just begun. */
  specOfStage(): Spec {
    const call = this.#call;
    const {stage, task, provider} = call.log.history;
    const {retry} = stage;
    if (retry?.kind === 'handover') this.#handedOver = handedOver(call, call.spec, provider);
    const asked = this.#handedOver ?? call.spec;
    if (!retry) return asked;
    const isAnew = retry.kind === 'without-session';
    const spec = isAnew ? frozen({...asked, setup: {...asked.setup, resume: call.task.spec.setup.resume}}) : asked;
    const {resume} = retry;
    if (resume === undefined) call.steers.sendAgain();
    // Not only from the stage before this one: a turn that was to mend it may have failed before it did.
    const {feedback} = task;
    if (feedback === undefined && resume !== undefined) return resumed(spec, resume);
    // Only after a usage limit does an agent that cannot resume start over on files that it has changed.
    if (feedback === undefined)
      return stage.attempt.transcript.hasRunTool && retry.kind === 'after-limit' ? briefed(call, spec) : spec;
    // An agent that cannot resume starts over, and so needs the task again.
    if (resume === undefined) return withFeedback(spec, feedback);
    return frozen({...spec, prompt: feedback, setup: {...spec.setup, resume, images: undefined}});
  }
}

export function withFeedback(spec: Spec, feedback: string): Spec {
  return frozen({...spec, prompt: `${feedback}\n\nThe task:\n\n${spec.prompt}`});
}

export function resumed(spec: Spec, resume: string): Spec {
  return frozen({...spec, prompt: `${CONTINUE}\n\n${spec.prompt}`, setup: {...spec.setup, resume}});
}

/** The call's request, as the one of its agents with this name gets it. */
function handedOver(call: LocalCall, spec: Spec, name: string): Spec {
  const {protocol, model, effort} = spec.fallback?.find(({provider}) => provider === name) ?? {...spec, ...spec.setup};
  return briefed(call, {...spec, provider: name, protocol, setup: {...spec.setup, model, effort}});
}

/** The request for an agent that has no session, and is told what was done. */
export function briefed({task, log, steers}: LocalCall, spec: Spec): Spec {
  const takesSteers = task.providers.some(({name, supports}) => name === spec.provider && supports.includes('steer'));
  const past = [...briefing(log.history.transcript), ...(spec.setup.resume === undefined ? [] : [UNSEEN_PAST])];
  const prompt = [
    ...past,
    ...(past.length > 0 ? ['The task:'] : []),
    spec.prompt,
    ...(takesSteers ? [] : steers.texts),
  ];
  return frozen({...spec, prompt: prompt.join('\n\n'), setup: {...spec.setup, resume: undefined}});
}

/** Each quote is one short line, so that none reads as the task. */
function briefing({recentTools, details: {changedFiles, text}}: Transcript): string[] {
  const stateOf = (ok: boolean | undefined): string => (ok === undefined ? ' (cut off)' : ok ? '' : ' (failed)');
  const list = (title: string, items: string[]): string[] =>
    items.length === 0 ? [] : [[title, ...items.map(item => `- ${item}`)].join('\n')];
  const lastWords = excerpt(text.slice(-LAST_WORDS_LENGTH), LAST_WORDS_LENGTH);
  const parts = [
    ...list(
      'Its last tools:',
      recentTools.map(({title, ok}) => excerpt(title) + stateOf(ok)),
    ),
    ...list(
      'Files that it edited:',
      changedFiles.slice(-MAX_FILES).map(path => excerpt(path)),
    ),
    ...list('Its last words:', lastWords ? [lastWords] : []),
  ];
  return parts.length === 0 ? [] : [TAKE_OVER, asData(parts.join('\n\n'), 'the other agent')];
}
