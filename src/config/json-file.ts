import {closeSync, openSync, readSync} from 'node:fs';
import type {Node, ParseError} from 'jsonc-parser';
import {errnoOf, invalid} from '../base/errors.js';
import {pathOf} from '../request/folder.js';
import {decodeText} from '../request/text.js';

const MAX_BYTES = 4 * 1024 * 1024;

/** Reads JSON as people save it: with comments, trailing commas, CRLF, a BOM, or in UTF-16. */
export async function readJsonFile(path: string, {ifMissing}: {ifMissing?: unknown} = {}): Promise<unknown> {
  let bytes: Buffer;
  try {
    bytes = readStart(pathOf(path), MAX_BYTES + 1);
  } catch (error) {
    const isMissing = errnoOf(error) === 'ENOENT' || errnoOf(error) === 'ENOTDIR';
    if (isMissing && ifMissing !== undefined) return ifMissing;
    throw invalid(`${path} ${isMissing ? 'does not exist' : `cannot be read (${errnoOf(error)})`}. Check the path.`);
  }
  if (bytes.length > MAX_BYTES) throw invalid(`${path} has more than 4 MiB, which is the limit. Check the path.`);
  return parse(path, decodeText(bytes, path), ifMissing).catch(error => {
    throw error instanceof RangeError ? invalid(`${path} is nested too deeply. Check the path.`) : error;
  });
}

/** Not by the file's size, which a pipe or a device does not have. */
function readStart(path: string, length: number): Buffer {
  const [file, bytes] = [openSync(path, 'r'), Buffer.allocUnsafe(length)];
  try {
    for (let filled = 0, read = 0; ; filled += read) {
      read = readSync(file, bytes, filled, length - filled, null);
      if (read === 0) return bytes.subarray(0, filled);
    }
  } finally {
    closeSync(file);
  }
}

async function parse(path: string, text: string, ifEmpty: unknown): Promise<unknown> {
  const {parseTree, getNodeValue, printParseErrorCode} = await import('jsonc-parser');
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, {allowTrailingComma: true, allowEmptyContent: ifEmpty !== undefined});
  const place = (offset: number): string => `${path}, line ${text.slice(0, offset).split(/\r\n?|\n/).length}`;
  const [error] = errors;
  if (error) {
    const problem = printParseErrorCode(error.error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase();
    throw invalid(`${place(error.offset)}: ${problem}. The file must be JSON; comments are allowed.`);
  }
  const repeated = tree && repeatedKey(tree);
  if (repeated) throw invalid(`${place(repeated.offset)}: the key "${repeated.value}" stands twice. Keep one.`);
  return tree ? getNodeValue(tree) : ifEmpty;
}

function repeatedKey({type, children = []}: Node): Node | undefined {
  const keys = type === 'object' ? children.flatMap(property => property.children?.[0] ?? []) : [];
  const seen = new Set<unknown>();
  const repeated = keys.find(({value}) => seen.size === seen.add(value).size);
  return repeated ?? children.map(repeatedKey).find(Boolean);
}
