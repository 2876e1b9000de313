import {existsSync} from 'node:fs';
import type {Rebased} from '../outcome/facts.js';
import type {FileChange, Landed, Restoration} from '../outcome/outcome.js';
import type {System} from '../process/system.js';
import type {Connection} from '../store/connection.js';
import {type Applying, apply} from './apply.js';
import type {AgentWork} from './authorship.js';
import {discarded, expire, type Held, held, prune, unlanded} from './cleanup.js';
import {type Closing, close, closeAfterwards, type Ending} from './closing.js';
import type {Contents} from './contents.js';
import {statOf} from './diff.js';
import {branchOf, holderOf, withPatch} from './finding.js';
import {makeGitDir} from './git-folder.js';
import {Jobs} from './jobs.js';
import {type LandResult, land} from './landing/land.js';
import {type RebaseRequest, type RebaseResult, rebase} from './landing/rebase.js';
import {type Copy, type CopyRequest, openCopy, openFolder, putBack} from './opening.js';
import {wholePatch} from './patch.js';
import {Records} from './records.js';
import {discard, retire} from './removal.js';
import {closeReview, openReview, type ReviewOrder, type WorkToReview} from './review/index.js';
import {diff, diffSoFar, type Showing, stat} from './showing.js';
import {Storage} from './storage.js';
import {type Undoing, undo} from './undo.js';
import {catchUp, idOf} from './work.js';
import {type Context, Workspace, type Writer} from './workspace.js';

/** A second snapshot goes on after its call has given up on it, so that `diff` finds it. */
const UNWATCHED_MS = 60_000;

/**
 * All that is done with calls' files, for one state directory, by the calls' ids. It may block on the disk, as the journal does.
 * A running call keeps the time itself, and `interrupt`s what takes too long. `why` says why a call may have no record.
 */
export class Workspaces {
  readonly #sql: Connection;
  readonly #system: System;
  readonly #storage: Storage;
  readonly #jobs: Jobs;
  /** The calls of this process's host that have a first snapshot and no end. */
  readonly #open = new Map<string, number>();
  /** Those whose second snapshot is being taken. */
  readonly #closing = new Set<string>();

  constructor(stateDir: string, sql: Connection, system: System) {
    this.#sql = sql;
    this.#system = system;
    this.#storage = new Storage(stateDir, system.platform.files);
    this.#jobs = new Jobs(system);
  }

