import {closeSync, openSync, readSync, realpathSync, statSync} from 'node:fs';
import {readFile} from 'node:fs/promises';
import type {Picture} from '../contract.js';
import {BridgeError, errnoOf, invalid} from '../settlement/errors.js';
import {pathOf} from './folder.js';

/** For all of a call's pictures, which travel in one frame. */
const MAX_BYTES = 20 * 1024 * 1024;

/** The formats that both vendors take, by their first bytes in hex. */
const FORMATS = {
  'image/png': /^89504e470d0a1a0a/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
};

/** Throws unless each file is a picture that can be sent. */
export function checkPictures(files: readonly string[]): Picture[] {
  let bytes = 0;
  return files.map((file, index) => {
    const {path, size, head} = look(file);
    bytes += size;
    if (bytes > MAX_BYTES)
      throw invalid(`With ${file}, the pictures have more than 20 MiB. Make them smaller, or send fewer.`);
    const [mediaType] = Object.entries(FORMATS).find(([, start]) => start.test(head)) ?? [];
    if (!mediaType) throw invalid(`${file} is not a PNG, JPEG, GIF or WebP picture. Convert it to one of these.`);
    return {path, mediaType, data: `<picture ${index + 1}>`};
  });
}

/** The bytes in base64, by what stands for them. The files may have changed since the request was checked. */
export async function readPictures(pictures: readonly Picture[]): Promise<Record<string, string>> {
  checkPictures(pictures.map(({path}) => path));
  const read = pictures.map(async ({path, data}) => [data, await readFile(path, 'base64')]);
  return Object.fromEntries(await Promise.all(read));
}

function look(file: string): {path: string; size: number; head: string} {
  try {
    const path = realpathSync(pathOf(file));
    const stats = statSync(path);
    if (!stats.isFile()) throw invalid(`The picture ${file} is not a regular file. Save it as one.`);
    const head = Buffer.alloc(12);
    const descriptor = openSync(path, 'r');
    try {
      return {path, size: stats.size, head: head.toString('hex', 0, readSync(descriptor, head))};
    } finally {
      closeSync(descriptor);
    }
  } catch (error) {
    if (error instanceof BridgeError) throw error;
    const problem = errnoOf(error) === 'ENOENT' ? 'does not exist' : `cannot be read (${errnoOf(error)})`;
    throw invalid(`The picture ${file} ${problem}. Check the path.`);
  }
}
