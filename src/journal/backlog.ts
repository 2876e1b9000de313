// A call's facts on their way into the journal: deltas are merged, and the rest is cut into rows.
import {messageOf} from '../settlement/errors.js';
import type {Fact, Frame} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';
import {isObject} from '../wire/shape.js';

/** While the journal takes nothing, frames and text beyond this are not held for it. */
const MAX_HELD_BYTES = 128 * 1024 * 1024;
const MAX_FACT_BYTES = 32 * 1024 * 1024;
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

/** Each row is a JSON array of facts. `from` is the length of all the call's earlier rows, so that none is stored twice. */
export type Rows = {rows: string[]; from?: number};

/** A call's facts that the journal has not confirmed. */
export class Backlog {
  /** The length of `#rows`. */
  bytes = 0;
  #facts: Fact[] = [];
  #rows: string[] = [];
  #from = 0;

  add(facts: Fact[]): void {
    const kept = this.bytes > MAX_HELD_BYTES ? facts.filter(({type}) => !BULK.has(type)) : facts;
    this.#facts = this.#facts.concat(kept);
  }

  /** Turns facts into one more row. Gives whether any are left. */
  cutRow(): boolean {
    let [row, count] = ['', 0];
    for (; count < this.#facts.length && row.length < ROW_LENGTH; count++)
      row += `${row ? ',' : '['}${serialised(this.#facts[count] as Fact)}`;
    this.#facts = this.#facts.slice(count);
    if (row) this.#rows.push(`${row}]`);
    if (row) this.bytes += row.length + 1;
    return this.#facts.length > 0;
  }

  /** The oldest rows, as many as one write should take. */
  get head(): Required<Rows> {
    let length = 0;
    const end = this.#rows.findIndex(row => {
      length += row.length;
      return length >= ROW_LENGTH;
    });
    return {rows: this.#rows.slice(0, end === -1 ? undefined : end + 1), from: this.#from};
  }

  confirm({rows, from}: Required<Rows>): void {
    const end = rows.reduce((sum, row) => sum + row.length, from);
    while (this.#from < end) {
      const {length} = this.#rows.shift() as string;
      this.#from += length;
      this.bytes -= length;
    }
  }
}

/** For a process that adds a few facts to another's call. */
export function rowOf(facts: Fact[]): Rows {
  return {rows: [`[${facts.map(serialised).join()}]`]};
}

/** An outcome in the form in which any can be sent to the journal's process. */
export function sendable(outcome: Outcome): {outcome: Outcome; structured?: string} {
  return {outcome: {...outcome, structured: undefined}, structured: toJson(outcome.structured)};
}

/** A Standard Schema may turn part of an answer into a bigint, which JSON has no form for. */
function toJson(value: unknown): string {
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
    // Each step with it would hold up the host. The answer and the outcome still hold the words.
    return json.length > MAX_FACT_BYTES && BULK.has(fact.type) ? omitted('it is larger than 32 MiB') : json;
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
