import {existsSync, mkdirSync, renameSync, rmSync} from 'node:fs';
import {join} from 'node:path';
import type {Clock} from '../base/clock.js';
import {invalid} from '../base/errors.js';
import {isRootOfRepository} from '../request/folder.js';
import {type AgentWork, withEvidence} from './authorship.js';
import {compare} from './compare.js';
import {type Contents, hashOf} from './contents.js';
import {removeCopyOf} from './copy.js';
import type {Git} from './git.js';
import {withLock} from './lock.js';
import {type Author, byPath, type Change, differs, type Step, seenChanges, wholePatch} from './patch.js';
import type {PatchRecord, Records, Update} from './records.js';
import {repositoryAt} from './repository.js';
import {plan, removeDrafts, type Wanted, write} from './restore.js';
import {type Snapshot, takeSnapshot} from './snapshot.js';
import type {Storage} from './storage.js';
import {parentOf, Tree} from './tree.js';

/** How long a patch is kept once its work is in the user's folder, or has been taken out of it. */
export const KEEP_MS = 30 * 86_400_000;

/** What one job works with. `contentsOf` gives a call's contents, with a scratch folder that goes when the job ends. */
export type Context = {
  git: Git;
  records: Records;
  storage: Storage;
  clock: Clock;
  contentsOf(callId: string): Contents;
};

/** With conflicts, nothing was changed. `skipped` are the ignored files that conflict, which hold nothing up. */
export type Changed = Record<'paths' | 'conflicts' | 'skipped', string[]>;

/** Whose work a change in the folder is from now on. */
export type Writer = {stage: 'agent'; round: number} | {stage: 'check'};

/** A folder or a copy, as one call holds it. Every change to the user's files or refs goes through this. */
export class Workspace {
  record: PatchRecord;
  steps: Step[];
  readonly context: Context;
  readonly contents: Contents;

  static async of(callId: string, context: Context): Promise<Workspace | undefined> {
    const record = await context.records.of(callId);
    return record && new Workspace(record, await context.records.stepsOf(record.seq), context);
  }

  private constructor(record: PatchRecord, steps: Step[], context: Context) {
    this.record = record;
    this.steps = steps;
    this.context = context;
    this.contents = context.contentsOf(record.callId);
  }

  /** Whether all of the agent's work has been seen, by a later snapshot. */
  get hasPatch(): boolean {
    return this.record.stage !== 'agent' && this.steps.some(({author}) => author === 'agent' || author === 'rebase');
  }

  async reload(): Promise<void> {
    const {records} = this.context;
    this.record = (await records.of(this.record.callId)) ?? this.record;
    this.steps = await records.stepsOf(this.record.seq);
  }

  async update(fields: Update): Promise<void> {
    await this.context.records.update(this.record.seq, fields);
    this.record = (await this.context.records.of(this.record.callId)) ?? this.record;
  }

  /** Also for the earlier calls whose work it has. */
  startExpiry(): Promise<void> {
    const {records, clock} = this.context;
    return records.update(this.record.seq, {expiresAt: clock.date() + KEEP_MS}, this.record.firstSeq);
  }

