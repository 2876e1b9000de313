import {execFile} from 'node:child_process';
import type {Environment} from '../platform.js';

/** The output of one of the system's own programs, whatever its exit code. Rejects if it does not run, or not in time. */
export function outputOf(file: string, args: string[], env: Environment, timeout: number): Promise<Buffer> {
  const options = {
    env,
    cwd: '/',
    timeout,
    maxBuffer: Number.POSITIVE_INFINITY,
    encoding: 'buffer',
    killSignal: 'SIGKILL',
  } as const;
  return new Promise((resolve, reject) => {
    execFile(file, args, options, (error, stdout) =>
      error && typeof error.code !== 'number' ? reject(error) : resolve(stdout),
    );
  });
}
