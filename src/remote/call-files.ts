// What a user asks of a recorded call's files.

import {whyNoGitAt} from '../changes/presence.js';
import type {Restoring, Showing} from '../changes/review.js';
import {conversationOf, type Entry} from '../journal/entry.js';
import {agentMayWrite} from '../request/spec.js';
import {BridgeError, invalid, messageOf} from '../settlement/errors.js';
import type {FileChange, Restoration} from '../settlement/outcome.js';
import type {StoredCalls} from './stored-calls.js';
import {survivorsIn} from './survivors.js';

/** Each method refuses while a process of the call may still write. */
export class CallFiles {
  readonly #calls: StoredCalls;
  readonly #id: string;

  constructor(calls: StoredCalls, id: string) {
    this.#calls = calls;
    this.#id = id;
  }

  diff(how: Showing = {}): Promise<{patch: string; warnings: string[]}> {
    return this.#whenOver('The patch could not be made', why => this.#calls.review.diff(this.#id, why, how), how.all);
  }

  stat(how: Showing = {}): Promise<{files: FileChange[]; warnings: string[]}> {
    return this.#whenOver('The changes could not be read', why => this.#calls.review.stat(this.#id, why, how), how.all);
  }

  undo(how: Pick<Restoring, 'force'>): Promise<Restoration> {
    return this.#whenOver('The undo did not finish', why => this.#calls.review.undo(this.#id, why, how), true);
  }

  apply({branch: name, ...how}: Omit<Restoring, 'branch'> & {branch?: string}): Promise<Restoration> {
    return this.#whenOver(
      'The apply did not finish',
      async why => {
        const {heading, createdAt} = await this.#calls.entry(this.#id);
        const {label, prompt, provider} = heading;
        const branch =
          name === undefined
            ? undefined
            : {
                name,
                subject: label ?? prompt,
                mark: `Made by ${provider} in the call ${this.#id} of ${new Date(createdAt).toISOString()}.`,
              };
        return this.#calls.review.apply(this.#id, why, {...how, branch});
      },
      true,
    );
  }

  discard(): Promise<string | undefined> {
    return this.#whenOver('The worktree could not be removed', () => this.#calls.review.discard(this.#id), true);
  }

  /** `work` gets the likely reason, should the call have no snapshots. `isShared`: it concerns a worktree's later calls too. */
  async #whenOver<T>(failure: string, work: (why: string) => Promise<T>, isShared = false): Promise<T> {
    const calls = this.#calls;
    const entry = await calls.entry(this.#id);
    const hasWorktree = isShared && (await calls.store.spec(entry.id))?.worktree;
    const members = hasWorktree ? await calls.store.conversation(conversationOf(entry)) : [entry];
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
    return (spec && whyNoGitAt(spec.setup.cwd)) ?? 'its prompt never went out, or an older release ran it';
  }
}
