import {closeSync, openSync, readSync} from 'node:fs';
import {errnoOf, invalid} from '../base/errors.js';
import {pathOf} from '../request/folder.js';
import {decodeText} from '../request/text.js';

/** A file that a user has written, by its path, or standard input as 0. A missing one is refused, unless there is a text `ifMissing`. */
export function readTextFile(file: string | 0, mostBytes: number, ifMissing?: string): string {
  const name = file === 0 ? 'Standard input' : file;
  let bytes: Buffer;
  try {
    bytes = readStart(file === 0 ? file : openSync(pathOf(file), 'r'), mostBytes + 1);
  } catch (error) {
    const isMissing = errnoOf(error) === 'ENOENT' || errnoOf(error) === 'ENOTDIR';
    if (isMissing && ifMissing !== undefined) return ifMissing;
    throw invalid(`${name} ${isMissing ? 'does not exist' : `cannot be read (${errnoOf(error)})`}. Check the path.`);
  }
  if (bytes.length > mostBytes)
    throw invalid(`${name} has more than ${mostBytes / 2 ** 20} MiB, which is the limit. Check the path.`);
  return decodeText(bytes, name);
}

/** Not by the file's size, which a pipe or a device does not have. */
function readStart(descriptor: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  try {
    for (let filled = 0, read = 0; ; filled += read) {
      read = readSync(descriptor, bytes, filled, length - filled, null);
      if (read === 0) return bytes.subarray(0, filled);
    }
  } finally {
    if (descriptor !== 0) closeSync(descriptor);
  }
}
