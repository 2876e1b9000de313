import {rmSync} from 'node:fs';
import {createRequire} from 'node:module';
import type {Plan} from '../call/plan.js';
import type {AgentOptions} from '../call/seam.js';
import {type Admitted, admit, type Door} from '../journal/admission.js';
import {privateFolder, workerLog} from '../journal/state-dir.js';
import {Latch} from '../process/clock.js';
import {type Detached, startDetached} from '../process/detached.js';
import {hostOf} from '../process/host.js';
import {newToken} from '../process/marks.js';
import {BridgeError, invalid, messageOf} from '../settlement/errors.js';
import type {ErrorCode} from '../settlement/outcome.js';
import {type Handoff, watchStart} from './handoff.js';
import type {CallRequest} from './request.js';

const IDENTITY_MS = 3000;

/**
 * What a worker reads on its input. It travels by pipe, since it may hold the agent's environment. The prompt is read
 * from the record instead: a long one would fill the pipe, and tie the launcher to a worker that is slow to load.
 */
export type Job = {
  request: Omit<CallRequest, 'prompt'> & {id: string};
  agent: AgentOptions & {type: string};
  stateDir: string;
  admitted: Admitted;
};

/** Hands a call to a worker process that outlives this one. Throws only for a request that is wrong in itself. */
export async function detach(request: CallRequest, given: Plan, door: Door, handoffMs: number): Promise<Handoff> {
  const plan = {...given, needsRecord: true};
  const {id} = plan;
  const agent = recipeOf(request, plan);
  const stateDir = door.archive.journal.folder;
  const socket = newToken();
  const log = workerLog(stateDir, socket);
  const refused = (code: ErrorCode, reason: string): Handoff => ({
    id,
    state: 'failed',
    found: false,
    log: null,
    reason,
    code,
  });

  let worker: Detached;
  try {
    privateFolder(stateDir, 'logs');
    worker = await startDetached(createRequire(import.meta.url).resolve('#worker'), log);
  } catch (error) {
    return refused('JOURNAL_UNAVAILABLE', `The worker could not be started: ${messageOf(error)}`);
  }

  // The record names the worker from the first, so that a worker that dies is never shown as running.
  const host = {...(await hostOf(worker.pid, door.system, IDENTITY_MS)), socket, isWorker: true};
  const admission = await admit(plan, host, door, new Latch());
  if (admission.is !== 'admitted') {
    worker.drop();
    rmSync(log, {force: true});
    if (admission.is === 'refused') return refused(admission.code, admission.message);
    const {host: theirs} = admission.entry;
    return watchStart(id, theirs.isWorker ? workerLog(stateDir, theirs.socket) : null, door, handoffMs);
  }

  const {prompt: _prompt, ...rest} = request;
  const job: Job = {request: {...rest, id, cwd: plan.setup.cwd}, agent, stateDir, admitted: admission};
  // JSON would drop the `undefined` that removes a variable.
  const env = agent.env && Object.fromEntries(Object.entries(agent.env).map(([name, value]) => [name, value ?? null]));
  worker.hand(JSON.stringify({...job, agent: {...agent, env}}));
  try {
    return await watchStart(id, log, door, handoffMs);
  } finally {
    worker.letGo();
  }
}

function recipeOf(request: CallRequest, {provider}: Plan): Job['agent'] {
  const notData = [
    request.signal && 'signal',
    request.onApproval && 'onApproval',
    request.schema?.['~standard'] && 'a Standard Schema',
  ];
  const name = notData.find(Boolean);
  if (name)
    throw invalid(
      `A detached request holds data only, so it cannot have ${name}. Leave that out; give a schema as JSON Schema.`,
    );
  if (provider.options && provider.protocol) return {...provider.options, type: provider.protocol};
  throw new BridgeError(
    'UNSUPPORTED',
    `A worker cannot load the provider ${provider.name}. Only Codex, Claude Code and ACP agents can be detached.`,
  );
}
