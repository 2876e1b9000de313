import {constants} from 'node:buffer';
import {text as readAll} from 'node:stream/consumers';
import type {Plan} from '../call/plan.js';
import {systemClock, within} from '../process/clock.js';
import {formatDuration} from '../settlement/duration.js';
import {invalid} from '../settlement/errors.js';
import {printError} from './output.js';

/** Where the prompt comes from. Standard input is `asked` for by "-", and `implied` by giving no prompt. */
export type PromptSource = {argument?: string; input: 'asked' | 'implied' | 'unread'};

const MAX_BYTES_PER_CHARACTER = 4;

/** `words` are those after the provider. */
export function promptSourceOf([first, second]: string[], usage: string): PromptSource {
  if (first === undefined) return {input: 'implied'};
  if (second === undefined) return first === '-' ? {input: 'asked'} : {argument: first, input: 'unread'};
  if (second === '-' && first !== '-') return {argument: first, input: 'asked'};
  throw invalid(`Too many arguments; put text with spaces in quotes. Usage: subagent-bridge ${usage}`);
}

/** The argument, an empty line, and standard input. */
export async function withInput({argument, input}: PromptSource, {provider, timeoutMs}: Plan): Promise<string> {
  if (process.stdin.isTTY) {
    if (input === 'implied')
      throw invalid('There is no prompt. Give it as an argument, pipe it in, or pass "-" to type it.');
    printError('Type the text, then press Ctrl-D on an empty line.');
  }
  const text = await within(systemClock, timeoutMs, readAll(boundedInput(provider)));
  if (text !== undefined) return [argument, text].filter(Boolean).join('\n\n');
  process.stdin.destroy();
  const fix = argument === undefined ? 'Give the prompt as an argument' : 'Leave out the "-"';
  throw invalid(`Standard input did not end within ${formatDuration(timeoutMs)}. ${fix}, or close the pipe.`);
}

/** Stops an endless input once it cannot fit. The exact limit is checked with the whole prompt. */
async function* boundedInput({name, maxPromptLength}: Plan['provider']): AsyncGenerator<Buffer> {
  const most = maxPromptLength ? (maxPromptLength + 1) * MAX_BYTES_PER_CHARACTER : constants.MAX_STRING_LENGTH / 2;
  let bytes = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > most) throw invalid(`Standard input is longer than ${name} takes. Put the bulk in a file and name it.`);
    yield chunk;
  }
}
