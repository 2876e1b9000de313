import {openSync} from 'node:fs';
import type {ReadStream} from 'node:tty';
import {outputOf} from './ask.js';
import {shown} from './procfs.js';

const PS_MS = 1000;

/** Not standard input, which may have brought the prompt. */
export async function openKeyboard(hasProcfs: boolean): Promise<ReadStream | undefined> {
  const tty = await import('node:tty');
  try {
    const [own, inFront] = await (hasProcfs ? groupsByProcfs() : groupsByPs());
    return own && own === inFront ? new tty.ReadStream(openSync('/dev/tty', 'r')) : undefined;
  } catch {
    return undefined;
  }
}

/** This process's group, and the one that has its terminal. */
function groupsByProcfs(): (string | undefined)[] {
  const [, , group, , , inFront] = shown('/proc/self/stat').split(') ').at(-1)?.split(' ') ?? [];
  return [group, inFront];
}

async function groupsByPs(): Promise<string[]> {
  const args = ['-o', 'pgid=', '-o', 'tpgid=', '-p', String(process.pid)];
  const stdout = await outputOf('/bin/ps', args, {}, PS_MS);
  return stdout.toString().trim().split(/\s+/);
}
