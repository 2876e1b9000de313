import {join} from 'node:path';
import {isInside} from '../request/folder.js';
import {BridgeError, invalid, messageOf} from '../settlement/errors.js';
import type {FileChange, Restoration} from '../settlement/outcome.js';
import {withLines} from './account.js';
import {commitTo} from './branch.js';
import {totalOf} from './carry.js';
import {offLimitsToModels} from './confine.js';
import {type Git, shown} from './git.js';
import {AFTERWARDS, type Ledger, type Parts} from './ledger.js';
import {patchOf} from './patch.js';
import type {Account, FileRecord, Worktree} from './record.js';
import {repositoryAt} from './repository.js';
import {type Direction, type Restored, restore} from './restore.js';
import {doubtsOf, filesOf, gapsOf, hasMoved, moveOf, named, rivalryWith} from './wording.js';
import {WorkTree} from './work-tree.js';
import {editedSince} from './worktree.js';

export type Restoring = {
  force?: boolean;
  dryRun?: boolean;
  branch?: {name: string; subject: string; mark: string};
  /** For a model: the real folders that it may write in. */
  within?: readonly string[];
};

/** `within`: for a model, the real folders that it may see. `all`: what an apply would take. */
export type Showing = {within?: readonly string[]; all?: boolean};

/** Two calls' changes may be to one file, so all that writes the user's files takes turns. */
const WRITING = '';
const NOT_COMMITTED =
  "A branch gets the call's changes alone. If they build on uncommitted work of yours, commit that first.";

/** Does for a settled call's files what its user asks. `why` says why a call may have no record. */
export class Review {
  readonly #parts: Parts;
  readonly #ledger: Ledger;

  constructor(parts: Parts, ledger: Ledger) {
    this.#parts = parts;
    this.#ledger = ledger;
  }

  async diff(id: string, why: string, {within, all}: Showing = {}): Promise<{patch: string; warnings: string[]}> {
    const {record, account} = await (all ? this.#openTotal(id, why) : this.#open(id, why));
    const root = record.read('worktree')?.origin ?? account.root;
    const changes = account.changes.filter(
      ({path}) => within?.some(folder => isInside(folder, join(root, shown(path)))) ?? true,
    );
    const hidden = account.changes.length - changes.length;
    return {
      patch: await this.#parts.jobs.start(id, git => patchOf(changes, git, record)),
      warnings: [
        ...doubtsOf(account),
        ...(hidden > 0 ? [`The patch leaves out ${hidden} changed outside the allowed folders.`] : []),
      ],
    };
  }

  async stat(id: string, why: string, {all}: Showing): Promise<{files: FileChange[]; warnings: string[]}> {
    const {record, account} = await (all ? this.#openTotal(id, why) : this.#open(id, why));
    const changes = all
      ? await this.#parts.jobs.start(id, git => withLines(account.changes, git, record))
      : account.changes;
    return {files: filesOf({...account, changes}), warnings: doubtsOf(account)};
  }

  async undo(id: string, why: string, {force}: Restoring): Promise<Restoration> {
    const {record, account} = await this.#openTotal(id, why);
    const isInWorktree = record.has('worktree');
    // The same change may be in the folder as another call's.
    if (isInWorktree && !record.has('restored') && !force)
      return {
        ok: true,
        files: [],
        conflicts: [],
        warnings: [
          `The call worked in a worktree, and was not applied to the folder. "subagent-bridge discard ${id}" removes that.`,
        ],
      };
    if (!force) refuseIf(account.changes.length > 0 ? doubtsOf(account) : gapsOf(account), 'undo');
    const undone = await this.#parts.jobs.start(WRITING, git => this.#write(account, 'undo', {}, git, record));
    if (undone.conflicts.length === 0) record.remove('applied');
    const moved =
      !isInWorktree && hasMoved(account)
        ? [`${moveOf(account)} Only files were changed, so no commit is dropped.`]
        : [];
    return restorationOf(undone, account, record, moved);
  }

  async apply(id: string, why: string, how: Restoring): Promise<Restoration> {
    const {record, account, holder} = await this.#openTotal(id, why);
    if (how.within && holder !== id)
      throw invalid(`The user has continued the call ${id}, and can run "subagent-bridge apply ${holder}".`);
    // The user may have undone it since.
    if (how.within && record.read('restored')?.direction === 'undo')
      return {ok: true, files: [], conflicts: [], warnings: ['The user has undone these changes, so they stay out.']};
    if (!how.force) refuseIf(gapsOf(account), 'apply');
    return this.#parts.jobs.start(WRITING, async git => {
      const root = record.read('worktree')?.origin ?? account.root;
      const paths = account.changes.map(({path}) => shown(path));
      const refused = how.within ? await offLimitsToModels(paths, root, how.within, git) : [];
      if (refused.length > 0)
        throw invalid(
          `Nothing was changed, since ${named(refused)} is outside the allowed folders or holds an agent's settings. The user can run "subagent-bridge apply ${id}".`,
        );
      const applied = await this.#write(account, 'apply', how, git, record);
      if (applied.conflicts.length > 0)
        return restorationOf(applied, account, record, how.branch ? [NOT_COMMITTED] : []);
      if (!how.dryRun && !how.branch) record.write('applied', {});
      const later = holder === id ? [] : [`That includes what the conversation did later, up to the call ${holder}.`];
      const retired = how.dryRun ? [] : await this.#retire(id, record, account, git);
      return restorationOf(applied, account, record, [...(applied.paths.length > 0 ? later : []), ...retired]);
    });
  }

