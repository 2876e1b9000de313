import {isDeepStrictEqual} from 'node:util';
import type {Outcome} from '../outcome/outcome.js';
import {isObject} from '../wire/shape.js';

/** `field` is a path such as `error.code`. A side that lacks the field is `undefined`. */
export type Difference = {field: string; recorded: unknown; replayed: unknown};

/** Timings are left out: a replay copies its times from the recording, so they prove nothing. */
export function differencesOf(recorded: Outcome, replayed: Outcome): Difference[] {
  const asStored = (outcome: Outcome): unknown => JSON.parse(JSON.stringify({...outcome, timings: undefined}));
  return compare([], asStored(recorded), asStored(replayed));
}

function compare(path: string[], recorded: unknown, replayed: unknown): Difference[] {
  if (isDeepStrictEqual(recorded, replayed)) return [];
  if (!isObject(recorded) || !isObject(replayed)) return [{field: path.join('.'), recorded, replayed}];
  return Object.keys({...recorded, ...replayed}).flatMap(key => compare([...path, key], recorded[key], replayed[key]));
}
