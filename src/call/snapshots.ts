import {within} from '../base/clock.js';
import {formatDuration} from '../base/duration.js';
import {CallFailure, messageOf} from '../base/errors.js';
import {agentWorkIn, recordChanges} from '../registry/record-changes.js';
import {agentMayWrite, type Spec} from '../request/spec.js';
import type {AgentWork} from '../workspace/authorship.js';
import {findGit} from '../workspace/find-git.js';
import type {Workspaces} from '../workspace/index.js';
import type {Writer} from '../workspace/workspace.js';
import type {LocalCall} from './local-call.js';
import type {Scope} from './scope.js';

const MAX_MS = 30_000;
const MAY_HOLD_CHECK_EDITS = "What the check has left may be among the call's changes, since a snapshot failed";

export function tracksChanges({worktree, changes, setup, hasCallback, approvals, review, reviewOf}: Spec): boolean {
  const mayChange = agentMayWrite(setup) || hasCallback || approvals === 'ask' || review !== undefined;
  return worktree || (changes !== false && !reviewOf && mayChange);
}

/** The snapshots of a running call's files: one before the first turn, one wherever another takes over the writing, and the last. */
export class Snapshots {
  /** Never rejects. The prompt goes out only after this. */
  taken: Promise<void> | undefined;
  readonly #call: LocalCall;
  readonly #acceptedAt: number;
  /** Whose work a change in the folder now is. */
  #writer: 'agent' | 'check' | undefined;

  constructor(call: LocalCall) {
    this.#call = call;
    this.#acceptedAt = call.system.clock.date() - (call.beginning.queued?.ageMs ?? 0);
  }

  get hasWorkspace(): boolean {
    return this.#writer !== undefined;
  }

  /** A copy has to be closed at the end, even if no turn comes. */
  noteCopy(): void {
    this.#writer = 'agent';
  }

  /** The copy starts from a branch's tip now, so its next writer needs a new first snapshot. */
  noteRebase(): void {
    this.taken = undefined;
  }

  /** Returns at once, so that the agent starts meanwhile. */
  beforeTurn(scope: Scope): void {
    const {round} = scope.log.history.stage.attempt;
    if (this.taken && this.#writer === 'check') this.taken = this.#afterCheck(scope, round);
    else if (!this.taken && findGit() !== undefined) this.taken = this.#takeFirst(scope, {stage: 'agent', round});
  }

  /** So that what a check leaves is no part of the changes. Gives what the turn has changed, if that is known. */
  async afterTurn(scope: Scope): Promise<Awaited<ReturnType<Workspaces['endTurn']>>> {
    const {call, spec} = scope;
    if (!this.taken) return undefined;
    // A turn that an earlier call had completed has not waited for it.
    await scope.until(this.taken);
    if (scope.decided.isOpen) return undefined;
    const {workspaces} = call.stored;
    this.#writer = 'check';
    const ending = workspaces.endTurn(spec.id, this.#agentWork);
    const problem = await scope.until(this.#problemOf(ending));
    if (problem === undefined) return scope.decided.isOpen || call.settling.isOpen ? undefined : ending;
    workspaces.interrupt(spec.id).catch(() => {});
    this.#failIfNeeded(problem);
    call.warn(`${MAY_HOLD_CHECK_EDITS}: ${problem}.`);
    return undefined;
  }

  async beforeCheck(scope: Scope): Promise<void> {
    if (this.taken || !this.hasWorkspace) return;
    this.taken = this.#takeFirst(scope, {stage: 'check'});
    await scope.until(this.taken);
  }

  /** Never rejects. */
  takeLast(): Promise<void> {
    const {spec, log, stored} = this.#call;
    return recordChanges(spec.id, log, stored, {work: this.#agentWork});
  }

  get #agentWork(): AgentWork {
    return agentWorkIn(this.#call.log, this.#acceptedAt, this.#call.system.clock.date());
  }

  async #takeFirst({call, spec, note}: Scope, writer: Writer): Promise<void> {
    const {workspaces} = call.stored;
    this.#writer = writer.stage;
    // Other calls and `prune` go by the journal to tell whether a record is alive.
    call.recorder?.announce();
    const problem = await this.#problemOf(workspaces.begin(spec.id, spec.setup.cwd, spec.worktree === true, writer));
    if (problem === undefined || this.#failIfNeeded(problem)) return;
    const message = `The call has no patch and no undo, since the first snapshot failed: ${problem}. Mend that, or pass --no-changes.`;
    workspaces.giveUp(spec.id, message).catch(() => {});
    call.warn(message);
    // While there is still time to cancel.
    note({type: 'notice', code: 'no-snapshot', message: 'The call will have no patch and no undo.'});
  }

  async #afterCheck({call, spec, decided}: Scope, round: number): Promise<void> {
    const {workspaces} = call.stored;
    const problem = await this.#problemOf(workspaces.endCheck(spec.id));
    if (decided.isOpen) return;
    if (problem !== undefined) call.warn(`${MAY_HOLD_CHECK_EDITS}: ${problem}.`);
    this.#writer = 'agent';
    const lastProblem = await this.#problemOf(workspaces.resumeAgent(spec.id, round));
    if (lastProblem !== undefined) this.#failIfNeeded(lastProblem);
  }

  /** A review or a landing cannot do without snapshots. Gives whether the call has one. */
  #failIfNeeded(problem: string): boolean {
    const {spec, log} = this.#call;
    if (!spec.review && !spec.land) return false;
    const message = `The work cannot be ${spec.land ? 'landed' : 'reviewed'}, since a snapshot failed: ${problem}.`;
    log.fail(new CallFailure('PREPARE_FAILED', message, 'snapshot'));
    return true;
  }

  /** Why the work was not done in its time, if it was not. A failure after the call's last stage is nobody's concern. */
  async #problemOf(work: Promise<unknown>): Promise<string | undefined> {
    const {spec, system, settling} = this.#call;
    // The wait is part of the agent's start, and must not end the call.
    const ms = Math.ceil(Math.min(MAX_MS, spec.startupMs / 2, spec.timeoutMs / 2));
    const done = work.then(
      () => ({problem: undefined}),
      error => ({problem: messageOf(error).replace(/\.$/, '')}),
    );
    const {problem} = (await within(system.clock, ms, settling.unless(done))) ?? {
      problem: `it took longer than ${formatDuration(ms)}`,
    };
    return settling.isOpen ? undefined : problem;
  }
}
