// Moves a branch by one commit, if it is still where it was, and with it the files of a checkout that has it.
//
// Git holds the branch's lock while the files and the index follow. Were the branch moved first, a commit of the user's in that
// moment would take the work out again. Were it moved last and not locked, that commit would take the work in.

import {existsSync, readFileSync, rmSync} from 'node:fs';
import {join} from 'node:path';
import {type Clock, sleep} from '../../base/clock.js';
import {PassingFailure} from '../../base/errors.js';
import {entriesOf} from '../../request/agent-settings.js';
import {whileLocked} from '../../store/retry.js';
import {type Difference, exists, failureOf, type Git, shown} from '../git.js';
import {named} from '../messages.js';
import {repositoryAt} from '../repository.js';
import {hasRoom} from '../restore.js';
import {MODES, Tree} from '../tree.js';
import {restoreLostEntries} from './lost-entries.js';
import {type Refusal, refusal} from './refusal.js';

/** For a git command of the user's to finish. */
const LOCK_MS = 30_000;
/** For a git whose bridge was killed to see that, and give up its locks. */
const LEAVING_MS = 1000;
const IS_LOCKED = /Unable to create '.*\.lock'|cannot lock references/;
const IS_STALE = /but expected|unable to resolve reference/;
/** Each names a branch that git will move, or go back to, when the user has finished. */
const NAMES_BRANCH = ['rebase-merge/head-name', 'rebase-apply/head-name', 'BISECT_START'];
const UNDER_WAY = ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD', 'rebase-apply'];

export type Move = {branch: string; from: string; to: string};
/** `stale`: the branch is no longer at `from`. */
type Result = {type: 'moved'; warnings: string[]} | {type: 'stale'} | Refusal;

export async function moveBranch(move: Move, commonDir: string, git: Git, clock: Clock): Promise<Result> {
  const end = clock.now() + LOCK_MS;
  const mayWait = (): boolean => clock.now() < end && !git.signal.aborted;
  return whileLocked(() => tryToMove(move, commonDir, git.uninterrupted(), clock), clock, mayWait).catch(error => {
    if (!(error instanceof PassingFailure)) throw error;
    return refusal('dirty', `Another git holds a lock, or has left it: ${error.message}`);
  });
}

/** A git that was killed outright leaves them. One that names this very commit can be nobody else's. */
export async function removeOwnLocks({branch, to}: Move, commonDir: string, clock: Clock): Promise<void> {
  const lock = join(commonDir, 'refs/heads', `${branch}.lock`);
  if (textOf(lock) === to) await sleep(clock, LEAVING_MS);
  if (textOf(lock) !== to) return;
  for (const gitDir of gitDirsOf(commonDir))
    if (textOf(join(gitDir, 'HEAD')) === `ref: refs/heads/${branch}`) rmSync(join(gitDir, 'HEAD.lock'), {force: true});
  rmSync(lock);
}

async function tryToMove(move: Move, commonDir: string, git: Git, clock: Clock): Promise<Result> {
  const {branch, from, to} = move;
  const ref = `refs/heads/${branch}`;
  const isRewriting = gitDirsOf(commonDir).some(gitDir =>
    NAMES_BRANCH.some(name => [ref, branch].includes(textOf(join(gitDir, name)))),
  );
  if (isRewriting) return refusal('dirty', `A rebase or a bisection of ${branch} is under way. Finish that first.`);
  const [folder, ...others] = await checkoutsOf(ref, git);
  if (others.length > 0) return refusal('dirty', `${branch} is checked out in several folders. Leave it in one.`);
  // From there, git locks that checkout's HEAD too, so the user cannot switch it meanwhile.
  const there = folder === undefined ? git : git.in(folder);
  let refused: Refusal | undefined;
  const answer = async (): Promise<string> => {
    refused = folder === undefined ? undefined : await moveFiles(move, folder, there);
    return refused ? 'abort\n' : 'commit\n';
  };
  const finished = await there.attempt(['update-ref', '-m', 'subagent-bridge land', '--stdin'], {
    input: Buffer.from(`start\nupdate ${ref} ${to} ${from}\nprepare\n`),
    dialogue: {prompt: 'prepare: ok\n', answer},
  });
  if (finished.code !== 0 && IS_STALE.test(finished.stderr)) return {type: 'stale'};
  if (finished.code !== 0) throw asFailure(failureOf(finished));
  if (refused) return refused;
  return {
    type: 'moved',
    warnings: folder === undefined ? [] : await restoreLostEntries(from, to, folder, there, clock),
  };
}

