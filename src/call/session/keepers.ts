import type {Platform} from '../../process/platform.js';

type Keeping = {sessionId: string | undefined; letGo(): Promise<void>};

/** The keepers of one bridge that have an agent. */
export class Keepers {
  readonly #platform: Platform;
  readonly #all = new Set<Keeping>();
  #stopListening: (() => void) | undefined;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  /** Nothing of an idle agent keeps the program alive. When that is about to exit, the agent gets its usual ending. */
  add(keeper: Keeping): void {
    this.#all.add(keeper);
    this.#stopListening ??= this.#platform.onIdleProcess(() => void this.endAll());
  }

  delete(keeper: Keeping): void {
    this.#all.delete(keeper);
    if (this.#all.size > 0) return;
    this.#stopListening?.();
    this.#stopListening = undefined;
  }

  endAll(): Promise<unknown> {
    return Promise.all([...this.#all].map(keeper => keeper.letGo()));
  }

  /** Ends the agents that are kept in this session, but for that of `own`. */
  endIn(sessionId: string, own: Keeping | undefined): Promise<unknown> {
    const others = [...this.#all].filter(keeper => keeper !== own && keeper.sessionId === sessionId);
    return Promise.all(others.map(keeper => keeper.letGo()));
  }
}
