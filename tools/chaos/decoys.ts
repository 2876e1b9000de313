// Bystanders. A decoy writes down a signal that it can catch; SIGKILL and SIGSTOP show in its state.
import {type ChildProcess, spawn} from 'node:child_process';
import {join} from 'node:path';
import {statOf, textOf} from '../machine.js';

const SCRIPT = `for signal in HUP INT QUIT ABRT USR1 USR2 PIPE ALRM TERM CONT TSTP; do
  trap "echo SIG$signal >>\\"\\$1/decoy-$$\\"" $signal
done
read -r _`;

/** It lives until `input` closes, and looks like a member of some other range. Only a host's own shares its group. */
export function startDecoy(root: string, input: 'pipe' | number = 'pipe'): ChildProcess {
  const env = {SUBAGENT_BRIDGE_RANGES: '123456789123456789'};
  return spawn('/bin/sh', ['-c', SCRIPT, 'decoy', root], {
    cwd: '/',
    env,
    detached: input === 'pipe',
    stdio: [input, 'ignore', 'ignore'],
  });
}

/** Gives a function that tells what has been done to the decoy, if anything. */
export function watchDecoy(root: string, pid: number): () => string | undefined {
  const {ticks} = statOf(pid);
  return () => {
    const now = statOf(pid);
    const caught = textOf(join(root, `decoy-${pid}`)).trim();
    if (caught) return `decoy ${pid} got ${caught}`;
    if (!ticks || now.ticks !== ticks || now.state === 'Z') return `decoy ${pid} was killed`;
    return now.state === 'T' ? `decoy ${pid} was stopped` : undefined;
  };
}
