import {BridgeError, invalid} from '../settlement/errors.js';
import type {FileChange, Restoration} from '../settlement/outcome.js';
import {commitTo} from './branch.js';
import {offLimitsToModels} from './confine.js';
import {type Git, shown} from './git.js';
import type {Ledger, Parts} from './ledger.js';
import {patchOf} from './patch.js';
import type {Account, FileRecord} from './record.js';
import {repositoryAt} from './repository.js';
import {type Direction, type Restored, restore} from './restore.js';
import {filesOf, gapsOf, hasMoved, moveOf, named, rivalryWith} from './wording.js';
import {WorkTree} from './work-tree.js';
import {editedSince} from './worktree.js';

export type Restoring = {
  force?: boolean;
  dryRun?: boolean;
  branch?: {name: string; subject: string; mark: string};
  /** For a model: the real folders that it may write in. */
  within?: readonly string[];
};

/** Two calls' changes may be to one file, so all that writes the user's files takes turns. */
const WRITING = '';
const LATE = 'The second snapshot was taken after the call had ended, so the changes may include later edits.';

/** Does for a settled call's files what its user asks. `why` says why a call may have no record. */
export class Review {
  readonly #parts: Parts;
  readonly #ledger: Ledger;

  constructor(parts: Parts, ledger: Ledger) {
    this.#parts = parts;
    this.#ledger = ledger;
  }

  async diff(id: string, why: string): Promise<{patch: string; warnings: string[]}> {
    const {record, account} = await this.#open(id, why);
    return this.#parts.jobs.start(id, async git => ({
      patch: await patchOf(account.changes, git, record),
      warnings: [...gapsOf(account), ...(account.doubt ? [account.doubt] : [])],
    }));
  }

  async stat(id: string, why: string): Promise<{files: FileChange[]; warnings: string[]}> {
    const {account} = await this.#open(id, why);
    return {files: filesOf(account), warnings: [...gapsOf(account), ...(account.doubt ? [account.doubt] : [])]};
  }

  async restore(id: string, why: string, direction: Direction, how: Restoring): Promise<Restoration> {
    const {record, account} = await this.#open(id, why);
    const isUndo = direction === 'undo';
    const doubts = [
      ...gapsOf(account),
      ...(isUndo && account.doubt && account.changes.length > 0 ? [account.doubt] : []),
    ];
    if (doubts.length > 0 && !how.force)
      throw invalid(
        `Nothing was changed. ${doubts.join(' ')} Read the diff, and pass --force (\`force\`) to ${direction} what it has.`,
      );
    return this.#parts.jobs.start(WRITING, async git => {
      const [worktree, rival] = [record.read('worktree'), record.read('rival')];
      const root = worktree?.origin ?? account.root;
      const refused = how.within
        ? offLimitsToModels(
            account.changes.map(({path}) => shown(path)),
            root,
            how.within,
          )
        : [];
      if (refused.length > 0)
        throw invalid(
          `Nothing was changed, since ${named(refused)} is outside the allowed folders or holds an agent's settings. The user can run "subagent-bridge apply ${id}".`,
        );
      const {paths, conflicts} = await this.#write(account, {root, base: worktree?.base}, direction, how, git, record);
      const isDone = conflicts.length === 0;
      const warnings = [
        ...gapsOf(account),
        ...(rival && paths.length > 0 ? [rivalryWith(rival.id)] : []),
        ...(isUndo && !worktree && hasMoved(account)
          ? [`${moveOf(account)} Only files were changed, so no commit is dropped.`]
          : []),
        ...(isDone && !isUndo && !how.dryRun ? await this.#retire(id, record, account, git) : []),
      ];
      return {ok: isDone, files: paths.map(shown), conflicts: conflicts.map(shown), warnings};
    });
  }

  /** Gives the worktree that it has removed, if there was one. */
  discard(id: string): Promise<string | undefined> {
    const {records, jobs} = this.#parts;
    return jobs.start(id, async () => {
      const worktree = records.worktreeOf(records.of(id));
      await records.removeWorktree(records.of(id));
      return worktree?.path;
    });
  }

  /** Each worktree that is there, with the id of its call. */
  async worktrees(): Promise<{id: string; path: string}[]> {
    const {records} = this.#parts;
    const found: {id: string; path: string}[] = [];
    for (const record of await records.all()) {
      const worktree = records.worktreeOf(record);
      const call = worktree && record.read('call');
      if (worktree && call) found.push({id: call.id, path: worktree.path});
    }
    return found;
  }

  /** Removes the records, and with `force` the worktrees too, of the calls that the journal no longer has. */
  prune(force: boolean): Promise<void> {
    const {records, jobs, stateOf} = this.#parts;
    return jobs.start(WRITING, async () => {
      for (const record of await records.all()) {
        const call = record.read('call');
        if (call && !stateOf(call.id) && (force || !records.worktreeOf(record))) await records.remove(record);
      }
      await records.sweep();
    });
  }

  async #open(id: string, why: string): Promise<{record: FileRecord; account: Account}> {
    const record = this.#parts.records.of(id);
    const taken = record.read('account');
    const {warnings = []} =
      taken || !record.has('snapshot') ? {} : await this.#ledger.close(id, {hasRun: true, doubt: LATE});
    const account = taken ?? record.read('account');
    if (account) return {record, account};
    if (warnings.length > 0) throw new BridgeError('FILES_UNAVAILABLE', warnings.join(' '));
    throw invalid(record.read('failure')?.message ?? `The call ${id} has no patch, since ${why}.`);
  }

  async #write(
    account: Account,
    {root, base}: {root: string; base?: string},
    direction: Direction,
    {branch, dryRun = false}: Restoring,
    git: Git,
    record: FileRecord,
  ): Promise<Restored> {
    const tree = new WorkTree(root, account.hasModes);
    if (!(await tree.isFolder(''))) throw invalid(`The call's repository ${root} is gone. Make that folder again.`);
    if (!branch) return restore(account, {direction, tree, git, record}, dryRun);
    const parent = base ?? (await repositoryAt(git, root)).head.commit;
    return commitTo({...branch, branch: branch.name, parent}, account.changes, git.in(root), record, dryRun);
  }

  /** A worktree goes once its changes are applied, unless it holds more than they do. */
  async #retire(id: string, record: FileRecord, account: Account, git: Git): Promise<string[]> {
    const {records} = this.#parts;
    const worktree = records.worktreeOf(record);
    if (!worktree) return [];
    const closedAt = record.read('call')?.closedAt ?? account.takenAt;
    const edited = await editedSince(worktree, closedAt, git).catch(() => ['its files']);
    const more =
      edited.length > 0
        ? `${named(edited.map(shown))} changed in it after the call`
        : gapsOf(account).length > 0 && 'the patch lacks a part of it';
    if (more)
      return [`The worktree ${worktree.path} stays, since ${more}. Remove it with "subagent-bridge discard ${id}".`];
    await records.removeWorktree(record);
    const {before, after} = account.heads;
    return before.commit === after.commit
      ? []
      : [
          `The agent's own commits were not applied, only their changes. "git log ${after.commit?.slice(0, 10)}" shows them.`,
        ];
  }
}
