import type {Scope} from './scope.js';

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