  async takeFirstSnapshot(cwd: string, writer: Writer): Promise<void> {
    const {git, storage, clock, records} = this.context;
    const beganAt = clock.date();
    storage.area('changes');
    const snapshot = await takeSnapshot(cwd, beganAt, {
      git,
      contents: this.contents,
      stateDir: storage.realStateDir,
    }).catch(error => this.#freeDisk(this.contents.work, error));
    // The agent may have gone ahead without it.
    git.signal.throwIfAborted();
    if (!this.record.copy) await records.setPlace(this.record.workspace, {root: snapshot.root, madeAt: 0});
    await this.update({
      snapshot: JSON.stringify(snapshot),
      hasModes: snapshot.hasModes ? 1 : 0,
      ...writer,
      beganAt,
    });
  }

  /** What has changed since the last step, as the work of whoever is at work now. It is not stored yet. */
  async look(work?: AgentWork): Promise<Step> {
    const {git, records, storage} = this.context;
    const {seq, root, copy, stage, beganAt, round} = this.record;
    const snapshot = await records.snapshotOf<Snapshot>(seq);
    if (!snapshot) throw new Error('it has no first snapshot');
    const {contents} = this;
    const asked = {snapshot, isCopy: copy !== null, git, contents, stateDir: storage.realStateDir};
    const now = await compare(asked).catch(error => this.#freeDisk(contents.scratch, error));
    const [seen, found] = [byPath(seenChanges(this.steps)), byPath(now.changes)];
    // Also if an earlier call of the conversation has changed the rules.
    const ignored = byPath(this.steps.flatMap(step => step.changes.filter(({isIgnored}) => isIgnored)));
    const since = [...new Map([...seen, ...found]).values()].map(change => ({
      ...change,
      before: seen.has(change.path) ? seen.get(change.path)?.after : change.before,
      after: found.has(change.path) ? change.after : change.before,
      isIgnored: change.isIgnored || ignored.has(change.path),
    }));
    const changes =
      work && !copy
        ? withEvidence(since.filter(differs), work, new Tree(root), snapshot.takenAt)
        : since.filter(differs);
    const writers = copy ? [] : await records.writersIn(root, beganAt ?? 0);
    const concurrentCalls = writers.flatMap(each => (each.seq === seq ? [] : each.callId));
    const by = stage === 'check' ? {author: stage} : {author: 'agent' as const, ...(round && {round})};
    return {...now, ...by, changes, notes: {...now.notes, concurrentCalls}};
  }

  /** A snapshot that has failed may have filled the disk that the journal needs. */
  async #freeDisk(folder: string, error: unknown): Promise<never> {
    this.context.storage.throwAway(folder);
    await this.context.storage.deleted();
    throw error;
  }

  async addStep(step: Step, fields?: Update): Promise<void> {
    this.context.git.signal.throwIfAborted();
    this.contents.secure(step.changes);
    await this.context.records.addStep(this.record.seq, this.steps.length, step, fields);
    this.steps.push(step);
    this.record = {...this.record, ...fields};
  }

  /** Runs `work` while no other process of the bridge changes the repository, with the record as it is then. */
  async locked<T>(work: () => Promise<T>): Promise<T> {
    const {git, storage, clock} = this.context;
    const {root, commonDir} = this.record;
    if (!existsSync(root)) throw invalid(`The call's repository ${root} is gone. Make that folder again.`);
    const gitDir =
      isRootOfRepository(root) && (commonDir ?? (await repositoryAt(git, root).catch(() => undefined))?.commonDir);
    const elsewhere = (): string => join(storage.area('locks'), hashOf(gitDir || root));
    return withLock(
      gitDir ? join(gitDir, 'subagent-bridge.lock') : undefined,
      elsewhere,
      clock,
      git.signal,
      async () => {
        await this.reload();
        return work();
      },
    );
  }

  /** Changes the user's files, all or none. What it overwrites is stored first, as a step. Call it in `locked`. */
  async change(author: Author, changes: Wanted[], isDryRun: boolean): Promise<Changed> {
    const {git, records} = this.context;
    const {seq, root, hasModes} = this.record;
    const tree = new Tree(root, hasModes === 1);
    const repeated = this.steps.slice(this.steps.findLastIndex(step => step.author !== author) + 1);
    const done = byPath(repeated.flatMap(step => step.changes));
    const planned = await plan(
      changes.map(change => ({...change, done: done.get(change.path)})),
      tree,
      git,
      this.contents,
    );
    const pathsOf = (some: Change[]): string[] => some.map(({path}) => path);
    const conflicts = pathsOf(planned.conflicts.filter(({isIgnored}) => !isIgnored));
    if (conflicts.length > 0) return {paths: [], conflicts, skipped: []};
    const changed = {paths: pathsOf(planned.writes), conflicts, skipped: pathsOf(planned.conflicts)};
    if (isDryRun) return changed;
    if (this.steps.some(step => step.author === 'undo' || step.author === 'apply')) removeDrafts(changes, tree);
    await this.addStep({author, changes: planned.writes, notes: {}});
    const moved = await write(planned.writes, root, this.contents, git.signal).catch(async error => {
      // It has changed nothing, and must not count as done. If this fails too, a repeat sees how the files are.
      await records.replaceSteps(seq, this.steps.length - 1).catch(() => {});
      throw error;
    });
    if (moved.length === 0) return changed;
    await records.replaceSteps(seq, this.steps.length - 1);
    return {paths: [], conflicts: moved, skipped: []};
  }

  /** What `putWorkIntoCopy` would find. */
  async conflictsInCopy(): Promise<string[]> {
    const tree = new Tree(this.record.copy ?? '', this.record.hasModes === 1);
    const {conflicts} = await plan(wholePatch(this.steps).changes, tree, this.context.git, this.contents);
    return conflicts.map(({path}) => path);
  }

  /** Puts the earlier work onto a copy that was made anew, perhaps at a newer commit. Gives the conflicts, and has then changed nothing. */
  async putWorkIntoCopy(onConflict: 'stop' | 'overwrite'): Promise<string[]> {
    const {git, records} = this.context;
    const {seq, copy, hasModes} = this.record;
    const [tree, earlier] = [new Tree(copy ?? '', hasModes === 1), wholePatch(this.steps)];
    const wanted = earlier.changes.map(change => ({...change, overwrites: onConflict === 'overwrite'}));
    const {writes, conflicts} = await plan(wanted, tree, git, this.contents);
    if (conflicts.length > 0) return conflicts.map(({path}) => path);
    await write(writes, tree.root, this.contents, git.signal);
    const {head} = await repositoryAt(git, tree.root);
    // At the old commit, the changes still start from what the user had then.
    const changes = onConflict === 'overwrite' ? earlier.changes : writes;
    const {madeFolders, removedFolders, unmarkedConflicts, sameChange} = earlier.notes;
    const notes = {madeFolders, removedFolders, conflicts: earlier.notes.conflicts, unmarkedConflicts, sameChange};
    this.steps = [{author: 'earlier', changes, notes, heads: {before: head, after: head}}];
    this.contents.secure(changes);
    await records.replaceSteps(seq, 0, ...this.steps);
    return [];
  }

  /** The copy, if it is still there and has not passed to a later call. */
  async ownCopy(): Promise<string | undefined> {
    const {copy, workspace, seq} = this.record;
    const isHolder =
      copy && existsSync(copy) && (await this.context.records.inWorkspace(workspace)).at(-1)?.seq === seq;
    return isHolder ? copy : undefined;
  }

  /** Gives those of the `kept` paths that it has moved to the call's kept files first. */
  removeCopy(kept: string[] = []): string[] {
    const {storage} = this.context;
    const {seq, copy} = this.record;
    if (!copy) return [];
    const [from, to] = [new Tree(copy), new Tree(storage.keptFolderOf(seq))];
    const moved = [...new Set(kept.map(path => path.replace(/\/$/, '')))].sort().filter(path => {
      if (!new Tree(copy).look(path)) return false;
      storage.area('kept');
      mkdirSync(to.fileOf(parentOf(path)), {recursive: true});
      rmSync(to.fileOf(path), {recursive: true, force: true});
      renameSync(from.fileOf(path), to.fileOf(path));
      return true;
    });
    removeCopyOf(this.record, storage);
    return moved;
  }

  /** All that is stored of it, and its copy. */
  async remove(): Promise<void> {
    if (await this.ownCopy()) this.removeCopy();
    this.context.storage.throwAway(this.context.storage.folderOf(this.record.callId));
    await this.context.records.remove(this.record);
  }
}
