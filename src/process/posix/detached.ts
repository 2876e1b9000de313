import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {closeSync, openSync} from 'node:fs';
import type {Socket} from 'node:net';
import type {Readable} from 'node:stream';
import {text as readAll} from 'node:stream/consumers';
import type {Detached} from '../platform.js';
import type {Marker} from './marker.js';

// The shell names the program's pid and exits, so that the program is nobody's descendant.
const SCRIPT = '"$@" <&3 3<&- >&2 & echo $!';

export async function startDetached(program: string, log: string, marker: Marker): Promise<Detached> {
  const {file, args, env} = marker.outside({
    file: '/bin/sh',
    args: ['-c', SCRIPT, 'sh', process.execPath, program],
    env: process.env,
  });
  const output = openSync(log, 'wx', 0o600);
  try {
    // Not on stdin, which Node closes when the shell exits.
    const shell = spawn(file, args, {env, detached: true, stdio: ['ignore', 'pipe', output, 'pipe']});
    await once(shell, 'spawn');
    const input = (shell.stdio[3] as Socket).on('error', () => {});
    const pid = Number(await readAll(shell.stdout as Readable));
    if (!(pid > 1)) {
      input.destroy();
      throw new Error('the shell could not start it');
    }
    return {
      pid,
      hand: text => void input.end(text, () => input.destroy()),
      drop: () => void input.destroy(),
      letGo: () => void input.unref(),
    };
  } finally {
    closeSync(output);
  }
}
