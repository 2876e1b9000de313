import type {Readable, Writable} from 'node:stream';
import type {Clock} from '../base/clock.js';
import {PassingFailure} from '../base/errors.js';
import {FailedWrites} from '../store/retry.js';
import type {Writer} from '../store/store.js';
import {Peer} from '../wire/peer.js';
import {PROBE_MS} from './socket.js';

type ServedHost = {host: Peer; done: Promise<void>};

/**
 * The journal process's end of the pipe: it calls the store's methods for the host. If the host dies, this process has the
 * only copy of the writes that met a lock. `done` resolves when those are stored, or recovery no longer waits for them.
 */
export function serveHost(store: object, input: Readable, output: Writable, clock: Clock): ServedHost {
  const failed = new FailedWrites(clock);
  function answer(method: string, ...args: unknown[]): unknown {
    // A host that lives on tries its own writes again.
    if (method === 'goodbye') return failed.drop();
    const run = (): unknown => Reflect.get(store, method).apply(store, args);
    if (method !== 'append' && method !== 'settle') return run();
    const {id} = args[0] as Writer;
    failed.drop([`append ${id}`, `${method} ${id}`]);
    try {
      return run();
    } catch (error) {
      if (error instanceof PassingFailure) failed.keep(`${method} ${id}`, run);
      throw error;
    }
  }
  const host = new Peer(input, output, new Proxy({}, {get: (_, method: string) => answer.bind(undefined, method)}));
  return {host, done: host.ended.then(() => failed.retry(PROBE_MS))};
}
