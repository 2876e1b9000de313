// Gives a call its worktree: a new one, its conversation's, or that one made again.
import {blankAccount, carriedFrom, putBack, withLaterEdits} from './carry.js';
import {type Git, shown} from './git.js';
import type {Account, Carried, FileRecord, Worktree} from './record.js';
import type {Records} from './records.js';
import {type Repository, repositoryAt} from './repository.js';
import {scopeOf} from './survey.js';
import {named} from './wording.js';
import {commitNamed, copySettings, makeWorktree} from './worktree.js';

/** `settings` are the paths that the call's agents load from a project. `earlier` has the ids of its conversation, oldest first. */
export type Wish = {cwd: string; base?: string; settings: string[]; earlier: string[]};

/** The roots of the repository and of its copy. `base` is a commit. */
export type Workplace = {origin: string; copy: string; base?: string; warnings: string[]};

type Making = Wish & {records: Records; record: FileRecord; repository: Repository; git: Git};

export async function workplaceFor(id: string, wish: Wish, records: Records, anywhere: Git): Promise<Workplace> {
  const repository = await repositoryAt(anywhere, wish.cwd);
  const {root: origin, commonDir} = repository;
  const git = anywhere.in(origin);
  const base = wish.base === undefined ? undefined : await commitNamed(git, wish.base);
  const holder = wish.earlier.map(each => records.of(each)).findLast(each => each.read('worktree')?.origin === origin);
  const record = await records.create(id);
  const making = {...wish, records, record, repository, git};
  const worktree = holder?.read('worktree') ?? {path: records.placeForWorktree(origin), origin, commonDir, base};
  const warnings = await (holder ? takeOver(holder, worktree, making) : make(worktree, making));
  holder?.write('heir', {id});
  return {origin, copy: worktree.path, base: worktree.base, warnings};
}

async function make(worktree: Worktree, {cwd, settings, records, record, repository, git}: Making): Promise<string[]> {
  record.write('worktree', worktree);
  const inner = await makeWorktree(
    worktree,
    repository,
    git,
    scopeOf(repository.root, cwd, records.realStateDir).pathspec,
  );
  await copySettings(worktree, cwd, settings);
  const lack = `The worktree lacks the files of ${named(inner)}, each a repository of its own. If the task needs them, pass a --prepare such as "git submodule update --init".`;
  return inner.length > 0 ? [lack] : [];
}

/** A record that has `carried` keeps its worktree, whatever becomes of its call. One that has not loses it. */
async function takeOver(holder: FileRecord, worktree: Worktree, making: Making): Promise<string[]> {
  const {records, record, git} = making;
  const blankAt = async (root: string): Promise<Account> => {
    const {head} = await repositoryAt(git, root);
    return blankAccount({root, hasModes: true, heads: {before: head, after: head}, takenAt: 0});
  };
  const carriedAt = (blank: Account): Carried => carriedFrom(holder, record, blank);
  if (records.worktreeOf(holder)) {
    const [carried, edited] = await withLaterEdits(carriedAt(await blankAt(worktree.path)), holder, worktree, git);
    record.write('carried', carried);
    record.write('worktree', worktree);
    const gap = `${named(edited.map(shown))} changed in the worktree between two calls, and apply takes only what the calls did.`;
    return edited.length > 0 ? [gap] : [];
  }
  // Git may still list one that was deleted by hand.
  await records.removeWorktree(holder);
  // At its old place, which the agent remembers. Applied changes are in the folder, and not at the base.
  const warnings = await make({...worktree, ...(holder.has('applied') && {base: undefined})}, making);
  const blank = await blankAt(worktree.path);
  record.write('carried', await putBack(carriedAt(blank), blank, record, git));
  return warnings;
}
