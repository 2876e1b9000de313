// How much a reply may hold, and how what is longer is divided or shortened.
import {invalid} from '../../base/errors.js';
import {isObject} from '../../wire/shape.js';

/** As JSON. Clients cut the middle out of a longer reply: dsh at 8,192 characters when it compacts, others from 10,000 on. */
export const REPLY_BYTES = 8000;
/** What is left of a reply beside an id and a next step. */
export const PAGE_BYTES = REPLY_BYTES - 600;

export type Page = {content: string; nextOffset?: number};

export function bytesOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value) ?? '');
}

/** As much from `offset` as takes `bytes` in JSON. It ends with a line if it can, and else between two characters. */
export function pageOf(whole: string, offset: number, bytes: number): Page {
  if (offset > whole.length)
    throw invalid(`The offset ${offset} is past the end, ${whole.length}. Pass the offset that the last page gave.`);
  const window = whole.slice(offset, offset + bytes);
  let [length, room] = [0, bytes - bytesOf('')];
  for (const character of window) {
    room -= bytesOf(character) - bytesOf('');
    if (room < 0) break;
    length += character.length;
  }
  if (offset + length === whole.length) return {content: window};
  const lineEnd = window.lastIndexOf('\n', length - 1) + 1;
  // One character on the screen may be several code points, and even more than a page of them.
  const end = lineEnd > length / 2 ? lineEnd : new Intl.Segmenter().segment(window).containing(length)?.index || length;
  return {content: window.slice(0, end), nextOffset: offset + end};
}

/** The value with fewer items in its lists and shorter strings, until it takes at most `bytes`. It keeps its shape. */
export function shortened<Value>(value: Value, bytes: number): Value {
  let short = value;
  for (let length = bytes; length > 16 && bytesOf(short) > bytes; length = Math.floor(length * 0.8))
    short = cut(value, length) as Value;
  return short;
}

/** A string keeps both ends, since a message names its cause first and quotes a program's last words last. */
function cut(value: unknown, length: number): unknown {
  if (Array.isArray(value)) return value.slice(0, Math.ceil(length / 64)).map(item => cut(item, length));
  if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, cut(part, length)]));
  if (typeof value !== 'string' || value.length <= length) return value;
  const half = Math.floor(length / 2);
  return `${value.slice(0, half).replace(/\p{Surrogate}$/u, '')}…${value.slice(-half).replace(/^\p{Surrogate}/u, '')}`;
}
