import type {Clock} from '../base/clock.js';

const FIRST_PAUSE_MS = 25;
const LONGEST_PAUSE_MS = 2000;

/** Looks at a range again and again: at short intervals when a command has just begun, and ever more rarely after that. */
export class RangeWatcher {
  readonly #look: () => Promise<void>;
  readonly #clock: Clock;
  #pauseMs = FIRST_PAUSE_MS;
  #isLooking = false;
  #isOver = false;
  #callOff: (() => void) | undefined;

  constructor(look: () => Promise<void>, clock: Clock) {
    this.#look = look;
    this.#clock = clock;
  }

  quicken(): void {
    this.#pauseMs = FIRST_PAUSE_MS;
    if (!this.#isLooking && !this.#isOver) void this.#lookNow();
  }

  end(): void {
    this.#isOver = true;
    this.#callOff?.();
  }

  async #lookNow(): Promise<void> {
    this.#callOff?.();
    this.#isLooking = true;
    await this.#look();
    this.#isLooking = false;
    if (this.#isOver) return;
    this.#callOff = this.#clock.after(this.#pauseMs, () => void this.#lookNow(), {unref: true});
    this.#pauseMs = Math.min(this.#pauseMs * 2, LONGEST_PAUSE_MS);
  }
}
