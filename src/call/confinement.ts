// Holds a shell command that may run an agent's code to the level of the call's check.

import {existsSync, realpathSync} from 'node:fs';
import {delimiter, join} from 'node:path';
import {bubblewrapOfCodex} from '../../providers/codex/native.js';
import type {Setup} from '../contract.js';
import type {Platform} from '../process/platform.js';
import {findProgram} from '../process/program.js';
import type {Bounds, Sandbox, SandboxFinding} from '../process/sandbox.js';
import {ownGitDir} from '../request/added-folders.js';
import {foldersUpFrom, isInside} from '../request/folder.js';
import {homeIn} from '../request/home.js';
import {isCheckConfined} from '../request/spec.js';
import {CallFailure} from '../settlement/errors.js';
import {lockedPathsOf, settingsIn, socketsOf, stateDirsOf} from './off-limits.js';
import type {Scope} from './scope.js';

const UNCONFINED =
  'Or, to run it with your rights, pass --check-permissions full (`checkPermissions`), or put "check-permissions": "full" under "defaults" in the config file.';

/** Those of `workspace-write`, with the call's grants. */
export function boundsOf(setup: Setup, command: string, stateDir: string | undefined, {files}: Platform): Bounds {
  const {cwd, origin, addDirs = [], permissions, network = false} = setup;
  // Under `read-only`, a folder was added to be read. And the agent may have put a link in the place of one.
  const writable = [cwd, ...(permissions === 'read-only' ? [] : addDirs)].filter(
    path => existsSync(path) && realpathSync.native(path) === path,
  );
  const settings = [...writable.flatMap(settingsIn).filter(path => !writable.includes(path)), ...lockedPathsOf(setup)];
  const locked = settings
    .filter(existsSync)
    .map(path => realpathSync.native(path))
    .filter(path => writable.some(folder => isInside(folder, path)));
  const stateDirs = stateDirsOf(stateDir).filter(path => path !== cwd);
  // A call in a subfolder reads the rest of its copy, which lies in the state directory.
  const restOfCopy = foldersUpFrom(cwd).filter(
    folder =>
      origin &&
      !writable.includes(folder) &&
      existsSync(join(folder, '.git')) &&
      stateDirs.some(each => each !== folder && isInside(each, folder)),
  );
  return {
    writable,
    locked: [...new Set([...locked, ...restOfCopy])],
    hidden: [...stateDirs, ...socketsOf(stateDir, files)],
    needed: [
      ...[cwd, origin, ownGitDir(cwd), ...addDirs].flatMap(path => path ?? []),
      ...(process.env.PATH ?? '').split(delimiter),
      ...(command.match(/(?<![\w.~-])\/[\w@+./-]+/g) ?? []).filter(path => !path.startsWith('/run/')),
    ],
    home: homeIn(),
    network,
  };
}

export function findSandbox(bounds: Bounds, platform: Platform): Promise<SandboxFinding> {
  const codex = findProgram('codex', process.env.PATH).path;
  return platform.findSandbox(bounds, codex ? [bubblewrapOfCodex(codex)] : []);
}

/** None if the check's level is `full`, or there is a verdict. `what` names the command. Throws if there is none to be had. */
export async function sandboxFor(scope: Scope, what: string): Promise<Sandbox | undefined> {
  const {call, spec} = scope;
  const {platform} = call.system;
  if (!isCheckConfined(spec)) return undefined;
  const bounds = boundsOf(spec.setup, '', call.shared.hosted?.stored.folder, platform);
  const finding = await scope.until(findSandbox(bounds, platform));
  if (!finding || 'sandbox' in finding) return finding?.sandbox;
  const message = `${what} may run the agent's code, and no sandbox starts here: ${finding.problem}. ${UNCONFINED}`;
  throw new CallFailure('SANDBOX_UNAVAILABLE', message, 'check');
}
