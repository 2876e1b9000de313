// The requests of `retry` and `land`: that of an earlier call, with the limits and the unstored options that are given now.
import {invalid} from '../base/errors.js';
import type {Outcome} from '../outcome/outcome.js';
import type {Origin} from '../request/check.js';
import {merged} from '../request/option-keys.js';
import {type CallRequest, OF_THE_TASK, type TakeUpRequest} from '../request/request.js';
import type {StoredSpec} from '../request/spec.js';
import type {Entry} from '../store/entry.js';
import {isObject} from '../wire/shape.js';
import {inheritedFrom, requireUnstored, sessionOf} from './continuation.js';
import type {StoredCalls} from './stored-calls.js';

type Member = {entry: Entry; spec: StoredSpec};

/** Gives the outcome instead if the call is `ok`, or one that has taken it up since. */
export async function retryOf(
  id: string,
  given: TakeUpRequest,
  calls: StoredCalls,
): Promise<[CallRequest, Origin] | Outcome> {
  refuseOtherTask('retry', given);
  const {members, named} = await conversationOf(id, calls);
  const last = members.at(-1) ?? named;
  const state = await calls.stateOf(named.entry);
  if ('ok' in state && state.ok) return state;
  if (members.some(({entry, spec}) => entry.seq > named.entry.seq && !spec.continuation?.takesUp))
    throw invalid(`The conversation of the call ${id} has gone on since. Its last call is ${last.entry.id}.`);
  const lastState = last === named ? state : await calls.stateOf(last.entry);
  if ('state' in lastState)
    throw invalid(`The call ${last.entry.id} is still ${lastState.state}. Wait for it, or cancel it.`);
  if (lastState.ok) return lastState;
  const {name, base, land, onto, reviewOf, schemaDraft, setup} = last.spec;
  const ofPrompt = {
    ...{name, base, land, onto, images: setup.images?.map(({path}) => path)},
    schema: setup.schema && {...setup.schema, ...(schemaDraft && {$schema: schemaDraft})},
  };
  const [request, origin] = await takenUp('retry', last, members, [ofPrompt, given], calls);
  return [request, {...origin, reviewOf}];
}

export async function landingOf(id: string, given: TakeUpRequest, calls: StoredCalls): Promise<[CallRequest, Origin]> {
  refuseOtherTask('land', given);
  const {members, named} = await conversationOf(id, calls);
  const inCopy = members.filter(({spec}) => spec.worktree && !spec.reviewOf);
  const last = inCopy.findLast(({spec}) => spec.setup.permissions !== 'read-only') ?? inCopy.at(-1);
  if (!last || !named.spec.worktree)
    throw invalid(
      `The call ${id} had no worktree, so what it changed is in your folder. Commit that yourself, or run the task with --land.`,
    );
  // This settles one whose host has died.
  await calls.get(last.entry.id);
  const ids = members.map(({entry}) => entry.id);
  const onto = given.onto ?? last.spec.onto ?? (await calls.settledWorkspaces.branchOf(ids));
  if (onto === '')
    throw invalid(`No branch was checked out when the call ${id} began. Name one with --onto (\`onto\`).`);
  const {check, review} = inheritedFrom({...named, provider: named.spec.provider});
  const asked = {check: last.spec.check ?? check, ...(!last.spec.review && {review}), land: true, onto};
  return takenUp('land', last, members, [asked, given], calls);
}

function refuseOtherTask(what: string, given: TakeUpRequest): void {
  if (!isObject(given)) throw invalid(`\`${what}\` takes an object of options, such as {timeoutMs: 60000}.`);
  const other = OF_THE_TASK.find(key => Reflect.get(given, key) !== undefined);
  if (other) throw invalid(`\`${what}\` keeps the task as it is. Leave out \`${other}\`, or use \`continue\`.`);
  if (given.check === false || given.review === false || (Array.isArray(given.review) && given.review.length === 0))
    throw invalid(
      `\`${what}\` drops no check and no review. To take the work as it is, use "subagent-bridge apply --force".`,
    );
}

async function conversationOf(id: string, calls: StoredCalls): Promise<{members: Member[]; named: Member}> {
  const entries = await calls.store.conversation((await calls.entry(id)).conversation);
  const specs = await Promise.all(entries.map(entry => calls.store.spec(entry.id)));
  const members = entries.flatMap((entry, index) => (specs[index] ? {entry, spec: specs[index]} : []));
  const named = members.find(({entry}) => entry.id === id);
  if (!named) throw invalid(`The call ${id} has been pruned.`);
  return {members, named};
}

async function takenUp(
  takesUp: 'retry' | 'land',
  {entry, spec}: Member,
  members: Member[],
  [kept, given]: [Partial<CallRequest>, TakeUpRequest],
  calls: StoredCalls,
): Promise<[CallRequest, Origin]> {
  requireUnstored(given, spec, entry.id);
  const session = await sessionOf(
    members.map(each => each.entry),
    calls,
  );
  const inherited = inheritedFrom({entry, spec, provider: session?.provider ?? spec.provider});
  // The bridge's own keys say who has started a call, and with which program.
  const notes = Object.entries(spec.metadata ?? {}).filter(([key]) => !key.startsWith('bridge_'));
  const metadata = {...Object.fromEntries(notes), ...given.metadata};
  const answering = given.onApproval && {approvals: undefined};
  const request = merged({...inherited, ...answering}, kept, given, {prompt: spec.prompt, metadata});
  const keepsTrust = spec.setup.trust && given.trust === undefined;
  return [
    request,
    {subject: spec.subject, continuation: {after: entry.id, conversation: entry.conversation, keepsTrust, takesUp}},
  ];
}