async function checkoutsOf(ref: string, git: Git): Promise<string[]> {
  const entries = shown(await git.text(['worktree', 'list', '--porcelain'])).split('\n\n');
  return entries.flatMap(entry => {
    const [, folder, branch] = /^worktree ([\s\S]*)\nHEAD \w+\nbranch (.*)/.exec(entry) ?? [];
    return branch === ref && folder && existsSync(folder) ? folder : [];
  });
}

/** As a fast-forward does. Gives why not, and has then changed no file. */
async function moveFiles({branch, from, to}: Move, place: string, git: Git): Promise<Refusal | undefined> {
  const {root, gitDir, head} = await repositoryAt(git, place);
  if (head.branch !== `refs/heads/${branch}`) throw new PassingFailure(`${root} has just left ${branch}.`);
  if (UNDER_WAY.some(name => existsSync(join(gitDir, name))))
    return refusal('dirty', `A merge or a cherry-pick is under way in ${root}. Finish that first.`);
  const [differences, status] = await Promise.all([
    git.differences(['diff-tree', from, to]),
    git.records(['status', '--porcelain=v2', '-z', '--no-renames', '--untracked-files=no', '--ignore-submodules=all']),
  ]);
  const {collisions, inPlace} = await sortOut(differences, status, new Tree(root), git);
  if (collisions.length > 0)
    return refusal(
      'dirty',
      `The work collides with your uncommitted ${named(collisions)} in ${root}. Commit or stash that.`,
    );
  try {
    await git.withPaths(['update-index', '--add', '--remove', '--replace'], inPlace);
    const merge = ['read-tree', '-m', '-u', '--no-recurse-submodules', from, to];
    const {code} = await git.attempt(merge);
    // The status may not have got the index's lock, to note which files were merely touched.
    if (code !== 0)
      await git.bytes(['update-index', '--ignore-submodules', '--refresh'], {}, 1).then(() => git.text(merge));
    return undefined;
  } catch (error) {
    const failure = asFailure(error as Error);
    if (!/not uptodate|would be overwritten|would lose untracked/.test(failure.message)) throw failure;
    return refusal('dirty', `The work collides with uncommitted work in ${root}: ${failure.message}`);
  }
}

/**
 * Of the changed paths where the user has something of their own: those that are as the commit has them, such as after an `apply`,
 * and the others. Git itself would overwrite an ignored file without a word.
 */
async function sortOut(
  differences: Difference[],
  status: string[],
  tree: Tree,
  git: Git,
): Promise<{collisions: string[]; inPlace: string[]}> {
  const staged = new Map(
    status.map(row => row.split(' ')).map(fields => [fields.slice(fields[0] === 'u' ? 10 : 8).join(' '), fields[7]]),
  );
  const removed = new Set(differences.flatMap(({path, after}) => (exists(after) ? [] : path)));
  const [collisions, inPlace]: [string[], string[]] = [[], []];
  for (const {path, before, after} of differences) {
    const kind = tree.kindOf(tree.look(path));
    const isInTheWay = !exists(before) && (kind !== undefined || !hasRoom(path, removed, tree));
    if (!staged.has(path) && !isInTheWay) continue;
    const flag = kind === 'link' ? '--no-filters' : `--path=${shown(path)}`;
    const oid = kind && (await git.text(['hash-object', '--stdin', flag], Buffer.concat([...tree.read(path, kind)])));
    const isAsCommitted = kind
      ? oid === after.oid && (kind === 'link') === (after.mode === MODES.link)
      : !exists(after);
    const hasOwnStaged = ![undefined, before.oid, after.oid].includes(staged.get(path));
    (isAsCommitted && !hasOwnStaged ? inPlace : collisions).push(path);
  }
  return {collisions, inPlace};
}

function asFailure(error: Error): Error {
  return IS_LOCKED.test(error.message) ? new PassingFailure(error.message) : error;
}

function gitDirsOf(commonDir: string): string[] {
  return [commonDir, ...entriesOf(join(commonDir, 'worktrees'))];
}

function textOf(file: string): string {
  try {
    return readFileSync(file, 'utf8').trim();
  } catch {
    return '';
  }
}
