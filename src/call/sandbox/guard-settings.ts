// What a sandbox cannot do. It cannot forbid a missing file without leaving an empty one in its place, so such a file is put
// aside afterwards. And it lets a folder be swapped with all that is locked in it, so that is at least found out.

import {lstatSync} from 'node:fs';
import {mkdir, rename} from 'node:fs/promises';
import {basename, join} from 'node:path';
import {type Budget, leftOf, shareOf, withinTicks} from '../../base/budget.js';
import {CallFailure, errnoOf} from '../../base/errors.js';
import {isGitDir, isLinked} from '../../request/added-folders.js';
import {entriesOf, gitSettingsOf, holdsData, repositoryOf, settingsIn} from '../../request/agent-settings.js';
import {configFolder, isInside, stateDirOf} from '../../request/folder.js';
import type {Scope} from '../scope.js';
import {realPathOf} from './bounds.js';

/** Also when the ladder has used up the budget. It is part of the 250 ms by which a call may be late. */
const LEAST_MS = 50;
const REVIEW = "Review the agent's work before you run git or any of it.";

/** `more` are the agent's own settings. `home` holds the agents' own folders, which they make and write themselves. */
export type Guarded = {writable: string[]; home: string; more?: string[]};

/** Deals with what has changed since it was made. It can be used again. */
export type Guard = (budget: Budget, warn: (message: string) => void) => Promise<unknown> | undefined;

/** Call it before the program starts. It looks again when the scope ends. */
export async function guardSettings(scope: Scope, guarded: Guarded): Promise<Guard> {
  const guard = guardOf(await guardedPaths(scope, guarded), scope.call.system.newToken);
  scope.defer(budget => guard(budget, message => scope.call.warn(message)));
  return guard;
}

async function guardedPaths(scope: Scope, {writable, home, more = []}: Guarded): Promise<string[]> {
  const {cwd} = scope.spec.setup;
  const commonDir = writable.length > 0 ? repositoryOf(cwd)?.commonDir : undefined;
  const gitDirs = [...new Set([...writable, commonDir ?? []].flat())].filter(isGitDir);
  for (const gitDir of gitDirs.filter(folder => !isLinked(folder))) {
    refuseDetour(gitDir);
    // So that there is one to lock.
    if (writable.includes(gitDir)) await scope.until(mkdir(join(gitDir, 'hooks')).catch(() => {}));
  }
  const hookFolders = commonDir ? gitSettingsOf(cwd).hookFolders : [];
  return [
    ...writable.filter(folder => folder !== home && !gitDirs.includes(folder)).flatMap(settingsIn),
    ...gitDirs.flatMap(folder => ['commondir', 'hooks'].map(name => join(folder, name))),
    // The user's own git makes these too, so they are watched only where a grant has opened them.
    ...gitDirs
      .filter(folder => writable.includes(folder))
      .flatMap(folder => [join(folder, 'config.worktree'), ...entriesOf(join(folder, 'worktrees'))]),
    ...hookFolders.filter(path => writable.some(folder => isInside(folder, path))),
    ...more,
  ];
}

function guardOf(paths: string[], newToken: () => string): Guard {
  const before = new Map(paths.map(path => [path, identityOf(path)]));
  return (budget, warn) => {
    const changed = [...before].filter(([path, was]) => (identityOf(path) ?? was) !== was && holdsData(path));
    if (changed.length === 0) return undefined;
    const handled = changed.map(async ([path, was]) =>
      warn(was === undefined || was.startsWith('link') ? await putAside(path, newToken()) : warningOfSwap(path)),
    );
    const ms = Math.min(Math.max(leftOf(budget), LEAST_MS), shareOf(budget, 'beforeKill'));
    return withinTicks({...budget, from: budget.clock.now(), ms}, Promise.all(handled));
  };
}

function refuseDetour(gitDir: string): void {
  const file = join(gitDir, 'commondir');
  if (identityOf(file) === undefined) return;
  const message = `${file} makes git take hooks and settings from another folder. An agent may have left it in a call that was cut off. Remove it.`;
  throw new CallFailure('UNSUPPORTED', message, 'settings');
}

/** A file is not told from its successor, since editors and git replace a file whenever they change it. */
function identityOf(path: string): string | undefined {
  try {
    const stats = lstatSync(path, {bigint: true, throwIfNoEntry: false});
    if (stats?.isSymbolicLink()) return `link ${stats.ctimeNs}`;
    return stats && (stats.isDirectory() ? `folder ${stats.ino}` : 'file');
  } catch (error) {
    return errnoOf(error) === 'ENOTDIR' ? undefined : errnoOf(error);
  }
}

/** Gives the warning of that. */
async function putAside(path: string, token: string): Promise<string> {
  const aside = `${path}.refused-${token}`;
  const fate = await rename(path, aside).then(
    () => `It is now ${basename(aside)}.`,
    error => `It could not be renamed (${errnoOf(error)}), so remove it yourself.`,
  );
  return `${path} appeared during the call, and git or an agent would run what it holds. ${fate} ${REVIEW} To let the task write it, pass --permissions full.`;
}

function warningOfSwap(path: string): string {
  return `${path} was replaced during the call, and git or an agent runs what it holds. ${REVIEW}`;
}

export function warnOfWideFolders({call, spec}: Scope, home: string): void {
  const stateDir = call.shared.stateDir ?? stateDirOf(undefined);
  for (const folder of spec.setup.permissions === 'workspace-write' ? (spec.setup.addDirs ?? []) : []) {
    const held = [home, stateDir, configFolder()].map(realPathOf).find(each => isInside(folder, each));
    if (held === undefined) continue;
    call.warn(
      `The added folder ${folder} opens ${held}, whose files decide what runs later. That amounts to --permissions full, so add a narrower one.`,
    );
  }
}
