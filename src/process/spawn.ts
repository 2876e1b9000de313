import {subscribe, unsubscribe} from 'node:diagnostics_channel';
import {errnoOf, messageOf} from '../settlement/errors.js';

const LIMITS: Record<string, string> = {
  EMFILE:
    'this process has used up its limit on open files (EMFILE). Raise it with "ulimit -n", or set `maxConcurrent`',
  ENFILE: "the system's limit on open files is used up (ENFILE). Raise it, or set `maxConcurrent`",
  EAGAIN: 'the limit on processes is used up (EAGAIN). Raise it with "ulimit -u", or set `maxConcurrent`',
  ENOMEM: 'memory is used up (ENOMEM). Free some, or set `maxConcurrent`',
  E2BIG: "its arguments and environment pass the system's limit on their size (E2BIG). Shorten them",
};

/**
 * Runs `start`, which calls execa. Where a child has no pipes, execa throws before it listens for that child's `error`,
 * which would then crash the host. Node announces each new child, so this listens in its place.
 */
export function spawning<Subprocess extends {pid?: number}>(
  start: () => Subprocess,
): Subprocess | {failure: Promise<string>} {
  let failure: Promise<unknown> | undefined;
  const listen = (message: unknown): void => {
    const {process: child} = message as {process: NodeJS.EventEmitter};
    failure = new Promise(resolve => child.on('error', resolve));
  };
  subscribe('child_process', listen);
  let refusal: unknown;
  try {
    const subprocess = start();
    if (subprocess.pid !== undefined) return subprocess;
    refusal = Promise.resolve(subprocess).catch(error => error);
  } catch (error) {
    // Node reports that error on the next tick.
    refusal = Promise.race([...(failure ? [failure] : []), new Promise(resolve => setImmediate(resolve, error))]);
  } finally {
    unsubscribe('child_process', listen);
  }
  return {failure: Promise.resolve(refusal).then(reasonOf)};
}

function reasonOf(error: unknown): string {
  // Never execa's full message, which quotes the arguments.
  return LIMITS[errnoOf(error) ?? ''] ?? (error as {originalMessage?: string}).originalMessage ?? messageOf(error);
}
