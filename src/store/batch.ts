import type {Fact, Frame} from '../outcome/facts.js';
import {isObject} from '../wire/shape.js';

const MAX_DEPTH = 6;

/** Adjacent deltas, and the place of their text in a frame. */
type Run = {frame: Frame; at: number; path: string[]; pieces: string[]};

/**
 * Gathers facts, merging adjacent deltas. A delta is a frame that gave one piece of text and nothing else.
 * The first frame of a run is kept, with the whole text in place of its piece, so that it replays alike.
 */
export class Batch {
  #facts: Fact[] = [];
  /** The latest frame, and what has followed from it. */
  #group: Fact[] = [];
  #run: Run | undefined;

  add(fact: Fact): void {
    if (fact.type === 'frame-in') this.#closeGroup();
    this.#group.push(fact);
  }

  take(): Fact[] {
    this.#closeGroup();
    this.#closeRun();
    return this.#facts.splice(0);
  }

  #closeGroup(): void {
    const group = this.#group;
    this.#group = [];
    const [first, second] = group;
    const isDelta = group.length === 2 && first?.type === 'frame-in' && second?.type === 'text';
    if (isDelta && this.#run && valueAt(first.frame, this.#run.path) === second.text) {
      this.#run.pieces.push(second.text);
      return;
    }
    this.#closeRun();
    const [path, ...others] = isDelta ? pathsTo(second.text, first.frame, MAX_DEPTH) : [];
    if (isDelta && path && others.length === 0)
      this.#run = {frame: first.frame, at: first.at, path, pieces: [second.text]};
    else for (const fact of group) this.#facts.push(fact);
  }

  #closeRun(): void {
    if (!this.#run) return;
    const {frame, at, path, pieces} = this.#run;
    const text = pieces.join('');
    this.#facts.push({type: 'frame-in', at, frame: withValue(frame, path, text) as Frame}, {type: 'text', at, text});
    this.#run = undefined;
  }
}

function valueAt(frame: Frame, path: string[]): unknown {
  return path.reduce<unknown>((node, key) => (isObject(node) ? node[key] : undefined), frame);
}

function pathsTo(text: string, node: unknown, depth: number): string[][] {
  if (node === text) return [[]];
  if (depth === 0 || !isObject(node)) return [];
  return Object.entries(node).flatMap(([key, child]) => pathsTo(text, child, depth - 1).map(path => [key, ...path]));
}

function withValue(node: unknown, [key, ...rest]: string[], text: string): unknown {
  return key === undefined || !isObject(node) ? text : {...node, [key]: withValue(node[key], rest, text)};
}
