// What a call takes over from the earlier calls of its conversation.

import {invalid} from '../base/errors.js';
import type {Origin} from '../request/check.js';
import {merged, nested} from '../request/option-keys.js';
import {OPTIONS} from '../request/options.js';
import {ACP_SESSION, optionsOf} from '../request/recorded.js';
import type {CallRequest, ContinueRequest, RecordedRequest} from '../request/request.js';
import {type StoredSpec, sessionAskedBy} from '../request/spec.js';
import type {Entry} from '../store/entry.js';
import {isObject} from '../wire/shape.js';
import type {StoredCalls} from './stored-calls.js';

export type Session = {provider: string; sessionId: string};

/** The call to continue. `provider` has the conversation's session, and after a fallback is not that of the `spec`. */
export type Earlier = {entry: Entry; spec: StoredSpec; provider: string};

/** The newest that these calls have left. */
export async function sessionOf(entries: Entry[], calls: StoredCalls): Promise<Session | undefined> {
  for (const {id} of entries.toReversed()) {
    const [outcome, spec] = await Promise.all([calls.outcome(id), calls.store.spec(id)]);
    if (!outcome || !spec) continue;
    const asked = {provider: spec.provider, sessionId: sessionAskedBy(spec)};
    const {provider = spec.provider, sessionId} =
      [asked, ...(outcome.attempts ?? []), outcome].findLast(each => each.sessionId !== undefined) ?? {};
    if (sessionId !== undefined) return {provider, sessionId};
  }
  return undefined;
}

export function lackOfSession(id: string): string {
  return `The call ${id} has no session to go on with, since its agent never began one. Start the task again with "run".`;
}

export async function earlierCall(id: string, calls: StoredCalls): Promise<Earlier> {
  const entry = await calls.entry(id);
  const [spec, members] = await Promise.all([calls.store.spec(id), calls.store.conversation(entry.conversation)]);
  if (!spec) throw invalid(`The call ${id} has been pruned.`);
  if (spec.reviewOf) throw invalid(`The call ${id} is a review, and has no conversation. Start the work with "run".`);
  const session = await sessionOf(members, calls);
  if (!session && members.every(({state}) => state === 'settled')) throw invalid(lackOfSession(id));
  return {entry, spec, provider: session?.provider ?? spec.provider};
}

/** The whole request: what `given` leaves out is as in the earlier call. */
export function continued(earlier: Earlier, given: ContinueRequest): [CallRequest, Origin] {
  const {entry, spec, provider} = earlier;
  if (!isObject(given)) throw invalid('`continue` takes a request: an object with `prompt`.');
  refuseChanges(given, spec, provider);
  requireUnstored(given, spec, entry.id);
  const {worktree = given.land || spec.worktree, cwd = spec.setup.cwd} = given;
  const inherited = {
    ...inheritedFrom(earlier),
    // It was meant for another folder.
    ...((!worktree !== !spec.worktree || cwd !== spec.setup.cwd) && {prepare: undefined}),
    // These two cannot go with what is given.
    ...(worktree && {changes: undefined}),
    ...(given.onApproval && {approvals: undefined}),
  };
  const keepsTrust = spec.setup.trust && given.trust === undefined;
  return [merged(inherited, given), {continuation: {after: entry.id, conversation: entry.conversation, keepsTrust}}];
}

/**
 * After a fallback, the model is that of the agent that has the session, and those after it can still take over. So can those before it, if
 * the call could wait: they may only have been paused.
 */
export function inheritedFrom({spec, provider}: Earlier): Omit<RecordedRequest, 'prompt'> {
  const stored = optionsOf(spec);
  const kept = OPTIONS.filter(({isInherited}) => isInherited).map(({key}) => [key, stored[key]]);
  const {model, effort} = spec.fallback?.find(each => each.provider === provider) ?? spec.setup;
  const names = [spec, ...(spec.fallback ?? [])].map(each => each.provider);
  const fallback = names.filter((name, place) =>
    spec.maxWaitMs === undefined ? place > names.indexOf(provider) : name !== provider,
  );
  return merged({...nested(Object.fromEntries(kept)), provider, model, effort, fallback}) as RecordedRequest;
}

function refuseChanges(given: Partial<CallRequest>, spec: StoredSpec, provider: string): void {
  if (given.resume !== undefined || (given.provider ?? provider) !== provider)
    throw invalid(
      `The conversation goes on in its own session, with ${provider}. Leave out \`resume\` and \`provider\`.`,
    );
  if (given.base !== undefined && spec.worktree)
    throw invalid('The conversation has its worktree already. Leave out --base (`base`).');
}

export function requireUnstored(
  {mcpServers, tools, onApproval, approvals}: Partial<CallRequest>,
  spec: StoredSpec,
  id: string,
): void {
  // An editor brought these, and its user cannot give them again. The new call goes without, and so may do less.
  if (spec.metadata?.[ACP_SESSION] !== undefined) return;
  const servers = Object.keys(spec.setup.mcpServers ?? {});
  if (servers.length > 0 && mcpServers === undefined)
    throw invalid(
      `The call ${id} had MCP servers (${servers.join(', ')}), whose keys are never stored. Pass --mcp-config (\`mcpServers\`) again; one that names no server goes on without them.`,
    );
  const functions = Object.keys(spec.setup.tools ?? {});
  if (functions.length > 0 && tools === undefined)
    throw invalid(
      `The call ${id} had \`tools\` (${functions.join(', ')}), which cannot be stored. Pass them again, or go on without them by --no-tools (\`tools: {}\`).`,
    );
  if (spec.hasCallback && !onApproval && !approvals)
    throw invalid(
      `The call ${id} had \`onApproval\`, which cannot be stored. Pass it again, or --approvals (\`approvals\`) ask or deny.`,
    );
}
