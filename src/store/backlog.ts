// A call's facts on their way into the journal, as rows.
import {messageOf} from '../base/errors.js';
import type {Fact} from '../outcome/facts.js';
import type {Outcome} from '../outcome/outcome.js';

const MIB = 1024 * 1024;
/** While the journal takes nothing, frames and text beyond this are not held for it. */
const MAX_HELD_BYTES = 128 * MIB;
const MAX_BULK_LENGTH = 32 * MIB;
const BULK = new Set<Fact['type']>(['frame-in', 'frame-out', 'text']);
const GAP = 'Frames and text from here on may not be recorded: the journal had fallen 128 MiB behind.';
/** Stands for a long string until that is written, a piece at a time. */
const LONG = '\0long\0';

/** Each row is a JSON array of facts. `from` is the length of all the call's earlier rows, so that none is stored twice. */
export type Rows = {rows: Buffer[]; from?: number};

/** A call's facts that the journal has not confirmed. As bytes, they wait outside the heap. */
export class Backlog {
  /** Of all its rows. */
  bytes = 0;
  #facts: Fact[] = [];
  #cutting: Iterator<Buffer | undefined> | undefined;
  readonly #rows: Buffer[] = [];
  #from = 0;
  #hasGap = false;

  add(facts: Fact[]): void {
    const lost = this.bytes > MAX_HELD_BYTES ? facts.find(({type}) => BULK.has(type)) : undefined;
    if (lost && !this.#hasGap) this.#facts.push({type: 'caveat', at: lost.at, message: GAP});
    this.#hasGap ||= lost !== undefined;
    this.#facts = this.#facts.concat(lost ? facts.filter(({type}) => !BULK.has(type)) : facts);
  }

  /** Turns about a MiB of facts into rows. Gives whether any are left. */
  cut(): boolean {
    while (this.#cutting || this.#facts.length > 0) {
      this.#cutting ??= rowsOf(this.#facts.splice(0));
      const {done, value: row} = this.#cutting.next();
      if (done) this.#cutting = undefined;
      else if (!row) return true;
      else {
        this.#rows.push(row);
        this.bytes += row.length;
      }
    }
    return false;
  }

  /** The oldest rows, as many as one write should take. */
  get head(): Required<Rows> {
    let length = 0;
    const last = this.#rows.findIndex(row => {
      length += row.length;
      return length >= MIB;
    });
    return {rows: this.#rows.slice(0, last === -1 ? undefined : last + 1), from: this.#from};
  }

  confirm({rows, from}: Required<Rows>): void {
    const end = rows.reduce((sum, row) => sum + row.length, from);
    while (this.#from < end) {
      const {length} = this.#rows.shift() as Buffer;
      this.#from += length;
      this.bytes -= length;
    }
  }
}

/** For a process that adds a few facts to another's call. */
export function rowsAtOnce(facts: Fact[]): Rows {
  return {rows: [...rowsOf(facts)].filter(row => row !== undefined)};
}

/** An outcome in a form that can be sent to the journal's process, whatever a Standard Schema has made of the answer. */
export function sendable(outcome: Outcome): {outcome: Outcome; structured?: string} {
  return {outcome: {...outcome, structured: undefined}, structured: JSON.stringify(outcome.structured, withoutBigints)};
}

/** Gives `undefined` after each MiB, where the event loop may turn. Long facts do not share a row. */
function* rowsOf(facts: Fact[]): Generator<Buffer | undefined> {
  let parts: Buffer[] = [];
  let text = '';
  for (const [index, fact] of facts.entries()) {
    text += text || parts.length > 0 ? ',' : '[';
    for (const piece of piecesOf(fact)) {
      text += piece;
      if (text.length < MIB) continue;
      parts.push(Buffer.from(text));
      text = '';
      yield undefined;
    }
    if (parts.length === 0 && index < facts.length - 1) continue;
    yield Buffer.concat([...parts, Buffer.from(`${text}]`)]);
    [parts, text] = [[], ''];
  }
}

/** A fact's JSON. */
function* piecesOf(fact: Fact): Generator<string> {
  const long: string[] = [];
  const lift = (key: string, value: unknown): unknown =>
    typeof value === 'string' && (value.length > MIB || value.includes(LONG))
      ? long.push(value) && LONG
      : withoutBigints(key, value);
  let between: string[];
  try {
    const json = JSON.stringify(fact, lift);
    // The answer and the outcome still hold the words.
    if (BULK.has(fact.type) && long.reduce((sum, {length}) => sum + length, json.length) > MAX_BULK_LENGTH)
      throw new Error('it is larger than 32 MiB');
    between = json.split(JSON.stringify(LONG));
    if (between.length !== long.length + 1) throw new Error('it has a key that cannot be stored');
  } catch (error) {
    // Also since JSON.parse takes deeper nesting than JSON.stringify does.
    const message = `A ${fact.type} fact was not recorded: ${messageOf(error)}`;
    return yield JSON.stringify({type: 'caveat', at: fact.at, message});
  }
  for (const [index, value] of long.entries()) {
    yield `${between[index]}"`;
    // A surrogate pair that is cut in two becomes two escapes, which are read as the pair again.
    for (let at = 0; at < value.length; at += MIB) yield JSON.stringify(value.slice(at, at + MIB)).slice(1, -1);
    yield '"';
  }
  yield between.at(-1) as string;
}

function withoutBigints(_key: string, value: unknown): unknown {
  return typeof value === 'bigint' ? String(value) : value;
}
