import type {Candidate} from '../outcome/facts.js';
import {type Allowance, allowanceOf} from '../outcome/spending.js';
import type {StageName} from '../outcome/stages.js';
import type {Scope} from './scope.js';

/** Opens the call's log with its plan. */
export function accept({call, spec, note}: Scope, stages: StageName[]): void {
  const {providers, validator} = call.task;
  const candidate = (own: Allowance & {provider: string}, index: number): Candidate => ({
    provider: own.provider,
    canResume: providers[index]?.supports.includes('resume'),
    ...allowanceOf(own),
  });
  const fallback = (spec.fallback ?? []).map((successor, index) => candidate(successor, index + 1));
  const {id, retries, ownBudget} = spec;
  note({type: 'accepted', id, ...candidate(spec, 0), hasSchema: !!validator, stages, retries, fallback, ownBudget});
  for (const message of spec.warnings) note({type: 'caveat', message});
}

/** Sees to it that a verdict comes when the time is up, or the caller's signal aborts. */
export async function keepDeadline(scope: Scope): Promise<void> {
  const {call, log, spec} = scope;
  const {signal} = call.task;
  // Also after a stage's own verdict, so that no other stage follows.
  const expire = (afterMs: number): void =>
    void log.addAfterCatchingUp(() => [{type: 'timer', reason: 'deadline', afterMs}], log.elapsedMs - afterMs);
  scope.defer(call.system.clock.after(spec.timeoutMs, () => expire(spec.timeoutMs)));
  // The caller gets its handle, and can listen, before anything happens.
  await Promise.resolve();
  const onAbort = (): void => (signal?.reason?.name === 'TimeoutError' ? expire(log.elapsedMs) : call.cancel());
  signal?.addEventListener('abort', onAbort);
  scope.defer(() => signal?.removeEventListener('abort', onAbort));
  if (signal?.aborted) onAbort();
}
