// What the operator's store holds, and in which form.

import {createHash} from 'node:crypto';
import {promisify} from 'node:util';
import {gunzip, gzip} from 'node:zlib';
import pTimeout from 'p-timeout';
import type {Checkpoint} from '../../index.js';
import {asObject} from '../../wire/shape.js';
import type {Waited} from './pause.js';
import type {AgentOutcome, CallStore} from './types.js';

const FORMAT = 1;
const LIMIT = {milliseconds: 20_000, message: 'the store did not answer within 20 s'};

/** Where an attempt stands among those of its call. No worker's clock has a part in it. */
export type Order = {
  /** When Temporal's server scheduled the attempt. */
  scheduledAt: number;
  /** One more than that of any save that the attempt found. */
  serial: number;
};

/** A stored format, as JSON in gzip: add fields, and change none. It has an outcome once the call has ended. */
export type Save = {checkpoint?: Checkpoint; outcome?: AgentOutcome; order?: Order; waited?: Waited};

export function nameOf(kind: 'call' | 'session', ...parts: (string | undefined)[]): string {
  return `${kind}-${createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32)}`;
}

export class Saves {
  readonly #store: CallStore;

  constructor(store: CallStore) {
    this.#store = store;
  }

  async read(key: string): Promise<Save | undefined> {
    const bytes = await pTimeout(this.#store.get(key), LIMIT);
    if (!bytes) return undefined;
    const save = asObject(JSON.parse(String(await promisify(gunzip)(bytes))));
    if (save.format !== FORMAT) throw new Error(`${key} was saved by a newer subagent-bridge. Upgrade this worker`);
    return save as Save;
  }

  async write(key: string, save: Save): Promise<void> {
    const bytes = await promisify(gzip)(JSON.stringify({format: FORMAT, ...save}), {level: 1});
    await pTimeout(this.#store.put(key, bytes), LIMIT);
  }

  async delete(key: string): Promise<void> {
    await pTimeout(this.#store.delete(key), LIMIT);
  }
}
