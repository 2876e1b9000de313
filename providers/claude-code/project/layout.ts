import {realpath, stat} from 'node:fs/promises';
import {dirname, join, resolve} from 'node:path';
import {asString} from '../../../src/provider.js';
import {Sources} from '../../file-marks.js';
import type {Variables} from '../../home.js';
import {homeIn} from '../../home.js';
import {isInside, withSlashes} from '../../paths.js';
import type {Greeting} from '../frames.js';
import {readText} from './files.js';

/** The folders in which Claude Code looks for what concerns a working folder. */
export type Layout = {
  cwd: string;
  /** From the top down to `cwd`. */
  folders: string[];
  /** The root of the repository, or else `cwd`. */
  root: string;
  /** For a linked worktree, the root of the main one. Otherwise `root`. */
  mainRoot: string;
  home: string;
  /** The user's own `.claude`. Claude Code reads it at every level, so it is no part of a project. */
  configDir: string;
  /** Whoever reads a path of the project adds it here. */
  sources: Sources;
};

/** The agent knows best where the user's settings are, since a wrapper may have changed its environment. */
export function configDirIn({user_output_styles_dir: styles}: Greeting, env: Variables, cwd: string): string {
  return styles ? dirname(asString(styles)) : configDirOf(env, cwd);
}

export function configDirOf(env: Variables, cwd: string): string {
  return resolve(cwd, env.CLAUDE_CONFIG_DIR || join(homeIn(env), '.claude'));
}

export async function layoutOf(cwd: string, env: Variables, sources = new Sources()): Promise<Layout> {
  const folders = foldersDownTo(cwd);
  const [home, configDir, ...gits] = await Promise.all([
    real(homeIn(env)),
    real(configDirOf(env, cwd)),
    ...folders.map(folder => stat(sources.add(join(folder, '.git'))).catch(() => undefined)),
  ]);
  // A repository that holds the whole home, as one for dotfiles does, is no project.
  const index = folders.findLastIndex((folder, at) => gits[at] && !isInside(folder, home));
  const root = folders[index] ?? cwd;
  const mainRoot = gits[index]?.isFile() ? await mainRootOf(root) : root;
  return {cwd, folders, root, mainRoot, home, configDir, sources};
}

export async function isConfigDir(path: string, {configDir}: Layout): Promise<boolean> {
  return (await real(path)) === configDir;
}

/** Without the root of the file system, unless that is the folder itself. */
export function foldersDownTo(folder: string): string[] {
  const parent = dirname(folder);
  return dirname(parent) === parent ? [folder] : [...foldersDownTo(parent), folder];
}

/** The `.git` file of a worktree points into the main one's `.git/worktrees`. That of a submodule does not. */
async function mainRootOf(root: string): Promise<string> {
  const link = await readText(join(root, '.git')).catch(() => undefined);
  const gitDir = resolve(root, /^gitdir: (.+)/.exec(link ?? '')?.[1] ?? '.git');
  return real(/^(.+)\/\.git\/worktrees\/[^/]+$/.exec(withSlashes(gitDir))?.[1] ?? root);
}

function real(path: string): Promise<string> {
  return realpath(path).catch(() => path);
}