  makeCopy(id: string, request: CopyRequest): Promise<Copy | Landed> {
    return this.#job(id, async context => {
      for (const each of request.earlier) await closeAfterwards(each, context);
      return openCopy(id, request, context);
    });
  }

  putBack(id: string): Promise<void> {
    return this.#job(id, async context => putBack((await Workspace.of(id, context)) as Workspace));
  }

  /** Takes the first snapshot. */
  begin(id: string, cwd: string, isInCopy: boolean, writer: Writer): Promise<void> {
    return this.#job(id, async context => {
      const workspace = (isInCopy && (await Workspace.of(id, context))) || (await openFolder(id, cwd, context));
      await workspace.takeFirstSnapshot(cwd, writer);
      this.#open.set(id, workspace.record.seq);
    });
  }

  interrupt(id: string, reason?: string): void {
    void this.#jobs.stop(id, reason);
  }

  /** The agent goes ahead without the first snapshot. */
  giveUp(id: string, failure: string): Promise<void> {
    return this.#instead(id, workspace => {
      this.#storage.throwAway(workspace.contents.work);
      return workspace.update({snapshot: null, stage: null, failure});
    });
  }

  /** Stores the turn's work. Gives an id of all the work so far, and the files of this turn. What changes from now on is a check's. */
  endTurn(id: string, work: AgentWork): Promise<{patch: string; files: FileChange[]} | undefined> {
    return this.#job(id, async context => {
      const workspace = await Workspace.of(id, context);
      if (!workspace?.record.hasSnapshot) return undefined;
      const step = await workspace.look(work);
      await workspace.addStep(step, {stage: 'check'});
      const files = await statOf(step.changes, context.git, workspace.contents);
      return {patch: idOf(wholePatch(workspace.steps).changes), files};
    });
  }

  /** Stores what the check has left. */
  endCheck(id: string): Promise<void> {
    return this.#job(id, async context => {
      const workspace = await Workspace.of(id, context);
      if (workspace) await catchUp(workspace);
    });
  }

  /** Before a further turn, also if the check's stage could not be ended. */
  resumeAgent(id: string, round: number): Promise<void> {
    return this.#instead(id, async workspace =>
      workspace.record.hasSnapshot ? workspace.update({stage: 'agent', round}) : undefined,
    );
  }

  openReview(id: string, order: ReviewOrder): Promise<WorkToReview> {
    return this.#job(id, context => openReview(id, order, context));
  }

  closeReview(id: string): Promise<void> {
    this.interrupt(id);
    return this.#job(id, context => closeReview(id, context));
  }

  rebase(id: string, request: RebaseRequest): Promise<RebaseResult> {
    return this.#job(id, async context => rebase((await Workspace.of(id, context)) as Workspace, request));
  }

  land(id: string, rebased: Rebased, message: string): Promise<LandResult> {
    return this.#job(id, async context => land((await Workspace.of(id, context)) as Workspace, rebased, message));
  }

  /** The branch that was checked out when the work of these calls began, oldest first. It is empty if none was. */
  branchOf(ids: string[]): Promise<string | undefined> {
    return this.#job('', context => branchOf(ids, context));
  }

  /** The changes of a call that may still run, with no trace in its record. With `hasGaps`, its folder holds more. */
  patchSoFar(id: string): Promise<{patch: string; hasGaps: boolean} | undefined> {
    return this.#job(id, async context => {
      const workspace = await Workspace.of(id, context);
      return workspace && (workspace.hasPatch || workspace.record.hasSnapshot) ? diffSoFar(workspace) : undefined;
    });
  }

  /** Applies such a patch to a call's copy, whole or not at all, and with none of the repository's filters. */
  putIn(id: string, patch: string): Promise<void> {
    return this.#job(id, async context => {
      const {record, contents} = (await Workspace.of(id, context)) ?? {};
      if (!record?.copy || !record.hasSnapshot || !contents) throw new Error('it has no first snapshot');
      await context.git
        .through(makeGitDir(contents.scratchFolder()), record.copy)
        .text(['apply', '--whitespace=nowarn'], Buffer.from(patch));
    });
  }

  async close(id: string, ending: Ending): Promise<Closing> {
    this.#open.delete(id);
    const ended = this.#instead(id, workspace => close(workspace, ending));
    this.#closing.add(id);
    const closing = await ended.finally(() => this.#closing.delete(id));
    this.#job('', expire).catch(() => {});
    this.#storage.throwAway(this.#storage.reviewFolderOf(id));
    return closing ?? {warnings: []};
  }

  diff(id: string, why: string, how: Showing = {}): Promise<{patch: string; warnings: string[]}> {
    return this.#afterCall(id, async context => diff(await this.#shown(id, why, how, context), how));
  }

  stat(id: string, why: string, how: Showing = {}): Promise<{files: FileChange[]; warnings: string[]}> {
    return this.#afterCall(id, async context => stat(await this.#shown(id, why, how, context), how));
  }

  undo(id: string, why: string, how: Undoing): Promise<Restoration> {
    return this.#afterCall(id, async context => {
      const workspace = await withPatch(await holderOf(id, context), why, context);
      return workspace.locked(() => undo(workspace, how));
    });
  }

  /** The call whose record `apply` goes by: the last that has this one's work in its copy. */
  holderOf(id: string): Promise<string> {
    return this.#afterCall(id, context => holderOf(id, context));
  }

  apply(id: string, why: string, how: Applying): Promise<Restoration> {
    return this.#afterCall(id, async context => {
      const workspace = await withPatch(id, why, context);
      return workspace.locked(() => apply(workspace, how));
    });
  }

  discard(id: string): Promise<{removed?: string; warnings: string[]}> {
    return this.#afterCall(id, async context => {
      const record = await context.records.of(id);
      const last = record && (await context.records.inWorkspace(record.workspace)).at(-1);
      const workspace = last && (await Workspace.of(last.callId, context));
      if (!workspace?.record.copy) return {warnings: []};
      return existsSync(workspace.record.root) ? workspace.locked(() => discard(workspace)) : discard(workspace);
    });
  }

  /** Removes a copy that holds no work, and had stayed only for a session's agent. Gives warnings. */
  retireUnused(id: string): Promise<string[]> {
    return this.#afterCall(id, async context => {
      const workspace = await Workspace.of(id, context);
      return workspace?.record.expiresAt ? workspace.locked(() => retire(workspace, wholePatch(workspace.steps))) : [];
    });
  }

  held(): Promise<Held[]> {
    return this.#job('', held);
  }

  unlanded(): Promise<string[]> {
    return this.#job('', unlanded);
  }

  discarded(): Promise<string[]> {
    return this.#job('', discarded);
  }

  prune(acceptedBy: number, force: boolean): Promise<string[]> {
    return this.#job('', context => prune(acceptedBy, force, context));
  }

  /** For when the host has gone, or was interrupted. Resolves when every job has finished or taken back its writes. */
  async end(): Promise<void> {
    const {clock} = this.#system;
    const stopping = this.#jobs.stop(undefined, 'it was interrupted, and changed nothing');
    // A silent call's facts would not show when. Failing this, recovery goes by the last fact.
    const records = new Records(this.#sql, clock, AbortSignal.abort());
    await Promise.allSettled([
      stopping,
      ...[...this.#open.values()].map(seq => records.update(seq, {lostAt: clock.date()})),
    ]);
    await this.#storage.deleted();
  }

  async #shown(id: string, why: string, {own, round}: Showing, context: Context): Promise<Workspace> {
    return withPatch(own || round !== undefined ? id : await holderOf(id, context), why, context);
  }

  /** For a call that has settled. If its second snapshot still runs, the call has given up on that, and it is taken anew. */
  #afterCall<T>(id: string, work: (context: Context) => Promise<T>): Promise<T> {
    if (this.#closing.has(id)) this.interrupt(id);
    return this.#job(id, work);
  }

  /** In place of whatever else is being done for the call. */
  #instead<T>(id: string, work: (workspace: Workspace) => Promise<T>): Promise<T | undefined> {
    this.interrupt(id);
    return this.#job(
      id,
      context => Workspace.of(id, context).then(workspace => workspace && work(workspace)),
      UNWATCHED_MS,
    );
  }

  #job<T>(key: string, work: (context: Context) => Promise<T>, limitMs?: number): Promise<T> {
    const [storage, {clock}] = [this.#storage, this.#system];
    const opened = new Map<string, Contents>();
    const contentsOf = (id: string): Contents =>
      opened.get(id) ?? (opened.set(id, storage.contentsOf(id)).get(id) as Contents);
    return this.#jobs.start(
      key,
      git =>
        work({git, storage, clock, contentsOf, records: new Records(this.#sql, clock, git.signal)}).finally(() => {
          for (const {scratch} of opened.values()) storage.throwAway(scratch);
        }),
      limitMs,
    );
  }
}
