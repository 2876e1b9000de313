// What the operator's store holds. Each attempt of a call writes under a key of its own, and reads only those up to its own.
// So a worker that was taken for lost, and saves again when it wakes, can overwrite nothing that a later attempt uses.
import {createHash} from 'node:crypto';
import {promisify} from 'node:util';
import {gunzip, gzip} from 'node:zlib';
import pTimeout from 'p-timeout';
import type {Checkpoint} from '../../call/checkpoint.js';
import {asObject} from '../../wire/shape.js';
import type {AgentOutcome, CallStore} from './types.js';

const FORMAT = 1;
const LIMIT = {milliseconds: 20_000, message: 'the store did not answer within 20 s'};

/** A stored format, as JSON in gzip: add fields, and change none. It has an outcome once the call has ended. */
export type Save = {checkpoint?: Checkpoint; outcome?: AgentOutcome};

export function nameOf(kind: 'call' | 'session', ...parts: (string | undefined)[]): string {
  return `${kind}-${createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32)}`;
}

export function keyOf(call: string, attempt: number): string {
  return `${call}-${attempt}`;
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

  /** Its own key counts too, since an operator can reset an activity to its first attempt. */
  async newest(call: string, attempt: number): Promise<(Save & {key: string}) | undefined> {
    for (let each = attempt; each > 0; each--) {
      const save = await this.read(keyOf(call, each));
      if (save) return {...save, key: keyOf(call, each)};
    }
    return undefined;
  }

  async dropBefore(call: string, attempt: number): Promise<void> {
    for (let each = 1; each < attempt; each++) await pTimeout(this.#store.delete(keyOf(call, each)), LIMIT);
  }
}
