import {within} from '../base/clock.js';
import {formatDuration} from '../base/duration.js';
import {messageOf} from '../base/errors.js';
import {agentWorkIn, recordChanges} from '../registry/record-changes.js';
import {agentMayWrite, type Spec} from '../request/spec.js';
import type {AgentWork} from '../workspace/authorship.js';
import {findGit} from '../workspace/find-git.js';
import type {LocalCall} from './local-call.js';
import type {Scope} from './scope.js';

const MAX_MS = 30_000;
const MAY_HOLD_CHECK_EDITS = "What the check has left may be among the call's changes, since a snapshot failed";

export function tracksChanges({worktree, changes, setup, hasCallback, approvals}: Spec): boolean {
  return worktree || (changes !== false && (agentMayWrite(setup) || hasCallback || approvals === 'ask'));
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
    this.#acceptedAt = call.system.clock.date();
  }

  get hasWorkspace(): boolean {
    return this.#writer !== undefined;
  }

  /** A copy has to be closed at the end, even if no turn comes. */
  noteCopy(): void {
    this.#writer = 'agent';
  }

  /** Returns at once, so that the agent starts meanwhile. */
  beforeTurn(scope: Scope): void {
    if (this.#writer === 'check') this.taken = this.#afterCheck(scope);
    else if (!this.taken && findGit() !== undefined) this.taken = this.#takeFirst(scope);
  }

  /** So that what the check leaves is no part of the changes. */
  async beforeCheck(scope: Scope): Promise<void> {
    if (!this.hasWorkspace) return;
    const {call, spec} = scope;
    const {workspaces} = call.stored;
    this.#writer = 'check';
    const problem = await scope.until(this.#problemOf(workspaces.endStage(spec.id, this.#agentWork, 'check')));
    if (problem === undefined) return;
    workspaces.interrupt(spec.id).catch(() => {});
    call.warn(`${MAY_HOLD_CHECK_EDITS}: ${problem}.`);
  }

  /** Never rejects. */
  takeLast(): Promise<void> {
    const {spec, log, stored} = this.#call;
    return recordChanges(spec.id, log, stored, {hasRun: log.history.hasPrompted, work: this.#agentWork});
  }

  get #agentWork(): AgentWork {
    return agentWorkIn(this.#call.log, this.#acceptedAt, this.#call.system.clock.date());
  }

  async #takeFirst({call, spec, note}: Scope): Promise<void> {
    const {workspaces} = call.stored;
    this.#writer = 'agent';
    // Other calls and `prune` go by the journal to tell whether a record is alive.
    call.recorder?.announce();
    const problem = await this.#problemOf(workspaces.begin(spec.id, spec.setup.cwd, spec.worktree === true));
    if (problem === undefined) return;
    const message = `The call has no patch and no undo, since the first snapshot failed: ${problem}. Mend that, or pass --no-changes.`;
    workspaces.giveUp(spec.id, message).catch(() => {});
    call.warn(message);
    // While there is still time to cancel.
    note({type: 'notice', code: 'no-snapshot', message: 'The call will have no patch and no undo.'});
  }

  async #afterCheck({call, spec, decided}: Scope): Promise<void> {
    const {workspaces} = call.stored;
    const problem = await this.#problemOf(workspaces.endStage(spec.id, this.#agentWork));
    if (decided.isOpen) return;
    if (problem !== undefined) call.warn(`${MAY_HOLD_CHECK_EDITS}: ${problem}.`);
    this.#writer = 'agent';
    await this.#problemOf(workspaces.resumeAgent(spec.id));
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
