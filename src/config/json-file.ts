import type {Node, ParseError} from 'jsonc-parser';
import {invalid} from '../base/errors.js';
import {readTextFile} from './text-file.js';

const MAX_BYTES = 4 * 1024 * 1024;

/** Reads JSON as people save it: with comments, trailing commas, CRLF, a BOM, or in UTF-16. */
export async function readJsonFile(path: string, {ifMissing}: {ifMissing?: unknown} = {}): Promise<unknown> {
  const text = readTextFile(path, MAX_BYTES, ifMissing === undefined ? undefined : '');
  if (text === '' && ifMissing !== undefined) return ifMissing;
  return parse(path, text, ifMissing).catch(error => {
    throw error instanceof RangeError ? invalid(`${path} is nested too deeply. Check the path.`) : error;
  });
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
