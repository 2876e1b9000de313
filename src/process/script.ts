import {closeSync, openSync, readSync} from 'node:fs';

export type Found = {path: string; problem?: undefined} | {path?: undefined; problem: string};

/** As far as a system would read a `#!` line. It keeps a carriage return. */
export function firstLineOf(path: string): string {
  let file: number | undefined;
  try {
    file = openSync(path, 'r');
    const bytes = Buffer.alloc(256);
    return bytes.toString('utf8', 0, readSync(file, bytes)).split('\n', 1)[0] ?? '';
  } catch {
    // A program may be executable without being readable.
    return '';
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
