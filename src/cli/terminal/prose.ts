import {inert} from '../output.js';
import {MOST_WRAPPED, type Style} from './style.js';

const FENCE = /^\s*(?:```|~~~)/;

/** Lays out text as it streams. Code is left to the terminal's own wrapping, so that it can be copied. */
export class Prose {
  readonly #style: Style;
  /** The row that is still growing. It is raw, since a control sequence may come in pieces. */
  #rest = '';
  #isCode = false;

  constructor(style: Style) {
    this.#style = style;
  }

  get unfinished(): string[] {
    return this.#rest === '' ? [] : [this.#style.fit(this.#rest)];
  }

  /** Gives what can be written for good: whole rows. */
  add(text: string): string {
    const lines = (this.#rest + text).split('\n');
    const last = lines.pop() ?? '';
    const isFlood = text.length > MOST_WRAPPED;
    const rowsOf = (line: string): string[] => (this.#isCode || isFlood ? [inert(line)] : this.#style.wrap(line));
    const rows = lines.flatMap(line => {
      if (FENCE.test(line)) this.#isCode = !this.#isCode;
      return rowsOf(line);
    });
    const open = rowsOf(last);
    this.#rest = open.length === 1 ? last : `${open.pop()}${last.endsWith(' ') ? ' ' : ''}`;
    if (this.#rest !== last) rows.push(...open);
    if (this.#rest.length > MOST_WRAPPED) rows.push(this.end().trimEnd());
    return rows.map(row => `${row}\n`).join('');
  }

  /** Gives the unfinished row. */
  end(): string {
    const rest = inert(this.#rest);
    this.#rest = '';
    return rest === '' ? '' : `${rest}\n`;
  }
}
