// The files from which agents take a project's instructions.
import {posix} from 'node:path';
import type {Contents} from './contents.js';
import {shown} from './git.js';
import type {Change} from './patch.js';
import {foldersAbove, parentOf, type Tree} from './tree.js';

const NAMES = ['AGENTS', 'CLAUDE', 'GEMINI', 'QWEN'].flatMap(name =>
  ['', '.override', '.local'].map(kind => `${name}${kind}.md`),
);
const RULES = '.claude/rules';
/** Agents read these beside their settings. The others they read in any folder. */
export const INSTRUCTIONS_IN_SETTINGS = ['.claude/CLAUDE.md', RULES];
/** Leaves a reviewer's context room for the work. */
const MAX_BYTES = 100_000;

/** In any case of letters, since a file system may not tell them apart. */
export function isInstructionFile(path: string): boolean {
  const name = posix.basename(path).toLowerCase();
  return NAMES.some(each => each.toLowerCase() === name) || `/${path.toLowerCase()}`.includes(`/${RULES}/`);
}

/** Without a `text`, there was no room for it. */
export type Instruction = {path: string; text?: string};

/** As they were before the `changed` files changed: those of the folders down to `prefix`, and down to each of those files. */
export function instructionsBefore(
  changed: Map<string, Change>,
  prefix: string,
  tree: Tree,
  contents: Contents,
): Instruction[] {
  const folders = new Set(['', ...[prefix, ...changed.keys()].flatMap(path => foldersAbove(path).reverse())]);
  const paths = [...folders].flatMap(folder => {
    const rules = posix.join(folder, RULES);
    return [
      ...[...NAMES, '.claude/CLAUDE.md'].map(name => posix.join(folder, name)),
      ...(tree.isFolder(rules) ? tree.walk(`${rules}/`) : []),
      ...[...changed.keys()].filter(path => path.startsWith(`${rules}/`)),
    ];
  });
  const read = (path: string, followsLink: boolean): Buffer | undefined => {
    const before = changed.get(path)?.before;
    const kind = changed.has(path) ? before?.hash && before.kind : tree.kindOf(tree.look(path));
    if (!kind) return undefined;
    const chunks: Buffer[] = [];
    for (const chunk of before ? contents.read(before) : tree.read(path, kind))
      if (chunks.push(chunk) * chunk.length > 2 * MAX_BYTES) break;
    const bytes = Buffer.concat(chunks);
    if (kind !== 'link') return bytes;
    const target = posix.join(parentOf(path), bytes.toString('latin1'));
    return followsLink && /^(?!\.\.\/).*\.md$/.test(target) ? read(target, false) : undefined;
  };
  const texts = new Set<string>();
  let room = MAX_BYTES;
  return [...new Set(paths)].flatMap(path => {
    const text = read(path, true)?.toString() ?? '';
    // One is often a link to another.
    if (text.trim() === '' || texts.has(text)) return [];
    texts.add(text);
    if (text.length > room) return {path: shown(path)};
    room -= text.length;
    return {path: shown(path), text};
  });
}
