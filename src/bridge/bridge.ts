import {invalid} from '../base/errors.js';
import {USUAL_HANDOFF_MS} from '../base/usual.js';
import {type Call, settledCall} from '../call/handle.js';
import {detach, requireData} from '../registry/detach.js';
import type {Task} from '../request/check.js';
import {requestOf} from '../request/recorded.js';
import type {CallRequest, ContinueRequest} from '../request/request.js';
import {abortSignal, check, checkFields, duration, text} from '../request/value-types.js';
import {asObject} from '../wire/shape.js';
import type {AnyRequest, Bridge, BridgeOptions, Continuing} from './api.js';
import {checkBridgeOptions} from './bridge-options.js';
import {callsIn} from './calls.js';
import {Host} from './host.js';
import {CONTINUING, reviewOf, taskOf} from './tasks.js';

const CHECKPOINT = {
  expects: "what a call's checkpoint() gave",
  accepts: (value: unknown): boolean => typeof asObject(value).provider === 'string',
};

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

  const start: Bridge['start'] = <Structured>(request: CallRequest<Structured>, how = {}) => {
    checkFields('start', how, {checkpoint: CHECKPOINT});
    return host.begin(host.accept(request), how) as Call<Structured>;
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
    continue: async <Structured>(id: string, request: ContinueRequest<Structured>) =>
      (await begin(request, {continues: id})) as Call<Structured>,
    review: request => host.begin(reviewOf(host, request)),
    land: (id, request = {}) => begin(request, {landingOf: id}),
    retry: (id, request = {}) => begin(request, {retryOf: id}),
    async detach(request, how = {}) {
      checkFields('detach', how, {handoffMs: duration, ...CONTINUING, signal: abortSignal});
      if (authorize) throw invalid('A worker cannot ask `authorize`. Detach from a bridge that has none.');
      const task = await taskOf(host, request, how);
      requireData(request);
      if (!('spec' in task)) return {id: task.id, state: 'settled', found: true, log: null, reason: null};
      return detach(task, host.stored('detach'), slots, {forMs: how.handoffMs ?? USUAL_HANDOFF_MS, signal: how.signal});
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
