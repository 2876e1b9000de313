/**
 * - `running` work is waited for.
 * - `loose` work may never end, or the agent cannot see it. It is named if the call ends first.
 * - `ending` work is done, and the agent may yet speak about it.
 */
export type WorkState = 'running' | 'loose' | 'ending';

/** Work that goes on beside the agent's turn, such as a sub-agent's. */
export class LaterWork {
  readonly #open = new Map<string, {title: string; state: WorkState}>();

  get isEmpty(): boolean {
    return this.#open.size === 0;
  }

  get isRunning(): boolean {
    return [...this.#open.values()].some(({state}) => state === 'running');
  }

  get unfinished(): string[] {
    return [...this.#open.values()].filter(({state}) => state !== 'ending').map(({title}) => title);
  }

  set(id: string, title: string, state: WorkState): void {
    this.#open.set(id, {title, state});
  }

  end(id: string): void {
    this.#open.delete(id);
  }

  clear(): void {
    this.#open.clear();
  }
}
