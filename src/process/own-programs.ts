// What starting a program of ours takes on every system.
import type {Socket} from 'node:net';
import type {Detached} from './platform.js';

/** The host's Node options could preload anything, or wait for a debugger. Extra certificates can triple its start. */
export const PLAIN = {NODE_OPTIONS: undefined, NODE_EXTRA_CA_CERTS: undefined};

export function detachedBy(pid: number, input: Socket): Detached {
  return {
    pid,
    hand: text => void input.ref().end(text, () => input.destroy()),
    drop: () => void input.destroy(),
    letGo: () => void input.unref(),
  };
}
