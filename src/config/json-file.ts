import {readFileSync} from 'node:fs';
import type {Node, ParseError} from 'jsonc-parser';
import {errnoOf, invalid} from '../settlement/errors.js';

/** Reads JSON as people save it: with comments, trailing commas, CRLF, a BOM, or in UTF-16. */
export async function readJsonFile(path: string, {ifMissing}: {ifMissing?: unknown} = {}): Promise<unknown> {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    const isMissing = errnoOf(error) === 'ENOENT' || errnoOf(error) === 'ENOTDIR';
    if (isMissing && ifMissing !== undefined) return ifMissing;
    throw invalid(`${path} ${isMissing ? 'does not exist' : `cannot be read (${errnoOf(error)})`}. Check the path.`);
  }
  const text = decode(path, bytes);
  const {parseTree, getNodeValue, printParseErrorCode} = await import('jsonc-parser');
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, {allowTrailingComma: true, allowEmptyContent: ifMissing !== undefined});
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
  return tree ? getNodeValue(tree) : ifMissing;
}

function decode(path: string, bytes: Buffer): string {
  const encoding = {fffe: 'utf-16le', feff: 'utf-16be'}[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  try {
    return new TextDecoder(encoding, {fatal: true}).decode(bytes);
  } catch {
    throw invalid(`${path} is not UTF-8 text. Save it as UTF-8.`);
  }
}

function repeatedKey({type, children = []}: Node): Node | undefined {
  const keys = type === 'object' ? children.flatMap(property => property.children?.[0] ?? []) : [];
  const repeated = keys.find((key, index) => keys.findIndex(other => other.value === key.value) !== index);
  return repeated ?? children.map(repeatedKey).find(Boolean);
}
