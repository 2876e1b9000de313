// Which paths are watched while a sandboxed program runs, since git or an agent would later run what they hold.

import {mkdir} from 'node:fs/promises';
import {join} from 'node:path';
import {CallFailure} from '../../base/errors.js';
import {type Guard, guardOf, identityOf, statesOf} from '../../registry/planted-paths.js';
import {isGitDir, isLinked} from '../../request/added-folders.js';
import {entriesOf, gitSettingsOf, repositoryOf, settingsIn} from '../../request/agent-settings.js';
import {configFolder, isInside, stateDirOf} from '../../request/folder.js';
import type {Scope} from '../scope.js';
import {realPathOf} from './bounds.js';

/** `more` are the agent's own settings. `home` holds the agents' own folders, which they make and write themselves. */
export type Guarded = {writable: string[]; home: string; more?: string[]};

/** Call it before the program starts. It looks again when the scope ends. */
export async function guardSettings(scope: Scope, guarded: Guarded): Promise<Guard> {
  const paths = statesOf(await guardedPaths(scope, guarded));
  if (Object.keys(paths).length > 0) scope.note({type: 'guarding', paths});
  const guard = guardOf(paths, scope.call.system.newToken);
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

function refuseDetour(gitDir: string): void {
  const file = join(gitDir, 'commondir');
  if (identityOf(file) === undefined) return;
  const message = `${file} makes git take hooks and settings from another folder. An agent may have left it in a call that was cut off. Remove it.`;
  throw new CallFailure('UNSUPPORTED', message, 'settings');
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
