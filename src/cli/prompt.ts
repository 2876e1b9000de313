import {constants} from 'node:buffer';
import {buffer as readAll} from 'node:stream/consumers';
import {type Clock, within} from '../base/clock.js';
import {formatDuration} from '../base/duration.js';
import {invalid} from '../base/errors.js';
import type {Provider} from '../contract.js';
import type {Platform} from '../process/platform.js';
import {decodeText} from '../request/text.js';
import {asData} from '../wire/data.js';
import type {Output} from './output.js';

/** Where the prompt comes from. Standard input is `asked` for by "-", and `implied` by giving no prompt. */
export type PromptSource = {argument?: string; input: 'asked' | 'implied' | 'unread'};

const UNREAD =
  'Standard input was not read. To send it after the prompt, add "-": run <provider> "prompt" -. If it is not for the agent, add </dev/null.';
const MAX_BYTES_PER_CHARACTER = 4;

/** `words` are those after the provider. */
export function promptSourceOf([first, second]: string[], usage: string): PromptSource {
  if (first === undefined) return {input: 'implied'};
  if (second === undefined) return first === '-' ? {input: 'asked'} : {argument: first, input: 'unread'};
  if (second === '-' && first !== '-') return {argument: first, input: 'asked'};
  throw invalid(`Too many arguments; put text with spaces in quotes. Usage: subagent-bridge ${usage}`);
}

/** The argument, an empty line, and standard input as data. With no argument, standard input is the prompt, as if typed. */
export async function withInput(
  {argument, input}: PromptSource,
  {provider, timeoutMs}: {provider: Provider; timeoutMs: number},
  clock: Clock,
  out: Output,
): Promise<string> {
  if (process.stdin.isTTY) {
    if (input === 'implied')
      throw invalid('There is no prompt. Give it as an argument, pipe it in, or pass "-" to type it.');
    out.error('Type the text, then press Ctrl-D on an empty line.');
  }
  const bytes = await within(clock, timeoutMs, readAll(boundedInput(provider)));
  if (bytes) return joined(argument, decodeText(bytes, 'Standard input'));
  process.stdin.destroy();
  const fix = argument === undefined ? 'Give the prompt as an argument' : 'Leave out the "-"';
  throw invalid(`Standard input did not end within ${formatDuration(timeoutMs)}. ${fix}, or close the pipe.`);
}

function joined(argument: string | undefined, input: string): string {
  if (argument === undefined) return input;
  if (input.trim() === '')
    throw invalid(
      'Standard input is empty, so there is nothing to work on. Check the command before the pipe, or leave out the "-".',
    );
  return `${argument}\n\n${asData(input, 'standard input')}`;
}

/** Gives what `work` gives, and warns if input is waiting by the time that it is done. */
export function warnOfUnreadInput<T>(
  work: Promise<T>,
  platform: Platform,
  warn: (message: string) => void,
): Promise<T> {
  // The warning is only a courtesy.
  const warned = platform.hasUnreadInput(work.catch(() => {})).then(
    has => has && warn(UNREAD),
    () => {},
  );
  return work.finally(() => warned);
}

/** Stops an endless input once it cannot fit. The exact limit is checked with the whole prompt. */
async function* boundedInput({name, maxPromptLength}: Provider): AsyncGenerator<Buffer> {
  const most = maxPromptLength ? (maxPromptLength + 1) * MAX_BYTES_PER_CHARACTER : constants.MAX_STRING_LENGTH / 2;
  let bytes = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > most) throw invalid(`Standard input is longer than ${name} takes. Put the bulk in a file and name it.`);
    yield chunk;
  }
}
