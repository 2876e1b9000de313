import {constants} from 'node:fs';
import {lstat, open, readdir, realpath} from 'node:fs/promises';
import {basename, dirname, join} from 'node:path';
import {asObject, type Frame} from '../../../src/provider.js';

export const MAX_BYTES = 4 * 1024 * 1024;

/** A file that is there and cannot be used. The message quotes none of its content, which may be secret. */
export class UnreadableFile extends Error {
  constructor(path: string, cause: string) {
    super(`${path} ${cause}`);
  }
}

/** The text of a file, or nothing if there is none. It never waits for a pipe, and never reads without end. */
export async function readText(path: string): Promise<string | undefined> {
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY).catch(error => {
    if (error.code === 'ENOENT' || error.code === 'ENOTDIR') return undefined;
    throw new UnreadableFile(path, `cannot be opened (${error.code})`);
  });
  if (!file) return undefined;
  try {
    const stats = await file.stat();
    // Inside Claude Code's sandbox, /dev/null stands in the place of a settings file that does not exist.
    if (stats.isCharacterDevice()) return undefined;
    if (!stats.isFile()) throw new UnreadableFile(path, 'is not a regular file');
    if (stats.size > MAX_BYTES) throw new UnreadableFile(path, 'is larger than 4 MiB');
    return new TextDecoder().decode(await file.readFile());
  } finally {
    await file.close();
  }
}

/** A JSON object, with comments and trailing commas allowed. A missing or blank file is an empty one. */
export async function readJson(path: string): Promise<Frame> {
  const text = await readText(path);
  if (!text?.trim()) return {};
  const value = await parsed(text, path);
  if (asObject(value) !== value) throw new UnreadableFile(path, 'holds no JSON object');
  return asObject(value);
}

async function parsed(text: string, path: string): Promise<unknown> {
  try {
    return JSON.parse(text);
  } catch {
    const {parse} = await import('jsonc-parser');
    const errors: Parameters<typeof parse>[1] = [];
    const value: unknown = parse(text, errors, {allowTrailingComma: true, allowEmptyContent: true});
    if (!errors[0]) return value ?? {};
    throw new UnreadableFile(path, `is not JSON in UTF-8 (line ${text.slice(0, errors[0].offset).split('\n').length})`);
  }
}

/** Sorted. A folder that cannot be listed has none. */
export async function namesIn(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(() => [])).sort();
}

/** Claude Code would make nothing of a broken one either. */
export function readQuietly(path: string): Promise<Frame> {
  return readJson(path).catch(() => ({}));
}

/** The real path of a file that need not exist yet. There is none for a link that leads nowhere. */
export async function futurePathOf(path: string): Promise<string | undefined> {
  if (await lstat(path).catch(() => undefined)) return realpath(path).catch(() => undefined);
  const parent = await futurePathOf(dirname(path));
  return parent && join(parent, basename(path));
}
