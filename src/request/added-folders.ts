import {existsSync, readFileSync, realpathSync, statSync} from 'node:fs';
import {basename, dirname, join, resolve} from 'node:path';
import {errnoOf, invalid} from '../base/errors.js';
import {foldersUpFrom, isInside, pathOf} from './folder.js';

/** The real paths of `addDirs`. A linked worktree has two git folders, and to name either, or its `.git` file, gives both. */
export function checkAddedFolders(given: readonly string[], cwd: string): string[] {
  const folders = given.flatMap(folder => {
    try {
      const path = realpathSync.native(pathOf(folder));
      const gitDir = statSync(path).isDirectory() ? path : basename(path) === '.git' && linkedFrom(path);
      if (gitDir) return [gitDir, ...commonOf(gitDir)];
    } catch (error) {
      const problem = errnoOf(error) === 'ENOENT' ? 'does not exist' : `cannot be opened (${errnoOf(error)})`;
      throw invalid(`The added folder ${folder} ${problem}. Create it, or leave it out of --add-dir (\`addDirs\`).`);
    }
    throw invalid(`${folder} is not a folder. Pass the folder that holds it as --add-dir (\`addDirs\`).`);
  });
  const own = ownGitDir(cwd);
  const isOpened = own !== undefined && folders.some(folder => isGitDir(folder) && isInside(folder, own));
  return [...new Set(isOpened ? [...folders, own] : folders)].sort();
}

/** Also by what an agent cannot take away, or it could have a later call leave the folder's hooks open. */
export function isGitDir(folder: string): boolean {
  const has = (name: string): boolean => existsSync(join(folder, name));
  const hasSettings = has('hooks') && statSync(join(folder, 'config'), {throwIfNoEntry: false})?.isFile() === true;
  return basename(folder) === '.git' || has('commondir') || hasSettings || (has('HEAD') && has('objects'));
}

/** Whether it is that of a linked worktree, which shares the hooks and the config of another. */
export function isLinked(gitDir: string): boolean {
  return commonOf(gitDir).length > 0;
}

/** If the folder is in a linked worktree, that one's git folder. */
export function ownGitDir(cwd: string): string | undefined {
  const dotGit = foldersUpFrom(cwd)
    .map(folder => join(folder, '.git'))
    .find(existsSync);
  try {
    return dotGit && linkedFrom(dotGit);
  } catch {
    return undefined;
  }
}

function linkedFrom(file: string): string | undefined {
  const target = statSync(file).isFile() && /^gitdir: (.+)/.exec(readFileSync(file, 'utf8'))?.[1];
  const folder = target && realpathSync.native(resolve(dirname(file), target));
  return folder && isGitDir(folder) ? folder : undefined;
}

/** By its place, and not by its `commondir` file, which an agent may have written. */
function commonOf(gitDir: string): string[] {
  const common = dirname(dirname(gitDir));
  return basename(dirname(gitDir)) === 'worktrees' && isGitDir(gitDir) && isGitDir(common) ? [common] : [];
}
