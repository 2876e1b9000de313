import {mkdir, stat} from 'node:fs/promises';
import {shareOf, withinTicks} from '../../base/budget.js';
import {within} from '../../base/clock.js';
import {BridgeError, CallFailure, messageOf} from '../../base/errors.js';
import type {StoredCalls} from '../../registry/stored-calls.js';
import type {Spec} from '../../request/spec.js';
import type {Preparation} from '../../store/entry.js';
import {confirmRoom} from '../admit.js';
import {askHost} from '../authorize.js';
import {sandboxOfCommand} from '../sandbox/confinement.js';
import {inScope, type Scope} from '../scope.js';
import {startShellCommand} from './shell-command.js';
import type {Stage} from './stage.js';

const POLL_MS = 100;
const FINISH_MS = 150;

/** Sees to it that the folder is ready. The journal says whether it is: that it exists proves nothing. */
export const prepare: Stage = {
  isWanted: spec => spec.prepare !== undefined,

  async run(scope) {
    const {prepare: command = ''} = scope.spec;
    const {stored, conversation, copy} = scope.call;
    // The landing is about to clear the copy and prepare it again. A new one may first need what only your rights can fetch.
    if (conversation.value?.takenUp?.past.isLanding && !copy.value?.isNew && !isLanding(scope)) return;
    if (await claimFolder(scope, command, stored).catch(explain)) await runCommand(scope, command, stored);
  },
};

function isLanding({log}: Scope): boolean {
  return log.history.stage.standing === 'landing';
}

/** Waits while another call prepares the folder. Gives whether this one is to run the command. */
async function claimFolder(scope: Scope, command: string, calls: StoredCalls): Promise<boolean> {
  const {spec, decided} = scope;
  const {cwd} = spec.setup;
  const store = calls.waiting({until: decided});
  let hasWaited = false;
  let isAuthorized = false;
  while (!decided.isOpen) {
    const seen = await store.preparations(cwd);
    const busy = seen.find(({state}) => state === 'preparing');
    if (busy) {
      if (!hasWaited) scope.note({type: 'queued', waitsFor: `the call ${busy.callId} to prepare the folder`});
      [hasWaited, isAuthorized] = [true, false];
      // This settles that call if its host has died.
      await scope.until(calls.get(busy.callId));
      await scope.sleep(POLL_MS);
      continue;
    }
    if (hasWaited) await confirmRoom(scope);
    const folder = await scope.until(identityOf(cwd));
    if (folder === undefined || !isDue(spec, folder, seen)) break;
    if (!isAuthorized) await askHost(scope, 'prepare');
    isAuthorized = true;
    if (decided.isOpen) break;
    const made = await scope.until(mkdir(cwd, {recursive: true}).then(() => identityOf(cwd)));
    if (made === undefined) break;
    if (await store.beginPrepare(cwd, {command, callId: spec.id, folder: made}, seen)) return true;
    // A call that has been taken over is refused too, and learns that here.
    await scope.call.recorded();
  }
  return false;
}

function isDue({prepare: command, reprepare, setup: {cwd}}: Spec, folder: string, seen: Preparation[]): boolean {
  const last = seen.find(each => each.command === command && each.folder === folder && folder !== '');
  if (last?.state === 'ready') return false;
  if (!last || last.state === 'failed' || last.callId === reprepare) return true;
  const message = `The call ${last.callId} was interrupted while it prepared ${cwd}, which may be half made. Check the folder, then pass --reprepare ${last.callId} (\`reprepare\`).`;
  throw new CallFailure('PREPARE_FAILED', message, 'interrupted');
}

function explain(error: unknown): never {
  if (error instanceof CallFailure) throw error;
  const code = error instanceof BridgeError ? 'JOURNAL_UNAVAILABLE' : 'PREPARE_FAILED';
  throw new CallFailure(code, `The prepare command was not run. ${messageOf(error)}`);
}

async function runCommand(scope: Scope, command: string, calls: StoredCalls): Promise<void> {
  const {log, spec} = scope;
  let state: Preparation['state'] = 'failed';
  // A scope of its own, so that the command's range is empty before the folder counts as ready.
  await inScope(scope.call, spec, async own => {
    // It is the user's own command, so it is confined only where it meets the files of an agent.
    const {conversation, copy} = scope.call;
    const meetsAgent = isLanding(scope) || (conversation.value?.hasHadAgent && !copy.value?.isNew);
    const sandbox = meetsAgent ? await sandboxOfCommand(own, 'In a conversation, the prepare command') : undefined;
    if (own.decided.isOpen) return;
    own.note({type: 'command', stage: 'prepare', command});
    // To make a folder ready is to download things.
    const child = await startShellCommand(own, command, {sandbox, needsNetwork: true});
    if (!child) return;
    await own.until(child.exit.opened);
    if (!child.exit.isOpen) state = 'interrupted';
    else if (log.history.stage.process.exit?.code === 0) state = 'ready';
  });

  // That state is stored with the outcome, so that whoever waits for the folder learns of the range at the same moment.
  if (log.history.ranges.open.length > 0) {
    const message = 'The prepare command left processes that could not be ended, so the agent was not started.';
    throw new CallFailure('PREPARE_FAILED', message, 'unconfirmed');
  }
  if (state === 'failed' && !scope.decided.isOpen) {
    const place = spec.worktree
      ? `the worktree${isLanding(scope) ? ', on the tree that was to land' : spec.continuation ? '' : ', which is removed'}`
      : `${spec.setup.cwd}. Its files are left as they are, and the next call tries again`;
    const message = `The prepare command failed in ${place}.`;
    log.fail(new CallFailure('PREPARE_FAILED', message, 'exit'));
  }
  try {
    // The folder again, since the command may have replaced it.
    const folder = await within(calls.system.clock, shareOf(log.budget, 'rung'), identityOf(spec.setup.cwd));
    if (folder === undefined) throw new Error('Its disk does not answer.');
    const wait = scope.decided.isOpen ? {lockMs: FINISH_MS, isBounded: true} : {until: scope.decided};
    const ending = calls.waiting(wait).endPrepare({state, callId: spec.id, folder});
    await (scope.decided.isOpen ? withinTicks(log.budget, ending) : ending);
  } catch (error) {
    scope.note({type: 'caveat', message: `The folder will count as interrupted. ${messageOf(error)}`});
  }
}

/** Tells this folder from a later one at the same path, which may well be given the same inode. */
async function identityOf(path: string): Promise<string> {
  const stats = await stat(path, {bigint: true}).catch(() => undefined);
  return stats ? `${stats.ino}:${stats.birthtimeNs}` : '';
}
