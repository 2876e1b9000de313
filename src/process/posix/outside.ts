// Starts our own programs outside this process's session and every range. A shell starts each and exits, so that it is
// nobody's descendant. They talk on descriptors 3 and 4, since Node closes standard input when that shell exits.
import {spawn} from 'node:child_process';
import type {Socket} from 'node:net';
import {basename, dirname} from 'node:path';
import {text as readAll} from 'node:stream/consumers';
import {detachedBy, PLAIN} from '../own-programs.js';
import type {Detached, Environment, Pipes} from '../platform.js';
import type {Marker} from './marker.js';

const IS_DENO = 'deno' in process.versions;

/** What runs a program's file. Deno would rewrite a command in which it saw its own path. */
export const RUNTIME: [string, ...string[]] = IS_DENO
  ? [`${dirname(process.execPath)}/./${basename(process.execPath)}`, 'run', '-A', '--no-config', '--no-lock']
  : [process.execPath];
/** After `RUNTIME`, for a module on standard input. */
export const FROM_INPUT = IS_DENO ? '-' : '--input-type=module -';

type Start = {script: string; args: string[]; env?: Environment; cwd?: string};

/** Throws if the shell cannot be started. */
export function startOutside({script, args, env = PLAIN, cwd = '/'}: Start, marker: Marker): [Socket, Socket] {
  const shell = marker.outside({file: '/bin/sh', args: ['-c', script, ...args], env: {...process.env, ...env}});
  const stdio = ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] as const;
  const child = spawn(shell.file, shell.args, {env: shell.env, cwd, detached: true, stdio: [...stdio]});
  child.on('error', () => {}).unref();
  if (child.pid === undefined)
    throw new Error(`${shell.file} could not be started; a limit on files or processes may be used up`);
  const pipes = child.stdio.slice(3) as [Socket, Socket];
  for (const pipe of pipes) pipe.on('error', () => {}).unref();
  return pipes;
}

export function startHelper(program: string, args: string[], marker: Marker): Pipes {
  const script = '"$@" <&3 >&4 3<&- 4>&- &';
  const [input, output] = startOutside({script, args: ['sh', ...RUNTIME, program, ...args]}, marker);
  return {input, output};
}

/** A worker has its launcher's folder and environment. The shell opens its log, since that may block. */
export async function startDetached(program: string, log: string, marker: Marker): Promise<Detached> {
  const script = 'exec >>"$1" 2>&1; shift; "$@" <&3 3<&- 4>&- & echo $! >&4';
  const start = {script, args: ['sh', log, ...RUNTIME, program], env: {}, cwd: '.'};
  const [input, output] = startOutside(start, marker);
  const pid = Number(await readAll(output.ref()));
  if (!(pid > 1)) {
    input.destroy();
    throw new Error('the shell could not start it');
  }
  return detachedBy(pid, input);
}
