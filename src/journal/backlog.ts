// A call's facts on their way into the journal: deltas are merged, and the rest is cut into rows.
import {messageOf} from '../settlement/errors.js';
import type {Fact, Frame} from '../settlement/facts.js';
import {isObject} from '../wire/shape.js';

/** While the journal takes nothing, frames and text beyond this are not held for it. */
const MAX_BYTES = 32 * 1024 * 1024;
/** A row is copied several times on its way to the disk, so long facts do not share one. */
const ROW_LENGTH = 1024 * 1024;
const BULK = new Set<Fact['type']>(['frame-in', 'frame-out', 'text']);

const MAX_DEPTH = 6;

/** Adjacent deltas, and the place of their text in a frame. */
type Run = {frame: Frame; at: number; path: string[]; pieces: string[]};

/**
 * Gathers facts, merging adjacent deltas. A delta is a frame that gave one piece of text and nothing else.
 * The first frame of a run is kept, with the whole text in place of its piece, so that it replays alike.
 */
export class Batch {
  #facts: Fact[] = [];
  /** The latest frame, and what has followed from it. */
  #group: Fact[] = [];
  #run: Run | undefined;

  add(fact: Fact): void {
    if (fact.type === 'frame-in') this.#closeGroup();
    this.#group.push(fact);
  }

  take(): Fact[] {
    this.#closeGroup();
    this.#closeRun();
    return this.#facts.splice(0);
  }

  #closeGroup(): void {
    const group = this.#group;
    this.#group = [];
    const [first, second] = group;
    const isDelta = group.length === 2 && first?.type === 'frame-in' && second?.type === 'text';
    if (isDelta && this.#run && valueAt(first.frame, this.#run.path) === second.text) {
      this.#run.pieces.push(second.text);
      return;
    }
    this.#closeRun();
    const [path, ...others] = isDelta ? pathsTo(second.text, first.frame, MAX_DEPTH) : [];
    if (isDelta && path && others.length === 0)
      this.#run = {frame: first.frame, at: first.at, path, pieces: [second.text]};
    else for (const fact of group) this.#facts.push(fact);
  }

  #closeRun(): void {
    if (!this.#run) return;
    const {frame, at, path, pieces} = this.#run;
    const text = pieces.join('');
    this.#facts.push({type: 'frame-in', at, frame: withValue(frame, path, text) as Frame}, {type: 'text', at, text});
    this.#run = undefined;
  }
}

/** A call's facts that are still to be stored, as rows. Each row is a JSON array. */
export class Backlog {
  rows: string[] = [];
  bytes = 0;
  storedBytes = 0;

  add(facts: Fact[]): void {
    const isFull = this.bytes > MAX_BYTES;
    let row = '';
    for (const fact of facts) {
      if (isFull && BULK.has(fact.type)) continue;
      row += `${row ? ',' : '['}${serialised(fact)}`;
      if (row.length < ROW_LENGTH) continue;
      this.#addRow(row);
      row = '';
    }
    if (row) this.#addRow(row);
  }

  readonly clear = (): void => {
    this.storedBytes += this.bytes;
    this.rows = [];
    this.bytes = 0;
  };

  #addRow(row: string): void {
    this.rows.push(`${row}]`);
    this.bytes += row.length + 1;
  }
}

/** A Standard Schema may turn part of an answer into a bigint, which JSON has no form for. */
export function toJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    return JSON.stringify(value, (_key, part) => (typeof part === 'bigint' ? String(part) : part));
  }
}

function serialised(fact: Fact): string {
  const omitted = (why: string): string =>
    toJson({type: 'caveat', at: fact.at, message: `A ${fact.type} fact was not recorded: ${why}`});
  try {
    const json = toJson(fact);
    // The write blocks the host, and so its teardown. The answer and the outcome still hold the words.
    return json.length > MAX_BYTES && BULK.has(fact.type) ? omitted('it is larger than 32 MiB') : json;
  } catch (error) {
    // JSON.parse takes deeper nesting than JSON.stringify does.
    return omitted(messageOf(error));
  }
}

function valueAt(frame: Frame, path: string[]): unknown {
  return path.reduce<unknown>((node, key) => (isObject(node) ? node[key] : undefined), frame);
}

function pathsTo(text: string, node: unknown, depth: number): string[][] {
  if (node === text) return [[]];
  if (depth === 0 || !isObject(node)) return [];
  return Object.entries(node).flatMap(([key, child]) => pathsTo(text, child, depth - 1).map(path => [key, ...path]));
}

function withValue(node: unknown, [key, ...rest]: string[], text: string): unknown {
  return key === undefined || !isObject(node) ? text : {...node, [key]: withValue(node[key], rest, text)};
}
