// Makes the host break each promise for real, to show that each check can fail.

import {type ChildProcess, spawn} from 'node:child_process';
import {appendFileSync, openSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import type {Outcome} from '../../src/index.js';

const hoard: unknown[] = [];

export async function sabotage(
  settling: Promise<Outcome>,
  {number, cwd, decoy, hasRepository}: {number: number; cwd: string; decoy: ChildProcess; hasRepository: boolean},
): Promise<Outcome> {
  // Of every call, since one whose deadline is short may have had no text to lose.
  const outcome = {...(await settling), text: 'Something else.'};
  hoard.push(Buffer.alloc(1024 * 1024), openSync('/dev/null', 'r'));
  if (hasRepository) return {...outcome, changes: {files: []}};
  switch (number) {
    case 0:
      return new Promise(() => {});
    case 1:
      return sleep(5000, outcome);
    case 2: {
      const stray = spawn('sleep', ['60'], {cwd, stdio: 'ignore'});
      stray.unref();
      appendFileSync(join(cwd, 'strays'), `${stray.pid}\n`);
      return outcome;
    }
    case 3:
      decoy.kill('SIGTERM');
      return outcome;
    case 4:
      return {...outcome, error: {code: 'NO_CAPACITY', message: ''}} as Outcome;
    case 5:
      process.exitCode = 1;
      return outcome;
    default:
      return outcome;
  }
}
