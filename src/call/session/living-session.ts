import type {Outcome} from '../../outcome/outcome.js';
import type {LocalCall} from '../local-call.js';
import type {Scope} from '../scope.js';
import type {Marks} from '../turn/folder-settings.js';
import type {Keeper} from './keeper.js';

/** A call's place among the turns of a session. */
export type SessionTurn = {
  session: LivingSession;
  /** The id of the newest earlier turn that has a row, once the journal has been told of it. */
  recordedBefore(scope: Scope): Promise<string | undefined>;
  /** Waits until the earlier turns have settled, and the agent is this one's. Gives false if its verdict came first. */
  awaitEarlier(scope: Scope): Promise<boolean>;
};

/** Puts a session's turns in a row, and carries from each to the next what that needs. It holds no turn that has settled. */
export class LivingSession {
  readonly keeper: Keeper;
  /** Those that have not settled, oldest first. */
  readonly turns = new Set<LocalCall>();
  /** Where the conversation is. It `isSaved` once the agent has completed a turn there. */
  latest: {provider: string; sessionId: string; isSaved: boolean} | undefined;
  /** The folder's settings, as they were when `trust` was given. */
  trusted: Marks | undefined;
  /** The turn by which the next finds its conversation. One that holds the copy is never pruned, unlike a later one without it. */
  #lastRecorded: {id: string; holdsCopy: boolean} | undefined;

  /** It goes on in the conversation of the call that ended with `after`. */
  constructor(keeper: Keeper, after?: Outcome) {
    this.keeper = keeper;
    this.#lastRecorded = after && {id: after.id, holdsCopy: after.changes?.worktree !== undefined};
    if (after?.sessionId !== undefined)
      this.latest = {provider: after.provider, sessionId: after.sessionId, isSaved: true};
  }

  /** `begin` starts the call. */
  add(begin: (turn: SessionTurn) => LocalCall): LocalCall {
    const call = begin({
      session: this,
      recordedBefore: scope => this.#recordedBefore(scope),
      awaitEarlier: scope => this.#awaitEarlier(scope),
    });
    this.turns.add(call);
    void call.settled.opened.then(outcome => this.#settled(call, outcome));
    return call;
  }

  #before(call: LocalCall): LocalCall[] {
    const turns = [...this.turns];
    return turns.slice(0, turns.indexOf(call));
  }

  async #recordedBefore(scope: Scope): Promise<string | undefined> {
    // Only one live call may have a name.
    if (scope.spec.name !== undefined) await this.#awaitSettled(scope);
    for (const earlier of this.#before(scope.call).reverse()) {
      if (((await scope.until(earlier.admission.opened)) ?? 'refused') === 'refused') continue;
      earlier.recorder?.announce();
      return earlier.task.spec.id;
    }
    return this.#lastRecorded?.id;
  }

  async #awaitEarlier(scope: Scope): Promise<boolean> {
    await this.#awaitSettled(scope);
    if (!scope.decided.isOpen) await this.keeper.reserve(scope);
    return !scope.decided.isOpen;
  }

  async #awaitSettled(scope: Scope): Promise<void> {
    for (const earlier of this.#before(scope.call).reverse()) {
      if (!this.turns.has(earlier) || scope.decided.isOpen) continue;
      scope.note({type: 'queued', waitsFor: `the call ${earlier.task.spec.id} to end`});
      await scope.until(earlier.settled.opened);
    }
  }

  #settled(call: LocalCall, {id, provider, sessionId, turn, changes}: Outcome): void {
    this.turns.delete(call);
    if (call.admission.value !== 'refused' && (changes || !this.#lastRecorded?.holdsCopy))
      this.#lastRecorded = {id, holdsCopy: changes?.worktree !== undefined};
    if (sessionId === undefined) return;
    const isKnown =
      sessionId === call.task.spec.setup.resume || (sessionId === this.latest?.sessionId && this.latest.isSaved);
    this.latest = {provider, sessionId, isSaved: isKnown || turn === 'completed'};
  }
}
