// The files of a recorded call: their account at its end, and what a user asks of them afterwards.
import type {Ending} from '../changes/ledger.js';
import {whyNoGitAt} from '../changes/presence.js';
import type {Restoring} from '../changes/review.js';
import type {CallLog} from '../log/call-log.js';
import {agentMayWrite} from '../request/spec.js';
import {BridgeError, invalid, messageOf} from '../settlement/errors.js';
import type {FileChange, Restoration} from '../settlement/outcome.js';
import {unaccounted} from '../settlement/verdicts.js';
import {shareOf, withinTicks} from '../time/budget.js';
import type {StoredCalls} from './stored-calls.js';

const BESIDE_SURVIVORS =
  'Processes of the call were left when the second snapshot was taken, so it may lack what they wrote later.';

/** Takes the second snapshot, within the teardown's budget, and notes what it shows. Never rejects. */
export async function closeAccount(id: string, log: CallLog, calls: StoredCalls, ending: Ending): Promise<void> {
  const {budget, arbiter} = log;
  const closing = calls.ledger.close(id, {
    ...ending,
    doubt: arbiter.ranges.open.length > 0 ? BESIDE_SURVIVORS : undefined,
  });
  const failed = (cause: string): Awaited<typeof closing> => ({warnings: [unaccounted(cause)]});
  const inTime = await withinTicks(
    {...budget, ms: shareOf(budget, 'snapshot')},
    closing.catch(error => failed(messageOf(error))),
  );
  const {changes, warnings} = inTime ?? failed('it did not fit into --teardown (`teardownMs`)');
  if (changes) log.add({type: 'changes', ...changes});
  for (const message of warnings) log.add({type: 'caveat', message});
}

/** Each method refuses while a process of the call may still write. */
export class CallFiles {
  readonly #calls: StoredCalls;
  readonly #id: string;

  constructor(calls: StoredCalls, id: string) {
    this.#calls = calls;
    this.#id = id;
  }

  diff(within?: readonly string[]): Promise<{patch: string; warnings: string[]}> {
    return this.#whenOver('The patch could not be made', why => this.#calls.review.diff(this.#id, why, within));
  }

  stat(): Promise<{files: FileChange[]; warnings: string[]}> {
    return this.#whenOver('The changes could not be read', why => this.#calls.review.stat(this.#id, why));
  }

  undo(how: Pick<Restoring, 'force'>): Promise<Restoration> {
    return this.#whenOver('The undo did not finish', why => this.#calls.review.undo(this.#id, why, how));
  }

  apply({branch: name, ...how}: Omit<Restoring, 'branch'> & {branch?: string}): Promise<Restoration> {
    return this.#whenOver('The apply did not finish', async why => {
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
    });
  }

  discard(): Promise<string | undefined> {
    return this.#whenOver('The worktree could not be removed', () => this.#calls.review.discard(this.#id));
  }

  /** `work` gets the likely reason, should the call have no snapshots. */
  async #whenOver<T>(failure: string, work: (why: string) => Promise<T>): Promise<T> {
    const [calls, id] = [this.#calls, this.#id];
    const call = await calls.stateOf(await calls.entry(id));
    if ('state' in call)
      throw invalid(`The call ${id} is still ${call.state}, and may still write. Wait for it, or cancel it.`);
    if ((await calls.survivors()).some(survivors => survivors.id === id))
      throw invalid(
        `Processes of the call ${id} could not be ended, and may still write. "subagent-bridge show" names them; end them by hand.`,
      );
    return work(await this.#whyNone()).catch(error => {
      if (error.code !== 'FILES_UNAVAILABLE') throw error;
      throw new BridgeError(
        error.code,
        `${failure}: ${messageOf(error).replace(/\.$/, '')}. Mend that, and run it again.`,
      );
    });
  }

  async #whyNone(): Promise<string> {
    const spec = await this.#calls.store.spec(this.#id);
    if (spec?.changes === false) return 'it was run with --no-changes';
    if (spec && !spec.worktree && !agentMayWrite(spec.setup)) return 'it was read-only';
    return (spec && whyNoGitAt(spec.setup.cwd)) ?? 'its prompt never went out, or an older release ran it';
  }
}