  /** Gives the worktree that it has removed, if there was one. */
  discard(id: string): Promise<string | undefined> {
    const {records, jobs} = this.#parts;
    return jobs.start(id, async () => {
      const holder = records.holdersFrom(records.of(id)).at(-1) as FileRecord;
      const worktree = records.worktreeOf(holder);
      const [writer] = worktree ? records.writersIn(worktree.path) : [];
      if (writer) throw invalid(`The call ${writer} is working in that worktree. Wait for it, or cancel it.`);
      await records.removeWorktree(holder);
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
    const {records, jobs} = this.#parts;
    return jobs.start(WRITING, async () => {
      for (const record of await records.all()) {
        const worktree = records.worktreeOf(record);
        const mayGo = !worktree || (force && [...records.writersIn(worktree.path)].length === 0);
        if (mayGo && records.isOrphan(record)) await records.remove(record);
      }
      await records.sweep();
    });
  }

  async #open(id: string, why: string): Promise<{record: FileRecord; account: Account}> {
    const record = this.#parts.records.of(id);
    const taken = record.read('account');
    const {warnings = []} =
      taken || !record.has('snapshot') ? {} : await this.#ledger.close(id, {hasRun: true, doubt: AFTERWARDS});
    const account = taken ?? record.read('account');
    if (account) return {record, account};
    if (warnings.length > 0) throw new BridgeError('FILES_UNAVAILABLE', warnings.join(' '));
    throw invalid(record.read('failure')?.message ?? `The call ${id} has no patch, since ${why}.`);
  }

  /** In a worktree: with the changes of all calls of the conversation that go into the folder together. */
  async #openTotal(id: string, why: string): Promise<{record: FileRecord; account: Account; holder: string}> {
    const {records} = this.#parts;
    const last = records.holdersFrom(records.of(id)).findLast(each => each.read('carried')?.calls.includes(id));
    const holder = last?.read('call')?.id ?? id;
    const {record, account} = await this.#open(holder, why);
    return {record, account: totalOf(record, account), holder};
  }

  async #write(
    account: Account,
    direction: Direction,
    {branch, dryRun = false}: Restoring,
    git: Git,
    record: FileRecord,
  ): Promise<Restored> {
    const {origin: root = account.root, base} = record.read('worktree') ?? {};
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
    const more = await this.#surplusOf(worktree, record, account, git).catch(messageOf);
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

  async #surplusOf(worktree: Worktree, record: FileRecord, account: Account, git: Git): Promise<string | undefined> {
    const [writer] = this.#parts.records.writersIn(worktree.path);
    if (writer) return `the call ${writer} is working in it`;
    if (gapsOf(account).length > 0) return 'the patch lacks a part of it';
    if (account.beyondPatch.length > 0) return `the patch cannot stand for ${named(account.beyondPatch.map(shown))}`;
    if ((await repositoryAt(git, worktree.path)).head.commit !== account.heads.after.commit)
      return 'it has a commit from after the call';
    const edited = await editedSince(worktree, record.read('call')?.closedAt ?? account.takenAt, git);
    return edited.length > 0 ? `${named(edited.map(shown))} changed in it after the call` : undefined;
  }
}

function refuseIf(doubts: string[], direction: Direction): void {
  if (doubts.length === 0) return;
  throw invalid(
    `Nothing was changed. ${doubts.join(' ')} Read the diff, and pass --force (\`force\`) to ${direction} what it has.`,
  );
}

function restorationOf(
  {paths, conflicts}: Restored,
  account: Account,
  record: FileRecord,
  more: string[],
): Restoration {
  const rival = paths.length > 0 ? record.read('rival') : undefined;
  const warnings = [...gapsOf(account), ...(rival ? [rivalryWith(rival.id)] : []), ...more];
  return {ok: conflicts.length === 0, files: paths.map(shown), conflicts: conflicts.map(shown), warnings};
}
