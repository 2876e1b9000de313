import {existsSync} from 'node:fs';
import {messageOf} from '../settlement/errors.js';
import type {FileChange} from '../settlement/outcome.js';
import {unaccounted} from '../settlement/verdicts.js';
import type {Clock} from '../time/clock.js';
import {accountFor, noteCheckEdits} from './account.js';
import {blankAccount, totalOf} from './carry.js';
import type {Git} from './git.js';
import type {Jobs} from './jobs.js';
import {applyPatch, patchOf} from './patch.js';
import type {Account, FileRecord} from './record.js';
import type {Records} from './records.js';
import {type Taking, takeSnapshot} from './snapshot.js';
import {doubtsOf, filesOf, gapsOf, hasMoved, warningsOf} from './wording.js';
import {type Wish, type Workplace, workplaceFor} from './workplace.js';

/** A second snapshot goes on after its call has given up on it, so that `diff` finds it. */
const UNWATCHED_MS = 60_000;

/** A second snapshot that comes later than this after a host's end may well hold the user's own edits. */
const PROMPT_MS = 60_000;
const LATE = 'The second snapshot was taken long after the host was lost, so the changes may include later edits.';

export const AFTERWARDS =
  'The second snapshot was taken after the call had ended, so the changes may include later edits.';

/** What a call's outcome says of its files. `root` is that of the folder in which it worked. */
export type Closing = {changes?: {root: string; files: FileChange[]; worktree?: string}; warnings: string[]};

/**
 * `doubt` says why the changes may not be the call's. Without `hasRun`, no agent can have done any work.
 * `lastHeardAt` is for a host that was lost at some time after that.
 */
export type Ending = {hasRun: boolean; doubt?: string; lastHeardAt?: number};

export type Parts = {records: Records; jobs: Jobs; clock: Clock};

