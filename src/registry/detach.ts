import {within} from '../base/clock.js';
import {BridgeError, type CallFailure, invalid, messageOf} from '../base/errors.js';
import type {AgentOptions, Provider} from '../contract.js';
import {ownProgram} from '../own-files.js';
import {hostOf} from '../process/host.js';
import type {Detached} from '../process/platform.js';
import type {Tasks} from '../request/batch.js';
import type {CallRequest} from '../request/request.js';
import type {Secrets} from '../request/servers.js';
import {fingerprintOf, frozen} from '../request/spec.js';
import type {CallHost} from '../store/entry.js';
import {adviceOnRepeat, type Capacity, claim, claimBatch} from './admission.js';
import {type Handoff, type Window, watchStart} from './handoff.js';
import {logOf} from './state-dir.js';
import type {StoredCalls} from './stored-calls.js';

const IDENTITY_MS = 3000;
const START_MS = 10_000;

/**
 * What a worker reads on its input. It travels by pipe, since it may hold the agents' environments and the servers' secrets. The `Spec` is read from
 * the journal instead: a long one would fill the pipe, and tie the launcher to a worker that is slow to load.
 */
export type Job = {
  id: string;
  /** The worker then hosts every call whose row names it. */
  isBatch: boolean;
  createdAt: number;
  /** By their names. */
  agents: Record<string, AgentOptions>;
  secrets?: Secrets;
  stateDir: string;
  host: CallHost;
  caveat?: string;
};

/** Hands a call, or all of one batch, to a worker process that outlives this one. Throws only for a request that is wrong in itself. */
export async function detach(
  tasks: Tasks,
  calls: StoredCalls,
  capacity: Capacity | undefined,
  window: Window,
): Promise<Handoff> {
  const {system, store} = calls;
  const [task] = tasks;
  const spec = frozen({...task.spec, needsRecord: true});
  const {id, batch} = spec;
  const providers = new Set(tasks.flatMap(each => [...each.providers, ...each.reviewers]));
  const agents = Object.fromEntries([...providers].map(each => [each.name, withNulls(optionsOf(each))]));
  const socket = system.newToken();
  const refusal = {id, state: 'failed', found: false, log: null} as const;

  let worker: Detached;
  try {
    const program = ownProgram('worker');
    await store.makeLog(socket);
    const starting = system.platform.detach(program, logOf(calls.folder, socket));
    const started = await within(system.clock, START_MS, starting);
    if (!started)
      void starting.then(
        late => late.drop(),
        () => {},
      );
    if (!started) throw new Error('the disk of its log does not answer');
    worker = started;
  } catch (error) {
    return {...refusal, reason: `The worker could not be started: ${messageOf(error)}`, code: 'JOURNAL_UNAVAILABLE'};
  }

  // The record names the worker from the first, so that a worker that dies is never shown as running.
  const host = {...(await hostOf(worker.pid, system, IDENTITY_MS)), socket, isWorker: true, ...(batch && {serial: 1})};
  const writer = {id, spec, host, createdAt: system.clock.date(), fingerprint: fingerprintOf(spec)};
  const claiming = batch
    ? claimBatch(
        writer,
        tasks.map(each => each.spec),
        calls,
      )
    : claim(writer, calls, capacity);
  const obstacle = await claiming.catch((failure: CallFailure) => failure);
  if (obstacle) {
    worker.drop();
    await store.removeLog(socket).catch(() => {});
    if (obstacle instanceof Error) return {...refusal, reason: obstacle.message, code: obstacle.code};
    const handoff = await watchStart(obstacle, calls, window);
    return {...handoff, reason: [handoff.reason, adviceOnRepeat(obstacle)].filter(Boolean).join(' ') || null};
  }

  const job: Job = {
    id,
    isBatch: batch !== undefined,
    createdAt: writer.createdAt,
    agents,
    secrets: task.secrets,
    stateDir: calls.folder,
    host,
    caveat: worker.caveat,
  };
  worker.hand(JSON.stringify(job));
  try {
    return await watchStart(writer, calls, window);
  } finally {
    worker.letGo();
  }
}

/** JSON would drop the `undefined` that removes a variable. */
function withNulls(agent: AgentOptions): AgentOptions {
  const env = Object.entries(agent.env ?? {}).map(([name, value]) => [name, value ?? null]);
  return {...agent, env: Object.fromEntries(env)};
}

export function requireData(request: Pick<CallRequest, 'signal' | 'onApproval' | 'tools' | 'schema'>): void {
  const notData = [
    request.signal && 'signal',
    request.onApproval && 'onApproval',
    Object.keys(request.tools ?? {}).length > 0 && 'tools',
    request.schema?.['~standard'] && 'a Standard Schema',
  ];
  const name = notData.find(Boolean);
  if (name)
    throw invalid(
      `A detached request holds data only, so it cannot have ${name}. Leave that out; give a schema as JSON Schema.`,
    );
}

function optionsOf(provider: Provider): AgentOptions {
  const {madeBy, command, connect, name: providerName} = provider;
  if (madeBy && provider.protocol && madeBy.command === command && madeBy.connect === connect) return madeBy.options;
  const fix = madeBy
    ? 'It has a `command` or `connect` of your own, which would be dropped. Use the options `bin`, `args` and `env`, or run the call here.'
    : 'Only Codex, Claude Code and ACP agents can be detached.';
  throw new BridgeError('UNSUPPORTED', `A worker cannot load the provider ${providerName}. ${fix}`);
}
