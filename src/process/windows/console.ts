import {openSync} from 'node:fs';
import type {ReadStream} from 'node:tty';
import {statOf} from '../descriptor.js';
import type {Out, Win32} from './win32.js';

const STANDARD_INPUT = -10;

/** Not standard input, which may have brought the prompt. */
export async function openKeyboard(): Promise<ReadStream | undefined> {
  const tty = await import('node:tty');
  try {
    return new tty.ReadStream(openSync('\\\\.\\CONIN$', 'r+'));
  } catch {
    return undefined;
  }
}

export async function hasUnreadInput(win32: Win32, until: Promise<unknown>): Promise<boolean> {
  await until;
  const waiting: Out<number> = [0];
  if (win32.call.PeekNamedPipe(win32.call.GetStdHandle(STANDARD_INPUT), null, 0, null, waiting, null))
    return waiting[0] > 0;
  const input = statOf(0);
  return input.isFile() && input.size > 0;
}
