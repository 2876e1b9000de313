// From one request and many prompts, or from many tasks that are taken up, to the tasks of one batch.
import {invalid} from '../base/errors.js';
import {isObject} from '../wire/shape.js';
import {checkPrompt, type Task} from './check.js';
import {mayWrite, type Spec} from './spec.js';
import {subjectOf} from './subject.js';
import {count, type ValueType} from './value-types.js';

const MOST_TASKS = 20_000;
export const MOST_CHARACTERS = 32 * 1024 * 1024;
const USUAL_JOBS = 2;
const USUAL_WAIT_MS = 12 * 3_600_000;

/** `label` is shown by `list`. */
export type BatchPrompt = string | {prompt: string; label?: string};

export type BatchLimits = {
  /** How many of its calls work at once. Default: 2. */
  jobs?: number;
  /** Once its calls have used this many tokens together, no further one starts. */
  totalTokens?: number;
};

export const BATCH_LIMITS: Record<keyof BatchLimits, ValueType> = {jobs: count(1), totalTokens: count(1)};

export type Tasks = [Task, ...Task[]];

export function checkPrompts(prompts: readonly BatchPrompt[], preamble = ''): {prompt: string; label?: string}[] {
  if (!Array.isArray(prompts) || prompts.length === 0) throw invalid('A batch needs a list of at least one prompt.');
  if (prompts.length > MOST_TASKS)
    throw invalid(`A batch has at most ${MOST_TASKS} tasks, and this has ${prompts.length}. Split it.`);
  let characters = 0;
  return prompts.map((each, index) => {
    const {prompt, label} = (isObject(each) ? each : {prompt: each}) as Record<string, unknown>;
    if (typeof prompt !== 'string' || prompt.trim() === '' || !['string', 'undefined'].includes(typeof label))
      throw invalid(`Task ${index + 1} of the batch has no prompt. Give a text, or {prompt, label}.`);
    characters += preamble.length + prompt.length;
    if (characters > MOST_CHARACTERS)
      throw invalid("A batch's prompts have at most 32 MiB together. Put the bulk in files, and name those.");
    return {prompt, label: label as string | undefined};
  });
}

/** The `accepted` task has `placeholder` for its prompt. That may have been added to. */
export function withOwnPrompt(
  accepted: Task,
  placeholder: string,
  own: {id: string; prompt: string; label?: string; preamble?: string},
): Task {
  const {id, preamble, label = accepted.spec.label} = own;
  const prompt = [preamble, own.prompt].filter(Boolean).join('\n\n') + accepted.spec.prompt.slice(placeholder.length);
  for (const provider of accepted.providers) checkPrompt(prompt, provider);
  // A lone word, such as a path, says little without the words before it.
  const subject =
    preamble && subjectOf(/\S\s+\S/.test(own.prompt) ? own.prompt : `${subjectOf(preamble)} ${own.prompt}`);
  return {...accepted, spec: {...accepted.spec, id, prompt, label, ...(subject && {subject})}};
}

/** The batch's `name` is no single call's. */
export function asBatch(tasks: Tasks, batch: {id: string; name: string} & BatchLimits): Tasks {
  // In one folder, each task's check and review would judge the other's unfinished work too.
  const isJudgedInPlace = ({spec}: Task): boolean => mayWrite(spec) && (spec.check ?? spec.review) !== undefined;
  const {jobs = tasks.some(isJudgedInPlace) ? 1 : USUAL_JOBS} = batch;
  const shared = Object.freeze({...batch, jobs});
  return tasks.map((task, index) => {
    const {timeoutMs, maxWaitMs = USUAL_WAIT_MS + Math.floor(index / jobs) * timeoutMs} = task.spec;
    const spec: Spec = Object.freeze({...task.spec, name: undefined, maxWaitMs, batch: shared, needsRecord: true});
    return {...task, spec};
  }) as Tasks;
}
