/** The texts that the caller has sent into the turn, and how many of them the present agent has. */
export class Steers {
  readonly texts: string[] = [];
  #sent = 0;
  #listener: (() => void) | undefined;

  add(text: string): void {
    this.texts.push(text);
    this.#listener?.();
  }

  /** Gives the way to stop listening. */
  onAdded(listener: () => void): () => void {
    this.#listener = listener;
    return () => {
      this.#listener = undefined;
    };
  }

  get hasUnsent(): boolean {
    return this.#sent < this.texts.length;
  }

  takeUnsent(): string[] {
    const unsent = this.texts.slice(this.#sent);
    this.#sent = this.texts.length;
    return unsent;
  }

  /** For an agent that starts over, and so has heard none of them. */
  sendAgain(): void {
    this.#sent = 0;
  }
}
