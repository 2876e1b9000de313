// The end of a call's work on its files, in its own host or in recovery. It can be repeated.

import {messageOf} from '../base/errors.js';
import type {Changes} from '../outcome/outcome.js';
import {unrecorded} from '../outcome/verdicts.js';
import type {AgentWork} from './authorship.js';
import {statOf} from './diff.js';
import {shown} from './git.js';
import {doubtsOf, warningsOf} from './messages.js';
import {hasMoved, ownPatch, wholePatch} from './patch.js';
import {removeKeeping} from './removal.js';
import {type Context, KEEP_MS, Workspace} from './workspace.js';

/** A second snapshot that comes later than this after a host's end may well hold the user's own edits. */
const PROMPT_MS = 60_000;
const MOST_IGNORED_LISTED = 200;
const LATE = 'The second snapshot was taken long after the host was lost, so the changes may include later edits.';
const AFTERWARDS = 'The second snapshot was taken after the call had ended, so the changes may include later edits.';

/** What a call's outcome says of its files. `root` is that of the folder in which it worked. */
export type Closing = {changes?: Changes & {root: string}; warnings: string[]};

/**
 * `doubt` says why the changes may not be the call's. Without `hasRun`, no agent can have done any work.
 * `lastHeardAt` is for a host that was lost at some time after that.
 */
export type Ending = {hasRun: boolean; work?: AgentWork; doubt?: string; lastHeardAt?: number};

/** For a call that has given up on its second snapshot. Gives why that has failed again, if it has. */
export async function closeAfterwards(id: string, context: Context): Promise<string[]> {
  const workspace = (await context.records.of(id))?.hasSnapshot ? await Workspace.of(id, context) : undefined;
  return workspace ? (await close(workspace, {hasRun: true, doubt: AFTERWARDS})).warnings : [];
}

export async function close(workspace: Workspace, ending: Ending): Promise<Closing> {
  const {git, clock, storage} = workspace.context;
  if (workspace.record.stage === 'copy') workspace.removeCopy();
  const failures = workspace.record.hasSnapshot ? await takeLastStep(workspace, ending) : [];
  if (!workspace.hasPatch && !ending.hasRun) {
    if (workspace.steps.length === 0) return workspace.remove().then(() => ({warnings: []}));
    await workspace.addStep({author: 'agent', changes: [], notes: {}, heads: workspace.steps[0]?.heads});
    await workspace.update({stage: null});
  }
  const copy = await workspace.ownCopy();
  const closedAt = workspace.record.closedAt ?? clock.date();
  if (!workspace.hasPatch) {
    await workspace.update({closedAt, expiresAt: copy ? null : closedAt + KEEP_MS});
    const left = copy ? [`The call's work is in ${copy}. Take it from there, and then discard the worktree.`] : [];
    return {warnings: [...failures, ...left]};
  }

  const [own, whole] = [ownPatch(workspace.steps), wholePatch(workspace.steps)];
  const held = [whole.changes, doubtsOf(whole), whole.notes.beyondPatch ?? [], whole.notes.unlistedIgnored ?? []];
  const holdsWork = workspace.record.copy !== null && (held.some(list => list.length > 0) || hasMoved(whole));
  const {stage, beganAt, hasSnapshot} = workspace.record;
  // A copy's later edits count from this time, and nobody has seen what became of it during the check.
  const seenAt = copy && stage === 'check' ? beganAt : clock.date();
  await workspace.update({snapshot: null, stage: null, closedAt: hasSnapshot ? seenAt : closedAt});
  if (!holdsWork) await workspace.startExpiry();
  const kept = !holdsWork && copy ? await removeKeeping(workspace, copy, []) : [];
  const hasContents = workspace.steps.some(({changes}) => changes.length > 0);
  storage.throwAway(hasContents ? workspace.contents.work : storage.folderOf(workspace.record.callId));
  const ignored = own.changes.filter(({isIgnored}) => isIgnored).map(({path}) => shown(path));
  const changes = {
    root: workspace.record.copy ?? workspace.record.root,
    files: await statOf(own.changes, git, workspace.contents),
    ...(ignored.length > 0 && {ignored: ignored.slice(0, MOST_IGNORED_LISTED)}),
    ...(holdsWork && copy && {worktree: copy}),
  };
  return {changes, warnings: [...warningsOf(workspace.steps, workspace.record.copy !== null), ...kept]};
}

/** Gives why it failed, if the patch needs it. */
async function takeLastStep(workspace: Workspace, {work, lastHeardAt, ...ending}: Ending): Promise<string[]> {
  const {stage, lostAt, copy} = workspace.record;
  const isLate = lastHeardAt !== undefined && workspace.context.clock.date() - (lostAt ?? lastHeardAt) > PROMPT_MS;
  const doubt = isLate ? LATE : ending.doubt;
  // The agent's work was seen before the check, and the patch is right without this step. A copy is seen before it may go.
  if (stage === null || (stage === 'check' && doubt && !copy)) return [];
  try {
    const step = await workspace.look(work?.unheardSince && lostAt ? {...work, unheardSince: lostAt} : work);
    await workspace.addStep(doubt ? {...step, notes: {...step.notes, doubts: [doubt]}} : step);
    await workspace.update({stage: null});
    return [];
  } catch (error) {
    // Another process that settles the call may have finished first, and cleared up.
    await workspace.reload();
    return workspace.hasPatch ? [] : [unrecorded(messageOf(error))];
  }
}
