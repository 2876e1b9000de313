// What a user asks of a recorded call's files.

import {BridgeError, invalid, messageOf} from '../base/errors.js';
import type {FileChange, Restoration} from '../outcome/outcome.js';
import {isInside, rootOf} from '../request/folder.js';
import {agentMayWrite} from '../request/spec.js';
import type {Entry} from '../store/entry.js';
import type {Applying} from '../workspace/apply.js';
import {findGit, NO_GIT} from '../workspace/find-git.js';
import type {Showing} from '../workspace/showing.js';
import type {Undoing} from '../workspace/undo.js';
import type {StoredCalls} from './stored-calls.js';
import {survivorsIn} from './survivors.js';

type Stoppable = {signal?: AbortSignal};

/** Each method refuses while a process of the call may still write. */
export class CallFiles {
  readonly #calls: StoredCalls;
  readonly #id: string;

  constructor(calls: StoredCalls, id: string) {
    this.#calls = calls;
    this.#id = id;
  }

  async diff(how: Showing = {}): Promise<{patch: string; warnings: string[]}> {
    await this.#requireRound(how);
    return this.#whenOver('The patch could not be made', why => this.#calls.settledWorkspaces.diff(this.#id, why, how));
  }

  async stat(how: Showing = {}): Promise<{files: FileChange[]; warnings: string[]}> {
    await this.#requireRound(how);
    return this.#whenOver('The changes could not be read', why =>
      this.#calls.settledWorkspaces.stat(this.#id, why, how),
    );
  }

  async undo({signal, ...how}: Undoing & Stoppable): Promise<Restoration> {
    const undone = await this.#whenOver(
      'The undo did not finish',
      why => this.#stoppable(this.#id, signal, () => this.#calls.settledWorkspaces.undo(this.#id, why, how)),
      true,
    );
    const {setup} = (await this.#calls.store.spec(this.#id)) ?? {};
    const added = setup && agentMayWrite(setup) ? (setup.addDirs ?? []) : [];
    const outside = added.filter(folder => !isInside(rootOf(setup?.cwd ?? ''), folder));
    const gap = `The added folder ${outside.join(', ')} is not covered: what the agent changed there stays.`;
    return {...undone, warnings: [...undone.warnings, ...(outside.length > 0 ? [gap] : [])]};
  }

  apply({
    branch: name,
    signal,
    ...how
  }: Omit<Applying, 'branch' | 'objections'> & Stoppable & {branch?: string}): Promise<Restoration> {
    const calls = this.#calls;
    const apply = async (why: string): Promise<Restoration> => {
      const id = await calls.settledWorkspaces.holderOf(this.#id);
      if (how.within && id !== this.#id)
        throw invalid(`The user has continued the call ${this.#id}, and can run "subagent-bridge apply ${id}".`);
      const {heading, createdAt} = await calls.entry(this.#id);
      const mark = `Made by ${heading.provider} in the call ${this.#id} of ${new Date(createdAt).toISOString()}.`;
      const branch = name === undefined ? undefined : {name, subject: heading.label ?? heading.prompt, mark};
      const applying = {...how, branch, objections: await this.#unpassed(id)};
      const applied = await this.#stoppable(id, signal, () => calls.settledWorkspaces.apply(id, why, applying));
      const later =
        id !== this.#id && applied.files.length > 0
          ? [`That includes what the conversation did later, up to the call ${id}.`]
          : [];
      return {...applied, warnings: [...later, ...applied.warnings]};
    };
    return this.#whenOver('The apply did not finish', apply, true);
  }

  discard(): Promise<{removed?: string; warnings: string[]}> {
    return this.#whenOver(
      'The worktree could not be removed',
      () => this.#calls.settledWorkspaces.discard(this.#id),
      true,
    );
  }

  async #requireRound({round}: Showing): Promise<void> {
    const outcome = round === undefined ? undefined : await this.#calls.outcome(this.#id);
    const count = outcome && (outcome.rounds?.length ?? 1);
    if (count !== undefined && Number(round) > count)
      throw invalid(`The call ${this.#id} has ${count} ${count === 1 ? 'round' : 'rounds'}, and so no round ${round}.`);
  }

  /** The work stops if it has changed no file yet, and finishes otherwise. */
  async #stoppable<T>(id: string, signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
    const reason = 'it was interrupted, and changed nothing';
    if (signal?.aborted) throw new BridgeError('FILES_UNAVAILABLE', reason);
    const stop = (): void => void this.#calls.workspaces.interrupt(id, reason).catch(() => {});
    signal?.addEventListener('abort', stop);
    return work().finally(() => signal?.removeEventListener('abort', stop));
  }

  /** In the user's own folder, an apply only takes back an undo, so a stage that was cut off does not stop it. */
  async #unpassed(id: string): Promise<string[]> {
    const [spec, outcome] = await Promise.all([this.#calls.store.spec(id), this.#calls.outcome(id)]);
    const codes = [outcome?.error?.code, outcome?.error?.cause?.code];
    const stages = (['check', 'review'] as const).filter(stage => spec?.[stage] !== undefined && !outcome?.[stage]?.ok);
    // A landing that was refused at its start has judged nothing.
    const before = spec?.continuation?.takesUp && outcome?.rounds?.length === 0 && !outcome.check && !outcome.review;
    if (before && spec.continuation) return this.#unpassed(spec.continuation.after);
    return stages.slice(0, 1).flatMap(stage => {
      if (codes.includes(`${stage.toUpperCase()}_FAILED` as never)) return `The ${stage} of the call ${id} failed.`;
      return spec?.worktree && !outcome?.landed ? `The call ${id} ended before its ${stage} had passed.` : [];
    });
  }

  /** `work` gets the likely reason, should the call have no snapshots. `isShared`: it concerns a worktree's later calls too. */
  async #whenOver<T>(failure: string, work: (why: string) => Promise<T>, isShared = false): Promise<T> {
    const calls = this.#calls;
    const entry = await calls.entry(this.#id);
    const hasWorktree = isShared && (await calls.store.spec(entry.id))?.worktree;
    const members = hasWorktree ? await calls.store.conversation(entry.conversation) : [entry];
    for (const each of members.filter(({seq}) => seq >= entry.seq)) await this.#requireOver(each);
    return work(await this.#whyNone()).catch(error => {
      if (error.code !== 'FILES_UNAVAILABLE') throw error;
      throw new BridgeError(
        error.code,
        `${failure}: ${messageOf(error).replace(/\.$/, '')}. Mend that, and run it again.`,
      );
    });
  }

  async #requireOver(entry: Entry): Promise<void> {
    const {id} = entry;
    const call = entry.state === 'settled' ? undefined : await this.#calls.stateOf(entry);
    if (call && 'state' in call)
      throw invalid(`The call ${id} is still ${call.state}, and may still write. Wait for it, or cancel it.`);
    if ((await survivorsIn(this.#calls)).some(survivors => survivors.id === id))
      throw invalid(
        `Processes of the call ${id} could not be ended, and may still write. "subagent-bridge show" names them; end them by hand.`,
      );
  }

  async #whyNone(): Promise<string> {
    const spec = await this.#calls.store.spec(this.#id);
    if (spec?.changes === false) return 'it was run with --no-changes';
    if (spec && !spec.worktree && !agentMayWrite(spec.setup) && spec.approvals !== 'ask') return 'it was read-only';
    return findGit() === undefined ? NO_GIT : 'its prompt never went out, or an older release ran it';
  }
}
