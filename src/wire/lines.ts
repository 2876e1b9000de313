import {stripVTControlCharacters} from 'node:util';
import type {Frame} from '../outcome/facts.js';
import {isObject} from './shape.js';

export const MAX_FRAME_BYTES = 64 * 1024 * 1024;
const NEWLINE = 0x0a;

/** Cuts bytes into lines. Each byte is copied and decoded once, and only whole lines are decoded. */
export class LineSplitter {
  #held: Buffer[] = [];
  #heldBytes = 0;

  /** The lines that this chunk completes, or `undefined` once a line has passed the limit. */
  push(chunk: Buffer): string[] | undefined {
    const first = chunk.indexOf(NEWLINE);
    if (this.#heldBytes + (first === -1 ? chunk.length : first) > MAX_FRAME_BYTES) {
      this.#held = [];
      this.#heldBytes = Number.POSITIVE_INFINITY;
      return undefined;
    }
    if (first === -1) {
      this.#hold(chunk);
      return [];
    }
    const last = chunk.lastIndexOf(NEWLINE);
    this.#hold(chunk.subarray(0, last));
    const lines = this.takeRest().split('\n');
    this.#hold(chunk.subarray(last + 1));
    return lines;
  }

  /** What has come since the last newline. */
  takeRest(): string {
    const bytes = Buffer.concat(this.#held);
    this.#held = [];
    this.#heldBytes = 0;
    return bytes.toString();
  }

  #hold(bytes: Buffer): void {
    this.#held.push(bytes);
    this.#heldBytes += bytes.length;
  }
}

/** The JSON object on this line. Colour codes, a BOM or a CR may stand around it. */
export function parseFrame(line: string): Frame | undefined {
  const start = line.indexOf('{');
  const end = line.lastIndexOf('}') + 1;
  if (start === -1 || end <= start) return undefined;
  // Only the margins are stripped: a control sequence inside the frame is part of the agent's text.
  const margins = line.slice(0, start) + line.slice(end);
  if (margins !== '' && stripVTControlCharacters(margins).trim() !== '') return undefined;
  try {
    const value: unknown = JSON.parse(line.slice(start, end));
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** A frame as one line that any agent can read. */
export function lineOf(frame: Frame): string {
  // Strict JSON parsers, such as Codex's, drop a frame with a lone surrogate and never answer it.
  const json = JSON.stringify(frame, (_key, value) => (typeof value === 'string' ? value.toWellFormed() : value));
  // Node 24's readline, among others, ends a line at these two.
  return `${json.replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029')}\n`;
}
