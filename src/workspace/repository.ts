import {resolve} from 'node:path';
import {isInside} from '../request/folder.js';
import type {Git} from './git.js';

/** There is no `commit` before the first, and no `branch` when it is detached. */
export type Head = {commit?: string; branch?: string};

export type Repository = {root: string; gitDir: string; commonDir: string; objectFormat: string; head: Head};

/** The repository that holds this real path. */
export async function repositoryAt(git: Git, folder: string): Promise<Repository> {
  const places = ['--show-toplevel', '--absolute-git-dir', '--git-common-dir', '--show-object-format'];
  const {stdout, stderr} = await git
    .in(folder)
    .attempt(['rev-parse', ...places, 'HEAD', '--symbolic-full-name', 'HEAD', '--']);
  const [root, gitDir, commonDir, objectFormat, commit, branch] = stdout.toString().split('\n');
  if (!root || !gitDir || !commonDir || !objectFormat?.startsWith('sha'))
    throw new Error(`git said: ${stderr.replace(/\s+/g, ' ').trim() || 'nothing that names a repository'}`);
  if (!isInside(root, folder)) throw new Error(`its core.worktree is ${root}`);
  const head = /^[\da-f]+$/.test(commit ?? '') ? {commit, ...(branch?.startsWith('refs/') && {branch})} : {};
  // Git writes slashes on Windows too.
  return {root: resolve(root), gitDir: resolve(gitDir), commonDir: resolve(folder, commonDir), objectFormat, head};
}

/** Those of git's settings under `core.` that decide how it sees files, by their names in lower case. */
export async function coreSettingsAt(git: Git, folder: string): Promise<Map<string, string>> {
  const names = 'autocrlf|filemode|symlinks|ignorecase|precomposeunicode|excludesfile|attributesfile|sparsecheckout';
  const {stdout} = await git.in(folder).attempt(['config', '-z', '--get-regexp', `^core\\.(${names})$`]);
  const entries = stdout.toString().matchAll(/core\.(\w+)(?:\n([^\0]*))?\0/g);
  return new Map([...entries].map(([, name = '', value = 'true']) => [name, value]));
}

export function isOn(value: string | undefined, usual = false): boolean {
  return value === undefined ? usual : !/^(?:false|no|off|0|)$/i.test(value);
}

export function describeHead({commit, branch}: Head): string {
  return [branch?.replace('refs/heads/', ''), commit?.slice(0, 10) ?? 'no commit'].filter(Boolean).join(' at ');
}
