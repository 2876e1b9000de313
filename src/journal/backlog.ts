import {messageOf} from '../settlement/errors.js';
import type {Fact} from '../settlement/facts.js';

/** While the journal takes nothing, frames and text beyond this are not held for it. */
const MAX_BYTES = 32 * 1024 * 1024;
/** A row is copied several times on its way to the disk, so long facts do not share one. */
const ROW_LENGTH = 1024 * 1024;
const BULK = new Set<Fact['type']>(['frame-in', 'frame-out', 'text']);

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
