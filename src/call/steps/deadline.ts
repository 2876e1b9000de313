import type {Candidate} from '../../settlement/facts.js';
import {type Allowance, allowanceOf} from '../../settlement/spending.js';
import type {Step} from '../scope.js';

/** Opens the call's log, and sees to it that a verdict comes in time. */
export const deadline: Step = async (scope, next) => {
  const {call, log, spec} = scope;
  const {providers, signal, validator} = call.task;
  const candidate = (own: Allowance & {provider: string}, index: number): Candidate => ({
    provider: own.provider,
    canResume: providers[index]?.supports.includes('resume'),
    ...allowanceOf(own),
  });
  const fallback = (spec.fallback ?? []).map((successor, index) => candidate(successor, index + 1));
  const {id, retries, ownBudget} = spec;
  scope.note({
    type: 'accepted',
    id,
    ...candidate(spec, 0),
    hasSchema: !!validator,
    ...(spec.check && {hasCheck: true}),
    retries,
    fallback,
    ownBudget,
  });
  for (const message of spec.warnings) scope.note({type: 'caveat', message});

  // Also after an attempt's own verdict, so that no retry follows.
  const expire = (afterMs: number): void =>
    void log.addAfterCatchingUp(() => [{type: 'timer', reason: 'deadline', afterMs}], log.elapsedMs - afterMs);
  scope.defer(call.system.clock.after(spec.timeoutMs, () => expire(spec.timeoutMs)));
  // The caller gets its handle, and can listen, before anything happens.
  await Promise.resolve();
  const onAbort = (): void => (signal?.reason?.name === 'TimeoutError' ? expire(log.elapsedMs) : call.cancel());
  signal?.addEventListener('abort', onAbort);
  scope.defer(() => signal?.removeEventListener('abort', onAbort));
  if (signal?.aborted) onAbort();
  await next();
};
