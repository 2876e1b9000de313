import {type Clock, Latch, withStop} from '../../base/clock.js';
import type {Output, Stream} from '../output.js';
import {Prose} from './prose.js';
import {Style} from './style.js';

const FRAME_MS = 50;
const MAX_BACKLOG = 1024 * 1024;

/** `mayDrop`: the call does not wait for the screen, which then skips what it cannot show. */
export type Layout = {hasText: boolean; mayDrop: boolean; footer(): string[]};

/** The agent's text on stdout and notes on stderr, each on lines of their own. On a terminal a footer stays below them. */
export class Screen {
  readonly style = new Style(process.stderr);
  readonly isLive: boolean;
  hasDropped = false;
  readonly #out: Output;
  readonly #layout: Layout;
  readonly #prose = new Prose(new Style(process.stdout));
  readonly #closed = new Latch();
  #backlog: {isText: boolean; text: string}[] = [];
  #backlogLength = 0;
  #footer: string[] = [];
  #isInMidLine = false;
  #isHeld = false;

  constructor(out: Output, clock: Clock, layout: Layout) {
    this.#out = out;
    this.#layout = layout;
    // A pipe's reader may print to this terminal too.
    this.isLive = this.style.isLive && (!layout.hasText || process.stdout.isTTY === true);
    void this.#keepPainting(clock);
  }

  text(text: string): void {
    if (this.#layout.hasText) this.#queue(true, text);
  }

  /** The lines are inert, but for their colour. */
  note(...lines: string[]): void {
    for (const line of lines) this.#queue(false, `${line}\n`);
  }

  /** Resolves when all that has come so far is written. */
  flush(): Promise<void> {
    if (!this.#isHeld) this.#paint(false);
    return this.#drained();
  }

  /** Leaves the terminal to `work`, with the cursor at the start of an empty line. */
  async hold<T>(work: () => Promise<T>): Promise<T> {
    this.#paint(true);
    this.#isHeld = true;
    await this.#drained();
    return work().finally(() => {
      this.#isHeld = false;
    });
  }

  close(): Promise<void> {
    this.#closed.open();
    this.#paint(true);
    return this.#drained();
  }

  #queue(isText: boolean, text: string): void {
    if (this.#layout.mayDrop && this.#backlogLength > MAX_BACKLOG && !this.#closed.isOpen) {
      this.#backlog = [{isText: false, text: `${this.style.paint('dim', '… skipped, to catch up')}\n`}];
      this.#backlogLength = 0;
      this.hasDropped = true;
    }
    const last = this.#backlog.at(-1);
    if (last?.isText === isText) last.text += text;
    else this.#backlog.push({isText, text});
    this.#backlogLength += text.length;
  }

  async #keepPainting(clock: Clock): Promise<void> {
    while (!this.#closed.isOpen) {
      await withStop(clock, {forMs: FRAME_MS}, frame => this.#closed.unless(frame.opened));
      if (!this.#closed.isOpen) await this.flush();
    }
  }

  #paint(isLast: boolean): void {
    const writes: [Stream, string][] = [];
    for (const {isText, text} of this.#backlog.splice(0)) {
      if (isText) writes.push([process.stdout, this.#laidOut(text)]);
      else writes.push([process.stdout, this.#lineEnd()], [process.stderr, text]);
    }
    this.#backlogLength = 0;
    if (isLast) writes.push([process.stdout, this.#lineEnd()]);
    const footer = this.isLive && !isLast ? [...this.#prose.unfinished, ...this.#layout.footer()] : [];
    const due = writes.filter(([, text]) => text !== '');
    if (due.length === 0 && footer.join('\n') === this.#footer.join('\n')) return;
    if (this.#footer.length > 0) this.#out.draw(erasing(this.#footer.length - 1));
    for (const [stream, text] of due) {
      if (stream === process.stdout) this.#out.text(text);
      else this.#out.draw(text);
    }
    if (footer.length > 0) this.#out.draw(unwrapped(footer.join('\n')));
    this.#footer = footer;
  }

  #laidOut(text: string): string {
    if (this.isLive) return this.#prose.add(text);
    this.#isInMidLine = text === '' ? this.#isInMidLine : !text.endsWith('\n');
    return text;
  }

  #lineEnd(): string {
    const end = this.#isInMidLine ? '\n' : this.#prose.end();
    this.#isInMidLine = false;
    return end;
  }

  #drained(): Promise<void> {
    return this.#out.drained([process.stdout, process.stderr]);
  }
}

/** Clears the cursor's row, and this many above it. */
export function erasing(rowsAbove: number): string {
  return `\r${rowsAbove > 0 ? `\u001b[${rowsAbove}A` : ''}\u001b[J`;
}

/** A terminal that finds a character wider than we do then cuts the row. A second one would never be cleared. */
export function unwrapped(rows: string): string {
  return `\u001b[?7l${rows}\u001b[?7h`;
}
