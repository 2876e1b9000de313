// A reviewer's turn is a call within the call. So it has every guarantee of one, and its own answer, session and level, while its
// facts, its processes and its usage are the outer call's.
import type {Provider, Setup} from '../../contract.js';
import type {Fact} from '../../outcome/facts.js';
import type {Outcome} from '../../outcome/outcome.js';
import {allowanceOf} from '../../outcome/spending.js';
import {frozen, type ReviewerSpec, type Spec} from '../../request/spec.js';
import {LocalCall} from '../local-call.js';
import {runCall} from '../run-call.js';
import type {Scope} from '../scope.js';

/** A reviewer has no grant, no server and nobody to ask. */
export function specOfReviewer(
  {spec, log}: Scope,
  reviewer: ReviewerSpec,
  prompt: string,
  place: Partial<Setup>,
): Spec {
  const {id, timeoutMs, startupMs, teardownMs, approvalMs, watchdog, retries, maxWaitMs, jobs} = spec;
  const {reviewPermissions = 'read-only'} = spec;
  const {provider, protocol, model, effort, instructions} = reviewer;
  const {spending, transcript} = log.history;
  return frozen({
    ...{
      id,
      provider,
      protocol,
      prompt,
      timeoutMs,
      startupMs,
      teardownMs,
      approvalMs,
      watchdog,
      retries,
      maxWaitMs,
      jobs,
    },
    ...spending.leftOfCall(transcript.shares),
    ownBudget: allowanceOf(reviewer),
    setup: {cwd: spec.setup.cwd, permissions: reviewPermissions, model, effort, instructions, ...place},
    needsRecord: false,
    warnings: [],
  });
}

/** The inner calls of one scope, which ends them all at once. */
export class InnerCalls {
  readonly #scope: Scope;
  readonly #running = new Map<LocalCall, Promise<Outcome>>();

  constructor(scope: Scope) {
    this.#scope = scope;
    scope.defer(budget => {
      for (const call of this.#running.keys()) call.log.add({type: 'cancel'}, budget);
      return Promise.all(this.#running.values());
    });
  }

  /** Gives nothing once the scope has its verdict. Only the facts that are `wanted` reach the outer call. */
  async run(
    provider: Provider,
    spec: Spec,
    isWanted = (_fact: Fact): boolean => true,
  ): Promise<{number: number; outcome: Outcome} | undefined> {
    const {call: parent, decided, note} = this.#scope;
    if (decided.isOpen) return undefined;
    const {system, stages, stateDir, pauses, places} = parent.shared;
    const number = parent.log.history.reviewers.size + 1;
    const onFact = (fact: Fact): unknown => isWanted(fact) && note({type: 'reviewer', number, fact});
    const task = {spec, providers: [provider] as const, reviewers: []};
    const call = new LocalCall(task, {system, stages, stateDir, pauses, places, running: new Set()}, {parent, onFact});
    const running = runCall(call);
    this.#running.set(call, running);
    const outcome = await this.#scope.until(running);
    return outcome && {number, outcome};
  }
}
