// Finds the bridge's own sandbox, and holds a shell command that may run an agent's code in it.
import {bubblewrapOfCodex} from '../../../providers/codex/native.js';
import {CallFailure} from '../../base/errors.js';
import {homeIn} from '../../home.js';
import type {Platform} from '../../process/platform.js';
import {findProgram} from '../../process/program.js';
import type {Bounds, FoundSandbox, SandboxFinding} from '../../process/sandbox.js';
import {isCheckConfined} from '../../request/spec.js';
import type {Scope} from '../scope.js';
import {boundsOf} from './bounds.js';

const UNCONFINED_CHECK =
  'Or, to run it with your rights, pass --check-permissions full (`checkPermissions`), or put "check-permissions": "full" under "defaults" in the config file.';

/** No copy of its program is taken from the `writable` folders. */
export function findSandbox(platform: Platform, writable: string[], home = homeIn()): Promise<SandboxFinding> {
  const codex = findProgram('codex', process.env.PATH).path;
  return platform.findSandbox({home, writable, spares: codex ? [bubblewrapOfCodex(codex)] : []});
}

/** Those of `workspace-write` at least. Under `read-only`, a folder was added to be read. */
export function boundsOfCommand(scope: Scope): Bounds {
  const {permissions, addDirs = [], ...setup} = scope.spec.setup;
  const {shared, system} = scope.call;
  const opened = permissions === 'read-only' ? [] : addDirs;
  const bounds = boundsOf(
    {...setup, addDirs: opened, permissions: 'workspace-write'},
    shared.stateDir,
    system.platform.files,
  );
  return {...bounds, shown: [...bounds.shown, ...addDirs]};
}

/** None if the check's level is `full`, or there is a verdict. `what` names the command. Throws if there is none to be had. */
export async function sandboxOfCommand(scope: Scope, what: string): Promise<FoundSandbox | undefined> {
  const {cwd, addDirs = []} = scope.spec.setup;
  if (!isCheckConfined(scope.spec)) return undefined;
  const finding = await scope.until(findSandbox(scope.call.system.platform, [cwd, ...addDirs]));
  if (!finding || 'wrap' in finding) return finding;
  const message = `${what} may run the agent's code, and no sandbox starts here: ${finding.problem}. ${UNCONFINED_CHECK}`;
  throw new CallFailure('SANDBOX_UNAVAILABLE', message, 'check');
}
