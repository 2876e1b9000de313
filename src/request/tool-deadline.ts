import {Latch, systemClock} from '../base/clock.js';
import {formatDuration} from '../base/duration.js';
import {invalid} from '../base/errors.js';
import {asObject, isObject} from '../wire/shape.js';
import {check, duration, durationOrZero, refuseUnknownKeys} from './value-types.js';

const DEFAULT_GRACE_MS = 5000;

/** One run of a tool. The wrapper swaps `signal` while the tool runs. */
export type Exec = {readonly name: string; signal?: AbortSignal; readonly timeoutMs?: number};

export type DeadlineOptions<E extends Exec = Exec> = {
  /** For a tool with no limit of its own. Without it, such a tool is passed through untouched. */
  timeoutMs?: number;
  /** How long a tool has to settle once its signal has aborted. Default: five seconds. */
  graceMs?: number;
  /** Limits by the tool's name. They beat all others. */
  tools?: Readonly<Record<string, number>>;
  /** The limit that a tool declares. Default: `exec.timeoutMs`. */
  declared?(exec: E): number | undefined;
};

/** What the wrapper returns in place of the tool's result. */
export type ToolFailure = {
  isError: true;
  content: {type: 'text'; text: string}[];
  error: {message: string; info: {name: string; code: 'TOOL_TIMEOUT' | 'ABORTED'}};
};

export type ToolWrapper<E extends Exec = Exec> = <Result>(
  exec: E,
  next: () => Result | Promise<Result>,
) => Promise<Result | ToolFailure>;

/** A wrapper that ends any tool call by its limit plus the grace, even if the tool never settles. */
export function deadline<E extends Exec = Exec>(options: DeadlineOptions<E> = {}): ToolWrapper<E> {
  refuseUnknownKeys('deadline', options, ['timeoutMs', 'graceMs', 'tools', 'declared']);
  const {timeoutMs, graceMs = DEFAULT_GRACE_MS, tools = {}, declared = (exec: E) => exec.timeoutMs} = options;
  check('timeoutMs', duration, timeoutMs);
  check('graceMs', durationOrZero, graceMs);
  if (!isObject(tools)) throw invalid('`tools` must be an object of limits by name, such as {bash: 60000}.');
  const limits = new Map(Object.entries(tools));
  for (const [name, limit] of limits) check(`tools.${name}`, duration, limit);

  return async (exec, next) => {
    const limit = [limits.get(exec.name), declared(exec), timeoutMs].find(duration.accepts);
    return limit === undefined ? next() : bounded(exec, next, limit, graceMs);
  };
}

async function bounded<Result>(
  exec: Exec,
  next: () => Result | Promise<Result>,
  limit: number,
  graceMs: number,
): Promise<Result | ToolFailure> {
  const callers = exec.signal;
  const controller = new AbortController();
  const graceOver = new Latch<ToolFailure>();
  let stopped: ToolFailure | undefined;
  let endGrace: (() => void) | undefined;

  function stop(failure: ToolFailure, reason: unknown): void {
    if (stopped) return;
    stopped = failure;
    endGrace = systemClock.after(graceMs, () => graceOver.open(failure));
    controller.abort(reason);
  }
  const cancel = (): void => stop(failureOf('AbortError', 'ABORTED', `${exec.name} was cancelled.`), callers?.reason);
  const endDeadline = systemClock.after(limit, () => {
    const message = `${exec.name} did not finish within ${formatDuration(limit)}. Its work may be incomplete, or still going on.`;
    stop(failureOf('ToolTimeoutError', 'TOOL_TIMEOUT', message), new DOMException(message, 'TimeoutError'));
  });
  callers?.addEventListener('abort', cancel);
  if (callers?.aborted) cancel();

  // Reflect.set, because a host may have frozen `exec`.
  Reflect.set(exec, 'signal', controller.signal);
  try {
    // The race also absorbs whatever the tool does after it has lost.
    const result = await Promise.race([next(), graceOver.opened]);
    return stopped && isAbortResult(result) ? stopped : result;
  } catch (error) {
    if (stopped) return stopped;
    throw error;
  } finally {
    endDeadline();
    endGrace?.();
    callers?.removeEventListener('abort', cancel);
    Reflect.set(exec, 'signal', callers);
  }
}

/** A result that only echoes the abort is not a real one. */
function isAbortResult(result: unknown): boolean {
  const {isError, error} = asObject(result);
  const {name, code} = asObject(asObject(error).info);
  return isError === true && (name === 'AbortError' || name === 'TimeoutError' || code === 'ABORTED');
}

function failureOf(name: string, code: ToolFailure['error']['info']['code'], message: string): ToolFailure {
  return {isError: true, content: [{type: 'text', text: `${code}: ${message}`}], error: {message, info: {name, code}}};
}
