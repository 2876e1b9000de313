// Commits the tree that has passed, and moves the branch to it. The commit is stored before the branch moves, so whoever comes
// after a kill can tell from the branch whether it has, and finish what was begun.
import type {Rebased} from '../../outcome/facts.js';
import type {Landed} from '../../outcome/outcome.js';
import {TRAILER} from '../../request/subject.js';
import {failureOf, type Git, shown} from '../git.js';
import {isPlain, wholePatch} from '../patch.js';
import type {PatchRecord} from '../records.js';
import {adoptRewrites, catchUp, idOf} from '../work.js';
import type {Context, Workspace} from '../workspace.js';
import {type Move, moveBranch, removeOwnLocks} from './fast-forward.js';
import type {Tip} from './merge-trees.js';
import type {Refusal} from './refusal.js';

export type Landing = Landed & {warnings: string[]};
export type LandResult = ({type: 'landed'} & Landing) | {type: 'not-landed'; why: 'moved' | 'rewritten'} | Refusal;

const MOVED = {type: 'not-landed', why: 'moved'} as const;

export async function land(workspace: Workspace, rebased: Rebased, message: string): Promise<LandResult> {
  const {branch, tip, tree, patch} = rebased;
  const {context, record} = workspace;
  const git = context.git.asUser().in(record.root);
  await catchUp(workspace);
  await adoptRewrites(workspace);
  if (idOf(wholePatch(workspace.steps).changes.filter(isPlain)) !== patch)
    return {type: 'not-landed', why: 'rewritten'};
  // Before the commit, since signing it may ask the user.
  const [now, signs] = await Promise.all([
    tipOf(branch, git),
    git.attempt(['config', '--type=bool', 'commit.gpgSign']),
  ]);
  if (now.commit !== tip) return MOVED;
  const signing = signs.stdout.includes('true') ? ['-S'] : [];
  const commit = await git
    .configured(['i18n.commitEncoding=UTF-8'])
    .text(['commit-tree', ...signing, '-p', tip, tree], Buffer.from(message));
  return workspace.locked(async () => {
    // Their holders are dead, or they would have the lock.
    for (const other of await context.records.unfinishedLandings(record.commonDir ?? ''))
      await finish(other, workspace);
    git.signal.throwIfAborted();
    await workspace.update({landingBranch: branch, landingCommit: commit});
    return moveAndRecord({branch, from: tip, to: commit}, record, workspace);
  });
}

/** Where the call's work has landed, if it has. A landing that a kill has cut off is finished first, if the branch is still where it was. */
export async function landingOf(workspace: Workspace): Promise<Landing | undefined> {
  const isUnfinished = (): boolean => workspace.record.landingCommit !== null && !workspace.record.isLanded;
  let warnings: string[] = [];
  if (isUnfinished()) {
    warnings = await workspace.locked(async () => (isUnfinished() ? finish(workspace.record, workspace) : []));
    await workspace.reload();
  }
  const {isLanded, landingBranch: branch, landingCommit: commit} = workspace.record;
  return isLanded && branch && commit ? {branch, commit, warnings} : undefined;
}

export async function tipOf(branch: string, git: Git): Promise<Tip> {
  const {code, stdout} = await git.attempt(['rev-list', '-1', '--format=%T', `refs/heads/${branch}`, '--']);
  const [, commit, tree] = stdout.toString().split(/\s+/);
  if (code !== 0 || !commit || !tree) throw new Error(`the branch ${branch} is gone`);
  return {branch, commit, tree};
}

/** The commit that the call has landed, or the one that an amendment or a rebase has made of it, if the branch has either. */
export async function commitOnBranch(
  id: string,
  commit: string,
  branch: string,
  git: Git,
): Promise<string | undefined> {
  if (await isOnBranch(commit, branch, git)) return commit;
  const search = [
    'log',
    '--ignore-missing',
    '--no-show-signature',
    '-z',
    '--format=%H%n%B',
    '--fixed-strings',
    `--grep=${TRAILER}`,
  ];
  const found = await git.records([...search, `refs/heads/${branch}`, `^${commit}`, '--']);
  return found.map(entry => shown(entry).split('\n')).find(lines => lines.includes(`${TRAILER} ${id}`))?.[0];
}

/** Throws if git cannot tell. A commit or a branch that is gone is a plain no. */
export async function isOnBranch(commit: string, branch: string, git: Git): Promise<boolean> {
  const finished = await git.attempt(['merge-base', '--is-ancestor', commit, `refs/heads/${branch}`]);
  if (finished.code > 1 && !/Not a valid (?:object|commit) name/.test(finished.stderr)) throw failureOf(finished);
  return finished.code === 0;
}

/** Gives warnings. `own` is a workspace of the same repository. A failure leaves the work unlanded, and its next landing says why. */
async function finish(record: PatchRecord, own: Workspace): Promise<string[]> {
  const {context} = own;
  const [branch, to] = [record.landingBranch ?? '', record.landingCommit ?? ''];
  const git = context.git.in(own.record.root);
  if (await isOnBranch(to, branch, git)) return store(true, record, context).then(() => []);
  const parent = await git.attempt(['rev-parse', '--verify', `${to}^`]);
  if (parent.code !== 0) return store(false, record, context).then(() => []);
  const move = {branch, from: parent.stdout.toString().trim(), to};
  await removeOwnLocks(move, record.commonDir ?? '', context.clock);
  const result = await moveAndRecord(move, record, own).catch(() => undefined);
  return result?.type === 'landed' ? result.warnings : [];
}

async function moveAndRecord(move: Move, record: PatchRecord, own: Workspace): Promise<LandResult> {
  const {context} = own;
  const git = context.git.asUser().in(own.record.root);
  const result = await moveBranch(move, record.commonDir ?? '', git, context.clock).catch(async error => {
    if (await isOnBranch(move.to, move.branch, git.uninterrupted())) return {type: 'moved' as const, warnings: []};
    await store(false, record, context);
    throw error;
  });
  await store(result.type === 'moved', record, context);
  if (result.type === 'moved') return {type: 'landed', branch: move.branch, commit: move.to, warnings: result.warnings};
  return result.type === 'stale' ? MOVED : result;
}

function store(isLanded: boolean, {seq}: PatchRecord, {records}: Context): Promise<void> {
  return records.update(seq, isLanded ? {isLanded: 1, isApplied: 1, stage: null} : {landingCommit: null});
}
