import {within} from '../../base/clock.js';
import {CallFailure} from '../../base/errors.js';
import {callsStartingWith} from '../../registry/call-names.js';
import type {StoredCalls} from '../../registry/stored-calls.js';
import type {Spec} from '../../request/spec.js';
import type {Scope} from '../scope.js';

/** The call can do without the journal. */
const LOOK_MS = 1000;

type Finding = {warning?: string; refusal?: string};

/** Holds a `resume` against what the journal knows of that session. */
export async function checkResume(scope: Scope): Promise<void> {
  const {call, spec} = scope;
  const {resume: session} = call.task.spec.setup;
  const calls = call.shared.hosted?.stored;
  if (session === undefined || !calls || call.restorer || call.conversation.isOpen) return;
  const looking = scope.until(findingOn(session, spec, calls)).catch(() => undefined);
  const {warning, refusal} = (await within(call.system.clock, Math.min(LOOK_MS, spec.timeoutMs / 10), looking)) ?? {};
  if (refusal) throw new CallFailure('SESSION_NOT_FOUND', refusal);
  if (warning) call.warn(warning);
}

async function findingOn(session: string, {setup}: Spec, calls: StoredCalls): Promise<Finding> {
  const store = calls.waiting({isBounded: true});
  const last = await store.lastInSession(session);
  if (!last) {
    const named = await store.entry(session);
    // A caller may well name a call after the session that it resumes.
    const isOwnName = named && (await store.spec(session))?.setup.resume === session;
    const meant = named ? !isOwnName : (await callsStartingWith(session, store)).length > 0;
    const refusal = `${session} names a call, and no session. Use "subagent-bridge continue ${session}" (\`bridge.continue\`).`;
    return meant ? {refusal} : {};
  }
  const place = (await store.spec(last.id))?.worktree ? 'a worktree' : last.heading.cwd;
  if (place === setup.cwd) return {};
  return {
    warning: `The session was last in ${place}, and this call works in ${setup.cwd}. To go on where it was, use "subagent-bridge continue ${last.id}".`,
  };
}
