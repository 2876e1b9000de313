import {invalid} from '../base/errors.js';
import {USUAL_HANDOFF_MS} from '../base/usual.js';
import {type Call, settledCall} from '../call/handle.js';
import type {Outcome} from '../outcome/outcome.js';
import {detach, requireData} from '../registry/detach.js';
import type {Handoff} from '../registry/handoff.js';
import {BATCH_LIMITS, type BatchPrompt} from '../request/batch.js';
import type {Task} from '../request/check.js';
import {requestOf} from '../request/recorded.js';
import type {BatchRequest, CallRequest, ContinueRequest, SessionRequest} from '../request/request.js';
import {abortSignal, check, checkFields, duration, text} from '../request/value-types.js';
import {asObject} from '../wire/shape.js';
import type {AgentSession, AnyRequest, Bridge, BridgeOptions, Continuing} from './api.js';
import {handoffOfBatch, tasksOfBatch, tasksOfEach} from './batches.js';
import {checkBridgeOptions} from './bridge-options.js';
import {callsIn} from './calls.js';
import {Host} from './host.js';
import {sessionOf} from './session.js';
import {CONTINUING, reviewOf, taskOf} from './tasks.js';

const CHECKPOINT = {
  expects: "what a call's checkpoint() gave",
  accepts: (value: unknown): boolean => typeof asObject(value).provider === 'string',
};

const WATCHING = {handoffMs: duration, signal: abortSignal};

export function createBridge(options: BridgeOptions = {}): Bridge {
  checkBridgeOptions(options);
  return bridgeOf(new Host(options));
}

export function bridgeOf(host: Host): Bridge {
  const {hosted, slots, authorize} = host.shared;
  const calls = callsIn(hosted?.stored, host.announce);

  const begin = async (request: AnyRequest, how: Continuing): Promise<Call> => {
    for (const id of Object.values(how)) check('id', text('ID'), id ?? null);
    const task = await taskOf(host, request, how);
    return 'spec' in task ? host.begin(task) : settledCall(task);
  };

  const start: Bridge['start'] = <Structured, Inputs>(request: CallRequest<Structured, Inputs>, how = {}) => {
    checkFields('start', how, {checkpoint: CHECKPOINT});
    return host.begin(host.accept(request as CallRequest), how) as Call<Structured>;
  };

  const beginAll = (found: (Task | Outcome)[]): Call[] => {
    const [first, ...others] = found.filter(each => 'spec' in each);
    const begun = first ? host.beginBatch([first, ...others]).toReversed() : [];
    return found.map(each => ('spec' in each ? (begun.pop() as Call) : settledCall(each)));
  };

  const requireNoAuthorize = (): void => {
    if (authorize) throw invalid('A worker cannot ask `authorize`. Detach from a bridge that has none.');
  };

  const handOver = async (
    found: (Task | Outcome)[],
    how: {handoffMs?: number; signal?: AbortSignal},
  ): Promise<Handoff> => {
    const [first, ...others] = found.filter(each => 'spec' in each);
    if (!first) return {id: (found[0] as Outcome).id, state: 'settled', found: true, log: null, reason: null};
    const window = {forMs: how.handoffMs ?? USUAL_HANDOFF_MS, signal: how.signal};
    return detach([first, ...others], host.stored('detach'), slots, window);
  };

  const close: Bridge['close'] = async how => {
    await host.stop();
    await calls.close();
    await host.release(how?.isExiting);
  };

  return {
    ...calls,
    start,
    run: async request => start(request).outcome,
    session: <Structured, Inputs>(request: SessionRequest<Structured, Inputs>, options?: {after?: Outcome}) =>
      sessionOf(host, request as SessionRequest, options?.after) as AgentSession<Structured>,
    continue: async <Structured, Inputs>(id: string, request: ContinueRequest<Structured, Inputs>) =>
      (await begin(request as ContinueRequest, {continues: id})) as Call<Structured>,
    review: request => host.begin(reviewOf(host, request)),
    land: (id, request = {}) => begin(request, {landingOf: id}),
    retry: (id, request = {}) => begin(request, {retryOf: id}),
    async detach(request, how = {}) {
      checkFields('detach', how, {...WATCHING, ...CONTINUING});
      requireNoAuthorize();
      const task = await taskOf(host, request, how);
      requireData(request);
      return handOver([task], how);
    },
    each: <Structured>(prompts: readonly BatchPrompt[], request: BatchRequest<Structured>, limits = {}) =>
      host.beginBatch(tasksOfEach(host, prompts, request, limits)) as Call<Structured>[],
    retryBatch: async (retryOf, request = {}, limits = {}) =>
      beginAll(await tasksOfBatch(host, {retryOf}, request, limits)),
    landBatch: async (landingOf, request = {}, limits = {}) =>
      beginAll(await tasksOfBatch(host, {landingOf}, request, limits)),
    async detachBatch(batch, request, how = {}) {
      checkFields('detachBatch', how, {...WATCHING, ...BATCH_LIMITS});
      requireNoAuthorize();
      const {handoffMs: _handoffMs, signal: _signal, ...limits} = how;
      const found = await tasksOfBatch(host, batch, request, limits);
      requireData(request);
      return handoffOfBatch(await handOver(found, how), batch, found, host.stored('detach'));
    },
    async preview(request, how = {}) {
      checkFields('preview', how, {continues: text('ID')});
      const {spec} = (await taskOf(host, request, how)) as Task;
      // The id that was drawn is not the one that a call would get.
      return {...requestOf(spec), id: request.id};
    },
    close,
    [Symbol.asyncDispose]: () => close(),
  };
}
