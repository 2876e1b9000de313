import {existsSync, lstatSync, readdirSync, realpathSync, statSync} from 'node:fs';
import {join} from 'node:path';
import {foldersUpFrom, isInside} from '../request/folder.js';

/** What these hold decides what an agent or an editor runs unasked. */
const SETTINGS = [
  ...['.claude', '.claude.json', '.mcp.json', '.codex', '.agents', '.gemini', '.qwen', '.opencode', '.dsh'],
  ...[
    'opencode.json',
    'opencode.jsonc',
    '.cursor',
    '.vscode',
    '.husky',
    '.worktreeinclude',
    'subagent-bridge/config.json',
  ],
];

/** Those of these paths that a model may not write: outside the folders, or an agent's settings, also where a link leads to them. */
export function offLimitsToModels(paths: string[], root: string, folders: readonly string[]): string[] {
  const places = new Set([root, ...folders].flatMap(foldersUpFrom));
  const linked = [...places].flatMap(place => SETTINGS.map(name => join(place, name))).flatMap(targetsOf);
  return paths.filter(path => {
    const file = join(root, path);
    const isSetting = SETTINGS.some(name => `/${path.toLowerCase()}/`.includes(`/${name}/`));
    return (
      isSetting || linked.some(target => isInside(target, file)) || !folders.some(folder => isInside(folder, file))
    );
  });
}

/** Where it leads if it is a link, and where the links that it holds do. */
function targetsOf(path: string): string[] {
  const inside = statSync(path, {throwIfNoEntry: false})?.isDirectory()
    ? readdirSync(path).map(name => join(path, name))
    : [];
  return [path, ...inside]
    .filter(each => existsSync(each) && lstatSync(each).isSymbolicLink())
    .map(each => realpathSync(each));
}
