import type {Latch} from '../../base/clock.js';
import {messageOf} from '../../base/errors.js';
import {checkJson} from '../../log/answer-check.js';
import type {Untimed} from '../../outcome/facts.js';
import type {System} from '../../process/system.js';
import type {Task} from '../../request/check.js';
import {deadline} from '../../request/tool-deadline.js';
import {errorResult, resultOf, type ToolResult} from './result.js';

/** Never rejects. The signal aborts if the agent no longer waits for the result. */
export type CallTool = (name: string, input: unknown, withdrawn: AbortSignal) => Promise<ToolResult>;

type Turn = {note(fact: Untimed): void; decided: Latch<unknown>; system: System};

/** The model is waiting, and a function that heeds its signal needs no longer. */
const GRACE_MS = 100;

export const NO_TURN = errorResult('The turn is over, so the function was not called.');

/** Runs the request's functions for one turn. Whatever goes wrong in one is the model's to see. */
export function toolCaller({spec, functions}: Task, {note, decided, system}: Turn): CallTool {
  const underDeadline = deadline({graceMs: GRACE_MS});

  return async (name, input, withdrawn) => {
    const [found, timeoutMs] = [functions?.get(name), spec.setup.tools?.[name]?.timeoutMs];
    if (!found || !timeoutMs) return errorResult(`There is no function ${name}.`);
    if (decided.isOpen) return NO_TURN;
    const unwanted = new AbortController();
    const abort = (): void => unwanted.abort();
    const exec = {name, timeoutMs, signal: unwanted.signal};

    const work = async (): Promise<ToolResult> => {
      const {signal} = exec;
      const checked = await checkJson(JSON.stringify(input), found.validator, system, system.clock.now() + timeoutMs);
      signal.throwIfAborted();
      if (!checked || checked.problem !== undefined)
        return errorResult(`The input of ${name} is invalid: ${checked?.problem ?? 'it could not be checked'}.`);
      const value = await found.tool.run(checked.value, {signal});
      try {
        return resultOf(value);
      } catch (error) {
        return errorResult(`${name} has run, but its result cannot be shown. ${messageOf(error)}`);
      }
    };

    withdrawn.addEventListener('abort', abort);
    note({type: 'function-called', name});
    const running = underDeadline(exec, work).catch(error => errorResult(`${name} failed: ${messageOf(error)}`));
    const result = await decided.unless(running);
    if (!result) abort();
    withdrawn.removeEventListener('abort', abort);
    note({type: 'function-returned', name});
    return result
      ? {content: result.content, isError: result.isError}
      : errorResult(`The turn has ended, and ${name} was told to stop.`);
  };
}
