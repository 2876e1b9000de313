import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import {inert, type Stream} from '../output.js';

const COLOURS = {bold: 1, dim: 2, red: 31, green: 32, yellow: 33};
const PLAIN = /^[ -~]*$/;
const LEAST_COLUMNS = 20;
/** The library is too slow for more, in a process that has deadlines to keep. */
export const MOST_WRAPPED = 8000;

export type Colour = keyof typeof COLOURS;

export function widthOf(text: string): number {
  return PLAIN.test(text) ? text.length : stringWidth(text);
}

/** How lines for a person are laid out on one stream. In a pipe they have any length, and no colour. */
export class Style {
  readonly #stream: Stream;

  constructor(stream: Stream) {
    this.#stream = stream;
  }

  /** Whether the cursor can be moved. */
  get isLive(): boolean {
    return this.#stream.isTTY === true && process.env.TERM !== 'dumb';
  }

  /** The last column stays free, since terminals differ on where the cursor is after it. */
  get width(): number {
    const {isTTY, columns} = this.#stream;
    return isTTY ? Math.max(LEAST_COLUMNS, columns || 80) - 1 : Number.POSITIVE_INFINITY;
  }

  paint(colour: Colour | undefined, text: string): string {
    return colour && this.isLive && !process.env.NO_COLOR ? `\u001b[${COLOURS[colour]}m${text}\u001b[0m` : text;
  }

  /** One inert line, cut to `width`. */
  fit(text: string, width = this.width): string {
    const line = inert(text).replaceAll('\n', ' ').replaceAll('\t', '  ');
    return widthOf(line) <= width ? line : `${rowsOf(line, width - 1, 1)[0]}…`;
  }

  /** Inert rows, broken between words. A longer word, such as a path, stays whole so that it can be copied. */
  wrap(text: string): string[] {
    return inert(text)
      .split('\n')
      .flatMap(line => {
        if (line.length > MOST_WRAPPED || widthOf(line) <= this.width) return line;
        const indent = /^ {0,12}/.exec(line)?.[0] ?? '';
        return wrapAnsi(line, this.width - indent.length)
          .split('\n')
          .map(row => indent + row);
      });
  }
}

/** Breaks a line anywhere, and leaves nothing out. */
export function rowsOf(line: string, width: number, most = Number.POSITIVE_INFINITY): string[] {
  const rows = [''];
  const widths = new Map<string, number>();
  let used = 0;
  for (const character of line) {
    // Alone, the selector that makes an emoji wide would count for nothing.
    const needed = widths.get(character) ?? (character === '\ufe0f' ? 1 : widthOf(character));
    widths.set(character, needed);
    if (used + needed > width) {
      if (rows.length === most) break;
      rows.push('');
      used = 0;
    }
    rows[rows.length - 1] += character;
    used += needed;
  }
  return rows;
}
