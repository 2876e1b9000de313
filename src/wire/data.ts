// Text that the caller did not type travels inside a message, between two tags. The tags tell the model where it begins
// and ends, and tell a provider in which parts nothing may act: no `@path`, `$skill` or `/command`.
import {createHash} from 'node:crypto';

/** `text` of a data part includes its tags, so the parts add up to the message. */
export type MessagePart = {text: string; isData: boolean};

const TAG = /<(data-[\da-f]{16}) from="[^"\n]*">\n/g;

/** Wraps text that you did not write, such as a diff or another agent's answer, for use in a prompt or a steer. */
export function asData(text: string, source = 'the caller'): string {
  // The name follows from the text, so the text cannot hold its own closing tag, and equal requests stay equal.
  const name = `data-${createHash('sha256').update(text).digest('hex').slice(0, 16)}`;
  return `<${name} from="${source.replace(/[^\p{L}\p{N}.,']+/gu, ' ').trim()}">\n${text}\n</${name}>`;
}

export function partsOf(message: string): MessagePart[] {
  return cut(message).map(({whole, inner}) => ({text: whole, isData: inner !== undefined}));
}

/** The message with its data in place, and no tags. */
export function withoutTags(message: string): string {
  return cut(message)
    .map(({whole, inner}) => inner ?? whole)
    .join('');
}

function cut(message: string): {whole: string; inner?: string}[] {
  const pieces: {whole: string; inner?: string}[] = [];
  const tags = new RegExp(TAG);
  let end = 0;
  for (let tag = tags.exec(message); tag; tag = tags.exec(message)) {
    pieces.push({whole: message.slice(end, tag.index)});
    const closing = `\n</${tag[1]}>`;
    const found = message.indexOf(closing, tags.lastIndex);
    // Data that was cut short is still data.
    end = found === -1 ? message.length : found + closing.length;
    const inner = message.slice(tags.lastIndex, found === -1 ? end : found);
    pieces.push({whole: message.slice(tag.index, end), inner});
    tags.lastIndex = end;
  }
  return [...pieces, {whole: message.slice(end)}].filter(({whole}) => whole !== '');
}
