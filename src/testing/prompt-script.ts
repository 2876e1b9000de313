import {isObject} from '../wire/shape.js';
import type {Entry, ModelReply} from './model-api.js';

const scriptLine = /^(?:SAY|SPLIT|RUN|HOLD|HTTP|TOOL) .*/gm;

/** Obeys the newest line of the conversation that starts with a verb. A tool's output, once there, is the answer. */
export function followPrompt(conversation: Entry[]): ModelReply {
  let next: string | ModelReply = {say: 'ok'};
  for (const {from, text} of conversation) {
    const line = text.match(scriptLine)?.at(-1);
    if (from === 'tool') next = {say: text};
    else if (line) next = line;
    // A steer makes the agent ask again, and the held text must not be streamed twice.
    else if (typeof next === 'string' && next.startsWith('HOLD ')) next = {hold: ''};
  }
  return typeof next === 'string' ? parseLine(next) : next;
}

function parseLine(line: string): ModelReply {
  const [verb, rest] = splitAt(' ', line);
  if (verb === 'SAY') return {say: rest};
  if (verb === 'SPLIT') return {split: splitAt('|', rest)};
  if (verb === 'RUN') return {run: rest};
  if (verb === 'HOLD') return {hold: rest};
  if (verb === 'HTTP') return {status: Number(rest)};
  const [tool, json] = splitAt(' ', rest);
  const input: unknown = JSON.parse(json || '{}');
  if (typeof input === 'string' || isObject(input)) return {tool, input};
  throw new TypeError(`TOOL takes a name, then a JSON object or string. Got: ${line}`);
}

function splitAt(mark: string, text: string): [string, string] {
  const index = text.indexOf(mark);
  return index < 0 ? [text, ''] : [text.slice(0, index), text.slice(index + 1)];
}
