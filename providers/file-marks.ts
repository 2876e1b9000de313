// Shows that a file has changed without reading it, since a kept agent's files are looked at before every turn.
import {statSync} from 'node:fs';

/** The coarsest time that a file system keeps. Two writes within that may leave one mark. */
const TICK_MS = 2000;

/** A write changes the mark, and nothing sets it back. Links are followed. A folder's changes with its list of names. */
export function markOf(path: string): {mark: string; isRecent?: boolean} {
  try {
    const stats = statSync(path, {throwIfNoEntry: false});
    if (!stats) return {mark: ''};
    return {mark: `${stats.ino} ${stats.size} ${stats.ctimeMs}`, isRecent: Date.now() - stats.ctimeMs < TICK_MS};
  } catch (error) {
    return {mark: String(error)};
  }
}

/** The paths on which some findings rest, also those where nothing was. */
export class Sources {
  readonly #marks = new Map<string, ReturnType<typeof markOf>>();

  /** Call it before the path is read. Gives the path. */
  readonly add = (path: string): string => {
    if (!this.#marks.has(path)) this.#marks.set(path, markOf(path));
    return path;
  };

  get mayHaveChanged(): boolean {
    return [...this.#marks].some(([path, {mark, isRecent}]) => isRecent || markOf(path).mark !== mark);
  }
}
