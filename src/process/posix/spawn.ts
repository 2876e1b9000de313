import {type ChildProcessWithoutNullStreams, spawn} from 'node:child_process';
import {once} from 'node:events';
import {errnoOf, messageOf} from '../../base/errors.js';
import type {Invocation} from '../platform.js';

const LIMITS: Record<string, string> = {
  EMFILE:
    'this process has used up its limit on open files (EMFILE). Raise it with "ulimit -n", or set `maxConcurrent`',
  ENFILE: "the system's limit on open files is used up (ENFILE). Raise it, or set `maxConcurrent`",
  EAGAIN: 'the limit on processes is used up (EAGAIN). Raise it with "ulimit -u", or set `maxConcurrent`',
  ENOMEM: 'memory is used up (ENOMEM). Free some, or set `maxConcurrent`',
  E2BIG: "its arguments and environment pass the system's limit on their size (E2BIG). Shorten them",
};

/**
 * Starts a program in a session of its own, or gives the reason why not. Not execa, which is for a command that runs to its
 * end: its promise waits for pipes that any descendant can hold, and its bookkeeping was a quarter of a teardown's work.
 */
export function spawnInSession(
  {file, args, env}: Invocation,
  cwd: string,
): ChildProcessWithoutNullStreams | Promise<string> {
  try {
    const child = spawn(file, args, {env, cwd, detached: true});
    if (child.pid !== undefined) return child.on('error', () => {});
    return once(child, 'error').then(([error]) => reasonOf(error));
  } catch (error) {
    return Promise.resolve(reasonOf(error));
  }
}

function reasonOf(error: unknown): string {
  return LIMITS[errnoOf(error) ?? ''] ?? messageOf(error);
}
