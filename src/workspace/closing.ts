// The end of a call's work on its files, in its own host or in recovery. It can be repeated.

import {messageOf} from '../base/errors.js';
import type {Changes, FileChange, Landed} from '../outcome/outcome.js';
import {unrecorded} from '../outcome/verdicts.js';
import type {AgentWork} from './authorship.js';
import {editedSince} from './copy.js';
import {statOf} from './diff.js';
import {shown} from './git.js';
import {landingOf} from './landing/land.js';
import {doubtsOf, warningsOf} from './messages.js';
import {hasMoved, isRebased, ownPatch, roundPatch, sumOf, wholePatch} from './patch.js';
import {keptFilesOf, keptWarning, removeKeeping} from './removal.js';
import {type Context, KEEP_MS, Workspace} from './workspace.js';

/** A second snapshot that comes later than this after a host's end may well hold the user's own edits. */
const PROMPT_MS = 60_000;
const MOST_IGNORED_LISTED = 200;
const LATE = 'The second snapshot was taken long after the host was lost, so the changes may include later edits.';
const AFTERWARDS = 'The second snapshot was taken after the call had ended, so the changes may include later edits.';

/** What a call's outcome says of its files. `root` is that of the folder in which it worked. */
export type Closing = {
  changes?: Changes & {root: string; ofLastRound?: FileChange[]};
  landed?: Landed;
  warnings: string[];
};

export type Ending = {
  /** An agent has been given the prompt. */
  hasRun: boolean;
  /** For a lost host, which may not have told of that any more: the date at which it launched an agent. */
  launchedAt?: number;
  /** For a host that was lost at some time after this. */
  lastHeardAt?: number;
  work?: AgentWork;
  /** A session's agent lives on in the copy, so that stays even if it holds no work. */
  isInUse?: boolean;
  /** The round of a turn whose changes no snapshot has seen. */
  round?: number;
  /** Why the changes may not be the call's. */
  doubt?: string;
};

/** For a call that has given up on its second snapshot. Gives why that has failed again, if it has. */
export async function closeAfterwards(id: string, context: Context): Promise<string[]> {
  const workspace = (await context.records.of(id))?.hasSnapshot ? await Workspace.of(id, context) : undefined;
  return workspace ? (await close(workspace, {hasRun: true, doubt: AFTERWARDS})).warnings : [];
}

export async function close(workspace: Workspace, ending: Ending): Promise<Closing> {
  const {git, clock, storage} = workspace.context;
  const landed = await landingOf(workspace);
  // It stays marked, so that it is made again from the patch, and counts as work until then.
  const lastStage = workspace.record.stage === 'copy' ? 'copy' : null;
  if (lastStage) workspace.removeCopy();
  const failures = workspace.record.hasSnapshot ? await takeLastStep(workspace, ending) : [];
  if (!workspace.hasPatch && !(await mayHaveRun(workspace, ending))) {
    if (workspace.steps.length === 0) return workspace.remove().then(() => ({warnings: []}));
    await workspace.addStep({author: 'agent', changes: [], notes: {}, heads: workspace.steps[0]?.heads});
    await workspace.update({stage: lastStage});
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
  const holdsWork =
    workspace.record.copy !== null && !landed && (held.some(list => list.length > 0) || hasMoved(whole));
  const {stage, beganAt, hasSnapshot} = workspace.record;
  // A copy's later edits count from this time, and nobody has seen what became of it during the check.
  const seenAt = copy && stage === 'check' ? beganAt : clock.date();
  await workspace.update({snapshot: null, stage: lastStage, closedAt: hasSnapshot ? seenAt : closedAt});
  if (!holdsWork) await workspace.startExpiry();
  const kept =
    !holdsWork && copy && !ending.isInUse
      ? await removeKeeping(workspace, copy, [])
      : keptWarning(keptFilesOf(workspace), workspace);
  const hasContents = workspace.steps.some(({changes}) => changes.length > 0);
  storage.throwAway(hasContents ? workspace.contents.work : storage.folderOf(workspace.record.callId));
  const {steps, contents} = workspace;
  const {round = 0} = ending;
  // A rebase has put those from before it among the kept files.
  const ofAgent = isRebased(steps) ? sumOf(steps, 'earlier', 'agent') : own;
  const ignored = ofAgent.changes.filter(({isIgnored}) => isIgnored).map(({path}) => shown(path));
  const isLaterRound = round > (isRebased(steps) ? 0 : 1);
  const changes = {
    root: workspace.record.copy ?? workspace.record.root,
    files: await statOf(own.changes, git, contents),
    ...(isLaterRound && {ofLastRound: await statOf(roundPatch(steps, round).changes, git, contents)}),
    ...(ignored.length > 0 && {ignored: ignored.slice(0, MOST_IGNORED_LISTED)}),
    ...(holdsWork && copy && {worktree: copy}),
  };
  const warnings = [...warningsOf(steps, workspace.record.copy !== null), ...kept, ...(landed?.warnings ?? [])];
  return {changes, landed: landed && {branch: landed.branch, commit: landed.commit}, warnings};
}

/** The prompt goes out only once the first snapshot is taken or given up, but a kill may have lost the word of that. */
async function mayHaveRun(workspace: Workspace, {hasRun, launchedAt}: Ending): Promise<boolean> {
  if (hasRun || launchedAt === undefined) return hasRun;
  const {hasSnapshot, failure} = workspace.record;
  const copy = await workspace.ownCopy();
  if (hasSnapshot || failure !== null) return true;
  return copy !== undefined && (await editedSince(copy, launchedAt, workspace.context.git)).length > 0;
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
