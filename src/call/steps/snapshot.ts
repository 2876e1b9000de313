import type {StoredCalls} from '../../remote/stored-calls.js';
import type {Spec} from '../../request/spec.js';
import {formatDuration} from '../../settlement/duration.js';
import {messageOf} from '../../settlement/errors.js';
import {within} from '../../time/clock.js';
import {findGit} from '../../workspace/find-git.js';
import type {Scope, Step} from '../scope.js';

const MAX_MS = 30_000;
const MAY_HOLD_CHECK_EDITS = "What the check has left may be among the call's changes, since a snapshot failed";

/** Takes the first snapshot while the agent starts. The second is part of `settle`, so that recovery takes it too. */
export const snapshot =
  (calls: StoredCalls): Step =>
  async (scope, next) => {
    const {call} = scope;
    if (call.files === 'checked') call.snapshotTaken = reopen(scope, calls);
    else if (!call.snapshotTaken && findGit() !== undefined) call.snapshotTaken = begin(scope, calls);
    await next();
  };

async function begin(scope: Scope, {workspaces}: StoredCalls): Promise<void> {
  const {call, spec} = scope;
  call.files = 'open';
  // Other calls and `prune` go by the journal to tell whether a record is alive.
  call.recorder?.announce();
  const problem = await problemOf(workspaces.begin(spec.id, spec.setup.cwd, spec.worktree === true), scope);
  if (problem === undefined) return;
  const message = `The call has no patch and no undo, since the first snapshot failed: ${problem}. Mend that, or pass --no-changes.`;
  workspaces.giveUp(spec.id, message).catch(() => {});
  call.warn(message);
  // While there is still time to cancel.
  scope.note({type: 'notice', code: 'no-snapshot', message: 'The call will have no patch and no undo.'});
}

/** Before a check, so that what it leaves is no part of the changes. */
export async function takeEarly(scope: Scope, {workspaces}: StoredCalls): Promise<void> {
  const {call, spec} = scope;
  if (call.files === 'none') return;
  call.files = 'checked';
  const problem = await scope.until(problemOf(workspaces.endStage(spec.id, call.agentWork, 'check'), scope));
  if (problem === undefined) return;
  workspaces.interrupt(spec.id).catch(() => {});
  call.warn(`${MAY_HOLD_CHECK_EDITS}: ${problem}.`);
}

async function reopen(scope: Scope, {workspaces}: StoredCalls): Promise<void> {
  const {call, spec} = scope;
  const problem = await problemOf(workspaces.endStage(spec.id, call.agentWork), scope);
  if (scope.decided.isOpen) return;
  if (problem !== undefined) call.warn(`${MAY_HOLD_CHECK_EDITS}: ${problem}.`);
  call.files = 'open';
  await problemOf(workspaces.resumeAgent(spec.id), scope);
}

/** Why the work was not done in its time, if it was not. A failure after the call's end is nobody's concern. */
async function problemOf(work: Promise<unknown>, {call, spec}: Scope): Promise<string | undefined> {
  const ms = limitOf(spec);
  const done = work.then(
    () => ({problem: undefined}),
    error => ({problem: messageOf(error).replace(/\.$/, '')}),
  );
  const {problem} = (await within(call.system.clock, ms, call.settling.unless(done))) ?? {
    problem: `it took longer than ${formatDuration(ms)}`,
  };
  return call.settling.isOpen ? undefined : problem;
}

/** The wait is part of the agent's start, and must not end the call. */
function limitOf({startupMs, timeoutMs}: Spec): number {
  return Math.ceil(Math.min(MAX_MS, startupMs / 2, timeoutMs / 2));
}
