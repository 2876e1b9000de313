const MAX_TEXT_BYTES = 64 * 1024 * 1024;
const PIECES_PER_BATCH = 1024;

/** Collects streamed text up to the limit. It joins in batches: `+=` would keep a node for every delta. */
export class TextBuffer {
  cut = false;
  #joined = '';
  #pieces: string[] = [];
  #bytes = 0;

  constructor(text = '') {
    this.append(text);
  }

  /** @internal Whether a further character might not fit. */
  get isFull(): boolean {
    return MAX_TEXT_BYTES - this.#bytes < 4;
  }

  append(text: string): void {
    if (this.cut) return;
    const room = MAX_TEXT_BYTES - this.#bytes;
    const bytes = Buffer.byteLength(text);
    this.cut = bytes > room;
    this.#bytes += bytes;
    this.#pieces.push(this.cut ? text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(room)).read) : text);
    if (this.#pieces.length >= PIECES_PER_BATCH) this.toString();
  }

  toString(): string {
    this.#joined += this.#pieces.join('');
    this.#pieces = [];
    return this.#joined;
  }
}

/** One line of at most `length` characters, for quoting in a message. */
export function excerpt(text: string, length = 200): string {
  const line = text
    .slice(0, length * 4)
    .replace(/\s+/g, ' ')
    .trim();
  return line.length > length ? `${line.slice(0, length - 1)}…` : line;
}

const UNSEEN = /(?![\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

/** For what a person is to approve: nothing is left out, and each character that would not show is spelt out. */
export function spelledOut(text: string): string {
  const codeOf = (found: string): string => (found.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0');
  return text.replace(UNSEEN, found => (found === '\t' ? '⇥ ' : `<U+${codeOf(found)}>`));
}
