import {lstat, mkdir} from 'node:fs/promises';
import {basename, join} from 'node:path';
import {isGitDir, isLinked} from '../../request/added-folders.js';
import {configFolder, futureFolder, isInside, stateDirOf} from '../../request/folder.js';
import {homeIn} from '../../request/home.js';
import {CallFailure, errnoOf} from '../../settlement/errors.js';
import {shareOf, withinTicks} from '../../time/budget.js';
import {lockedPathsOf} from '../off-limits.js';
import {putAside, REVIEW} from '../put-aside.js';
import type {Scope, Step} from '../scope.js';

/** In a git folder, each makes git take hooks or settings from elsewhere. */
const DETOURS = ['commondir', 'config.worktree'];

/**
 * What a sandbox cannot do for added folders. A file that leads git elsewhere is put aside afterwards.
 * And a sandbox lets a folder be swapped with all that is read-only in it, so that is at least found out.
 */
export const guardFolders: Step = async (scope, next) => {
  const {call, spec} = scope;
  const gitDirs = (spec.setup.addDirs ?? []).filter(isGitDir);
  const mainDirs = gitDirs.filter(folder => !isLinked(folder));
  warnOfWideFolders(scope);
  // So that there is one to keep read-only.
  await scope.until(Promise.allSettled(mainDirs.map(folder => mkdir(join(folder, 'hooks')))));
  const detours = gitDirs.flatMap(folder => DETOURS.map(name => join(folder, name)));
  // The user's own git replaces a config file whenever it changes it.
  const locked = lockedPathsOf(spec.setup);
  const paths = [
    ...locked.filter(path => !basename(path).startsWith('config')),
    ...detours.filter(path => !locked.includes(path)),
  ];
  const before = await scope.until(Promise.all(paths.map(identityOf)));
  if (!before) return;
  const leftOver = mainDirs.map(folder => join(folder, 'commondir')).find(file => before[paths.indexOf(file)]);
  if (leftOver) {
    const message = `${leftOver} makes git take hooks and settings from another folder. An agent may have left it in a call that was cut off. Remove it.`;
    throw new CallFailure('UNSUPPORTED', message, 'settings');
  }

  const check = async (path: string, index: number): Promise<void> => {
    const now = await identityOf(path);
    if (now === undefined || now === before[index]) return;
    if (before[index]) return call.warn(`${path} was replaced during the call, and git runs what it holds. ${REVIEW}`);
    await putAside(call, path, 'lead git to other hooks or settings');
  };
  scope.defer(budget => {
    const share = {...budget, from: budget.clock.now(), ms: shareOf(budget, 'beforeKill')};
    return withinTicks(share, Promise.all(paths.map(check)));
  });
  await next();
};

/** What cannot be looked at counts as changed. */
function identityOf(path: string): Promise<string | undefined> {
  return lstat(path, {bigint: true}).then(
    // Claude Code's sandbox leaves an empty one.
    stats => (stats.isFile() && stats.size === 0n && path.endsWith('.worktree') ? undefined : String(stats.ino)),
    error => (errnoOf(error) === 'ENOENT' ? undefined : String(errnoOf(error))),
  );
}

function warnOfWideFolders({call, spec}: Scope): void {
  const stateDir = call.shared.hosted?.stored.folder ?? stateDirOf(undefined);
  const delicate = [homeIn(), stateDir, configFolder()].map(futureFolder);
  for (const folder of spec.setup.addDirs ?? []) {
    const held = delicate.find(each => isInside(folder, each));
    if (held === undefined) continue;
    call.warn(
      `The added folder ${folder} opens ${held}, whose files decide what runs later. That amounts to --permissions full, so add a narrower one.`,
    );
  }
}
