// The files in a folder whose content git or an agent runs, unasked, when it works there.
import {existsSync, lstatSync, readdirSync, readFileSync, statSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {errnoOf} from '../base/errors.js';
import {isGitDir, ownGitDir} from './added-folders.js';
import {foldersUpFrom, pathOf} from './folder.js';

export const AGENT_SETTINGS = [
  ...['.agents', '.claude', '.claude.json', '.mcp.json', '.codex', '.cursor', '.dsh', '.gemini', '.qwen'],
  ...['.opencode', 'opencode.json', 'opencode.jsonc', '.husky', '.githooks', '.worktreeinclude'],
];
/** In a git folder. */
const GIT_SETTINGS = ['hooks', 'config', 'config.worktree', 'commondir', 'modules'];
/** Git's own limit on includes within includes. */
const MAX_INCLUDES = 10;
/** The lines that git-crypt and Git LFS write. Those two run nothing of the repository's. */
const WELL_KNOWN =
  /^[ \t]*\w+ = (?:\\")?(?:\/usr(?:\/local)?\/bin\/|\/opt\/homebrew\/bin\/)?git-(?:crypt|lfs)(?:\\")?(?: [\w%=-]+)+$/gm;
/** A filter's section, with its name and its lines. An extension of Git LFS is run by the filter `lfs`. */
const FILTER =
  /\[(?:filter(?:\s+"((?:\\.|[^"\\])*)"|\.([\w.-]+))|lfs\s+"extension[^"]*")\]((?:(?!\n\s*\[\w)[\s\S])*)/gi;

/** Also those that are missing. */
export function settingsIn(folder: string): string[] {
  if (!isGitDir(folder)) return ['.git', ...AGENT_SETTINGS].map(name => join(folder, name));
  return [folder, ...entriesOf(join(folder, 'worktrees'))].flatMap(each => GIT_SETTINGS.map(name => join(each, name)));
}

/** The git folder that the worktrees of this folder's repository share, and the root of the one that holds it. */
export function repositoryOf(folder: string): {root: string; commonDir: string; gitDir: string} | undefined {
  const root = foldersUpFrom(folder).find(each => existsSync(join(each, '.git')));
  if (root === undefined) return undefined;
  const gitDir = ownGitDir(root) ?? join(root, '.git');
  return {root, gitDir, commonDir: existsSync(join(gitDir, 'commondir')) ? dirname(dirname(gitDir)) : gitDir};
}

export type GitSettings = {
  /** The config files of the repository, with those that they include. */
  files: string[];
  hookFolders: string[];
  filters: string[];
  namesProgram: boolean;
};

/**
 * What the repository's own config makes git run. It is read as text, since a start of git would slow every call. So it errs
 * towards more: a conditional include always counts.
 */
export function gitSettingsOf(folder: string): GitSettings {
  const {root = folder, gitDir, commonDir} = repositoryOf(folder) ?? {};
  const texts = new Map<string, string>();
  const valuesOf = (key: string, text: string): string[] =>
    [...text.matchAll(new RegExp(`(?:^|\\])\\s*${key}\\s*=[\\s"\\\\]*([^"#;\\r\\n]+)`, 'gim'))].map(([, value = '']) =>
      value.trim(),
    );
  const read = (file: string, depth: number): void => {
    if (texts.has(file) || depth > MAX_INCLUDES) return;
    texts.set(file, textOf(file));
    for (const path of valuesOf('path', texts.get(file) ?? '')) read(pathOf(path, dirname(file)), depth + 1);
  };
  if (gitDir && commonDir)
    for (const file of [join(commonDir, 'config'), join(gitDir, 'config.worktree')]) read(file, 0);
  const text = [...texts.values()].join('\n').replace(WELL_KNOWN, '');
  const filters = [...text.matchAll(FILTER)].flatMap(([, quoted, plain = 'lfs', body = '']) =>
    valuesOf('(?:clean|process)', `]${body}`).length > 0
      ? (quoted?.replace(/\\(.)/g, '$1') ?? plain.toLowerCase())
      : [],
  );
  const others = valuesOf('(?:fsmonitor|external|textconv|command|program)', text);
  return {
    files: [...texts.keys()],
    hookFolders: valuesOf('hooksPath', text).map(path => pathOf(path, root)),
    filters: [...new Set(filters)],
    namesProgram: filters.length > 0 || others.some(value => !/^(?:true|false)$/i.test(value)),
  };
}

/** The agents' sandboxes leave empty files and folders. What cannot be looked at counts as holding some. */
export function holdsData(path: string): boolean {
  try {
    const stats = lstatSync(path);
    if (!stats.isDirectory()) return stats.size > 0 || !stats.isFile();
    return (stats.mode & 0o500) !== 0o500 || entriesOf(path).some(holdsData);
  } catch (error) {
    return errnoOf(error) !== 'ENOENT';
  }
}

/** Their whole paths. None if it cannot be read. */
export function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder).map(name => join(folder, name));
  } catch {
    return [];
  }
}

function textOf(file: string): string {
  try {
    // A read of a named pipe might never end.
    return statSync(file).isFile() ? readFileSync(file, 'utf8') : '';
  } catch {
    return '';
  }
}

/** `path` starts at a repository's root, and has slashes. */
export function isAgentSetting(path: string): boolean {
  return AGENT_SETTINGS.some(name => `/${path.toLowerCase()}/`.includes(`/${name}/`));
}
