import {asNumber, asObject, asString, type Frame} from '../../src/provider.js';
import type {Failure} from '../failure.js';
import {retryAtOf} from '../failure.js';

/** The account's usage limits, as Codex last gave them. */
export class Limits {
  /** When each spent allowance resets, in seconds since 1970. */
  readonly #resets = new Map<string, number>();

  update(snapshot: Frame): void {
    for (const name of ['primary', 'secondary', 'individualLimit']) {
      // An update leaves out what it has no news of.
      if (!snapshot[name]) continue;
      const {usedPercent, remainingPercent, resetsAt} = asObject(snapshot[name]);
      const key = `${asString(snapshot.limitId)} ${name}`;
      if (asNumber(usedPercent) >= 100 || remainingPercent === 0) this.#resets.set(key, asNumber(resetsAt));
      else this.#resets.delete(key);
    }
  }

  /** Adds the time by which every spent allowance is back. */
  withRetryAt(failure: Failure): Failure {
    return failure.reason === 'quota' ? {...failure, ...retryAtOf(Math.max(0, ...this.#resets.values()))} : failure;
  }
}
