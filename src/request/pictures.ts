import {readFileSync, realpathSync, statSync} from 'node:fs';
import {BridgeError, errnoOf, invalid} from '../base/errors.js';
import type {Picture} from '../contract.js';
import {pathOf} from './folder.js';

/** For all of a call's pictures, which travel in one frame. */
const MAX_BYTES = 20 * 1024 * 1024;

/** The formats that both vendors take. `start` is in hex. Without its `end` a file was cut off, and agents drop it silently. */
const FORMATS = [
  {mediaType: 'image/png', start: /^89504e470d0a1a0a/, end: '49454e44ae426082'},
  {mediaType: 'image/jpeg', start: /^ffd8ff/, end: 'ffd9'},
  {mediaType: 'image/gif', start: /^474946383[79]61/, end: '003b'},
  {mediaType: 'image/webp', start: /^52494646.{8}57454250/, end: ''},
];

/** Throws unless each file is a picture that can be sent. */
export function checkPictures(files: readonly string[]): Picture[] {
  return read(files).map(({path, mediaType}, index) => ({path, mediaType, data: `<picture ${index + 1}>`}));
}

/** The bytes in base64, by what stands for them. The files may have changed since the request was checked. */
export async function readPictures(pictures: readonly Picture[]): Promise<Record<string, string>> {
  const files = read(pictures.map(({path}) => path));
  const moved = pictures.find(({path}, index) => path !== files[index]?.path);
  if (moved)
    throw invalid(`The picture ${moved.path} has become a link since the call was accepted. Run the call again.`);
  return Object.fromEntries(pictures.map(({data}, index) => [data, files[index]?.bytes.toString('base64') ?? '']));
}

function read(files: readonly string[]): {path: string; mediaType: string; bytes: Buffer}[] {
  let room = MAX_BYTES;
  return files.map(file => {
    const {path, bytes} = readOne(file, room);
    room -= bytes.length;
    return {path, mediaType: mediaTypeOf(bytes, file), bytes};
  });
}

/** Throws unless it is a picture that can be sent. */
export function mediaTypeOf(bytes: Buffer, name: string): string {
  const format = FORMATS.find(({start}) => start.test(bytes.toString('hex', 0, 12)));
  if (!format) throw invalid(`${name} is not a PNG, JPEG, GIF or WebP picture. Convert it to one of these.`);
  if (!bytes.includes(format.end, 0, 'hex')) throw invalid(`The picture ${name} is cut off. Save it again.`);
  if (format.mediaType === 'image/png' && !hasSoundChunks(bytes))
    throw invalid(`The picture ${name} is damaged. Save it again.`);
  return format.mediaType;
}

/** A PNG is a row of chunks, each with its length, its type and a checksum. */
function hasSoundChunks(png: Buffer): boolean {
  const {crc32} = process.getBuiltinModule('node:zlib');
  for (let start = 8; start + 12 <= png.length; ) {
    const end = start + 8 + png.readUInt32BE(start);
    const type = png.toString('latin1', start + 4, start + 8);
    if (end + 4 > png.length) return false;
    // A chunk whose type begins with a small letter is no part of the picture itself.
    if (/^[A-Z]/.test(type) && crc32(png.subarray(start + 4, end)) !== png.readUInt32BE(end)) return false;
    if (type === 'IEND') return true;
    start = end + 4;
  }
  return false;
}

function readOne(file: string, room: number): {path: string; bytes: Buffer} {
  try {
    const path = realpathSync.native(pathOf(file));
    const stats = statSync(path);
    if (!stats.isFile()) throw invalid(`The picture ${file} is not a regular file. Save it as one.`);
    if (stats.size > room)
      throw invalid(`With ${file}, the pictures have more than 20 MiB. Make them smaller, or send fewer.`);
    return {path, bytes: readFileSync(path)};
  } catch (error) {
    if (error instanceof BridgeError) throw error;
    const problem = errnoOf(error) === 'ENOENT' ? 'does not exist' : `cannot be read (${errnoOf(error)})`;
    throw invalid(`The picture ${file} ${problem}. Check the path.`);
  }
}