/** Accounts for the files of calls that are running. Its caller keeps the time, and `interrupt`s what takes too long. */
export class Ledger {
  readonly #parts: Parts;
  /** The calls of this process's host that have a first snapshot and no end. */
  readonly #open = new Set<string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  makeWorktree(id: string, wish: Wish): Promise<Workplace> {
    const {records, jobs} = this.#parts;
    return jobs.start(id, async git => {
      // The call before may have given up on its second snapshot.
      for (const each of wish.earlier)
        if (records.of(each).has('snapshot')) await this.close(each, {hasRun: true, doubt: AFTERWARDS});
      return workplaceFor(id, wish, records, git);
    });
  }

  /** Takes the first snapshot. */
  begin(id: string, cwd: string, isInWorktree: boolean): Promise<void> {
    const {records, jobs} = this.#parts;
    return jobs.start(id, async git => {
      const record = isInWorktree ? records.of(id) : await records.create(id);
      const snapshot = await takeSnapshot(cwd, this.#taking(git, record)).catch(async error => {
        // It may have filled the disk that the journal needs.
        await record.shrink();
        throw error;
      });
      // The agent may have gone ahead without it.
      git.signal.throwIfAborted();
      record.write('snapshot', snapshot);
      this.#open.add(id);
      if (!isInWorktree) records.enter(id, snapshot.root);
    });
  }

  interrupt(id: string): void {
    this.#parts.jobs.stop(id);
  }

  /** The agent goes ahead without the first snapshot. */
  giveUp(id: string, message: string): void {
    const record = this.#parts.records.of(id);
    this.interrupt(id);
    record.remove('snapshot');
    record.write('failure', {message});
  }

  /** Takes the second snapshot early, before a check. It stands until `reopen`. */
  async take(id: string): Promise<void> {
    await this.#parts.jobs.start(id, git => this.#accountOf(this.#parts.records.of(id), git));
  }

  /** The changes of a call that may still run, with no trace in its account. With `hasGaps`, its folder holds more. */
  patchSoFar(id: string): Promise<{patch: string; hasGaps: boolean} | undefined> {
    return this.#parts.jobs.start(id, async git => {
      const record = this.#parts.records.of(id);
      const [snapshot, taken] = [record.read('snapshot'), record.read('account')];
      const account = taken ?? (snapshot && (await accountFor(snapshot, this.#taking(git, record))));
      if (!account) return undefined;
      const hasGaps = gapsOf(account).length + account.beyondPatch.length > 0;
      return {patch: await patchOf(account.changes, git, record), hasGaps};
    });
  }

  /** Applies such a patch to a call's worktree, whole or not at all. */
  putIn(id: string, patch: string): Promise<void> {
    return this.#parts.jobs.start(id, async git => {
      const record = this.#parts.records.of(id);
      const snapshot = record.has('worktree') ? record.read('snapshot') : undefined;
      if (!snapshot) throw new Error('it has no first snapshot');
      await applyPatch(patch, snapshot.root, git, record);
    });
  }

  /** Before a further attempt: sets apart what a check has left. */
  noteCheckEdits(id: string): Promise<void> {
    return this.#parts.jobs.start(id, git => this.#noteCheckEdits(this.#parts.records.of(id), git));
  }

  reopen(id: string): Promise<void> {
    return this.#instead(id, async () => this.#parts.records.of(id).remove('account'));
  }

  /** The end of any call, in its own host or in recovery. It can be repeated. */
  close(id: string, ending: Ending): Promise<Closing> {
    return this.#instead(id, git => this.#close(id, git, ending));
  }

  /** The host has gone. A silent call's facts would not show when. */
  noteLoss(): void {
    for (const id of this.#open) {
      try {
        this.#parts.records.of(id).write('lost', {at: this.#parts.clock.date()});
      } catch {
        // Recovery then goes by the last fact.
      }
    }
  }

  async #close(id: string, git: Git, {hasRun, lastHeardAt, ...ending}: Ending): Promise<Closing> {
    const {records, clock} = this.#parts;
    const record = records.of(id);
    if (!existsSync(record.folder)) return {warnings: []};
    this.#open.delete(id);
    const lostAt = lastHeardAt === undefined ? undefined : (record.read('lost')?.at ?? lastHeardAt);
    const doubt = lostAt !== undefined && clock.date() - lostAt > PROMPT_MS ? LATE : ending.doubt;
    const isOpen = record.has('snapshot');
    // Without them the account is still right.
    if (!doubt) await this.#noteCheckEdits(record, git).catch(() => {});
    const carried = record.read('carried');
    if (carried && !hasRun && !isOpen && !record.has('account')) record.writeOnce('account', blankAccount(carried));
    const failures: string[] = [];
    const account = await this.#accountOf(record, git, doubt).catch(
      error => void failures.push(unaccounted(messageOf(error))),
    );
    const worktree = records.worktreeOf(record);
    records.leave(record);
    if (!account && !hasRun && !carried) return records.remove(record).then(() => ({warnings: []}));
    if (!account) {
      if (!isOpen) void record.shrink();
      const left = worktree
        ? [`The call's work is in ${worktree.path}. Take it from there, and then discard the worktree.`]
        : [];
      return {warnings: [...failures, ...left]};
    }
    const files = filesOf(account);
    const total = totalOf(record, account);
    const held = [total.changes, doubtsOf(total), carried?.beyondPatch ?? []];
    const isKept = worktree && (held.some(list => list.length > 0) || hasMoved(total));
    if (isKept) record.write('call', {id, closedAt: clock.date()});
    else if (worktree) await records.removeWorktree(record);
    void record.shrink();
    const changes = {root: account.root, files, ...(isKept && {worktree: worktree.path})};
    return {changes, warnings: warningsOf(account, record)};
  }

  async #accountOf(record: FileRecord, git: Git, doubt?: string): Promise<Account | undefined> {
    // In this order, since whoever writes the account then removes the snapshot.
    const [snapshot, taken] = [record.read('snapshot'), record.read('account')];
    if (taken || !snapshot) return taken;
    try {
      const account = await accountFor(snapshot, this.#taking(git, record));
      account.doubt = doubt ?? account.doubt;
      git.signal.throwIfAborted();
      record.writeOnce('account', account);
      return account;
    } catch (error) {
      // Another process that settles the call may have finished first, and cleared up.
      return record.read('account') ?? Promise.reject(error);
    }
  }

  /** There is something to note only if a check has followed an early second snapshot. */
  async #noteCheckEdits(record: FileRecord, git: Git): Promise<void> {
    const account = record.read('account');
    const snapshot = account && record.read('snapshot');
    if (snapshot) await noteCheckEdits(snapshot, account, this.#taking(git, record));
  }

  #instead<T>(id: string, work: (git: Git) => Promise<T>): Promise<T> {
    this.interrupt(id);
    return this.#parts.jobs.start(id, work, UNWATCHED_MS);
  }

  #taking(git: Git, record: FileRecord): Taking {
    return {git, record, stateDir: this.#parts.records.realStateDir, now: this.#parts.clock.date()};
  }
}
