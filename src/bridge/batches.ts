// From each way to ask for a batch to the tasks that a host begins, or that a worker is handed.
import {invalid} from '../base/errors.js';
import {sharedFailureIn} from '../call/batch/stop-rules.js';
import type {ErrorCode, Outcome} from '../outcome/outcome.js';
import {isUsageLimit} from '../outcome/pause.js';
import type {Handoff} from '../registry/handoff.js';
import type {StoredCalls} from '../registry/stored-calls.js';
import {landingOf, retryOf} from '../registry/taken-up.js';
import {
  asBatch,
  BATCH_LIMITS,
  type BatchLimits,
  type BatchPrompt,
  checkPrompts,
  type Tasks,
  withOwnPrompt,
} from '../request/batch.js';
import type {Task} from '../request/check.js';
import type {BatchRequest, TakeUpRequest} from '../request/request.js';
import {check, checkFields, text} from '../request/value-types.js';
import type {Entry} from '../store/entry.js';
import {isObject} from '../wire/shape.js';
import type {WhichBatch} from './api.js';
import type {Host} from './host.js';

const PLACEHOLDER = '-';
/** After these the agent had finished, so the work is whole, and a landing judges it again. */
const FAILED_AFTER_TURN: (ErrorCode | undefined)[] = ['CHECK_FAILED', 'REVIEW_FAILED', 'LAND_FAILED'];

/** Throws a `BridgeError` if the request or any prompt is wrong. */
export function tasksOfEach(
  host: Host,
  prompts: readonly BatchPrompt[],
  request: BatchRequest,
  limits: BatchLimits,
): Tasks {
  checkFields('A batch', limits, BATCH_LIMITS);
  refuseId(request);
  const {prompt: preamble} = request;
  if (preamble !== undefined && typeof preamble !== 'string')
    throw invalid('`prompt` is a text that goes before each task.');
  const checked = checkPrompts(prompts, preamble);
  const accepted = host.accept({...request, prompt: PLACEHOLDER});
  const {random} = host.shared.system;
  const tasks = checked.map(own =>
    withOwnPrompt(accepted, PLACEHOLDER, {...own, id: random.uuid(), preamble}),
  ) as Tasks;
  const {id} = accepted.spec;
  return asBatch(tasks, {id, name: request.name ?? `batch-${id.slice(0, 6)}`, ...limits});
}

/** For each task of the batch, in its order: the call to begin, or its outcome if there is nothing to do. */
export async function tasksOfBatch(
  host: Host,
  which: WhichBatch,
  request: TakeUpRequest,
  limits: BatchLimits,
): Promise<(Task | Outcome)[]> {
  if (!isObject(which)) throw invalid('Say which batch: {prompts}, {retryOf: name} or {landingOf: name}.');
  if ('prompts' in which) return tasksOfEach(host, which.prompts, request as BatchRequest, limits);
  const [name, takesUp] = 'retryOf' in which ? [which.retryOf, 'retry'] : [which.landingOf, 'land'];
  check('name', text('NAME'), name ?? null);
  checkFields('A batch', limits, BATCH_LIMITS);
  refuseId(request);
  if (request.name !== undefined) throw invalid('The batch keeps its name. Leave out --name (`name`).');
  const calls = await host.journalWith(name, takesUp);
  const entries = await calls.membersOf(name);
  const running = entries.find(({state}) => state !== 'settled');
  if (running)
    throw invalid(`The batch ${name} is not over: ${running.id} is ${running.state}. Wait for it, or cancel it.`);
  const batch = await calls.store.batchNamed(name);
  if (!batch) throw invalid(`There is no batch "${name}" in ${calls.folder}.`);
  const isDue = await (takesUp === 'retry' ? needsRetry : canLand)(calls);
  const branches = new Map<string, string>();
  const found: (Task | Outcome)[] = [];
  for (const entry of entries) {
    const asked = isDue(entry) && (await (takesUp === 'retry' ? retryOf : landingOf)(entry.id, request, calls));
    found.push(
      Array.isArray(asked) ? host.accept(asked[0], asked[1], branches) : ((await calls.stateOf(entry)) as Outcome),
    );
  }
  const {jobs = batch.jobs, totalTokens = batch.totalTokens} = limits;
  const tasks = found.filter(each => 'spec' in each);
  if (takesUp === 'land') requireOneBranch(name, tasks, entries);
  const joined = tasks.length === 0 ? [] : asBatch(tasks as Tasks, {...batch, jobs, totalTokens}).toReversed();
  return found.map(each => ('spec' in each ? (joined.pop() as Task) : each));
}

/** From what the launcher has seen of the first call that the worker runs. That call's own failure stops no other. */
export async function handoffOfBatch(
  ofFirst: Handoff,
  which: WhichBatch,
  found: (Task | Outcome)[],
  calls: StoredCalls,
): Promise<Handoff> {
  const tasks = found.filter(each => 'spec' in each);
  const id = tasks[0]?.spec.batch?.name ?? String(Object.values(which)[0]);
  const handoff = {...ofFirst, id, calls: found.map(each => ('spec' in each ? each.spec.id : each.id))};
  const first = tasks.length > 1 && ofFirst.found ? await calls.outcome(ofFirst.id).catch(() => undefined) : undefined;
  if (!first || first.error?.code === 'HOST_LOST') return handoff;
  const obstacle = isUsageLimit(first.error) ? first.error : sharedFailureIn(first.error);
  if (obstacle) return {...handoff, state: 'failed', code: obstacle.code, reason: obstacle.message};
  return {
    ...handoff,
    state: 'running',
    code: undefined,
    reason: first.error ? `Its first task has failed: ${first.error.message}` : null,
  };
}

/** Each task's copy has begun on the branch that was checked out when its turn came. */
function requireOneBranch(name: string, tasks: Task[], entries: Entry[]): void {
  const branches = [...new Set(tasks.map(({spec}) => spec.onto))];
  if (branches.length > 1)
    throw invalid(
      `The tasks of ${name} began on several branches: ${branches.join(', ')}. Name one with --onto (\`onto\`).`,
    );
  if (branches.length === 0 && !entries.some(({ending}) => ending?.landed))
    throw invalid(`No task of ${name} has finished work in a worktree, so there is nothing to land.`);
}

/** Work that the user has thrown away must not come back, and land, with the rest. */
async function needsRetry(calls: StoredCalls): Promise<(entry: Entry) => boolean> {
  const discarded = new Set(await calls.settledWorkspaces.discarded());
  return ({id, ending}) => !ending?.ok && !discarded.has(id);
}

/** Work that was cut off is left for `retry`. */
async function canLand(calls: StoredCalls): Promise<(entry: Entry) => boolean> {
  const unlanded = new Set(await calls.settledWorkspaces.unlanded());
  return ({id, ending}) => unlanded.has(id) && (ending?.ok === true || FAILED_AFTER_TURN.includes(ending?.code));
}

function refuseId(request: object): void {
  if (!isObject(request)) throw invalid('A batch takes a request: an object such as {provider: "codex"}.');
  if (Reflect.get(request, 'id') !== undefined)
    throw invalid('Each call of a batch gets its own id. Name the batch with --name (`name`).');
}
