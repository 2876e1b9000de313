import {StandbyPool} from '../agent/standby-pool.js';
import {type Call, handleOn} from '../call/handle.js';
import {type Beginning, LocalCall} from '../call/local-call.js';
import {runCall} from '../call/run-call.js';
import {Slots} from '../call/slots.js';
import {STAGES} from '../call/stages/index.js';
import {launchPlanOf} from '../call/turn/launch-plan.js';
import {BUILT_IN} from '../config/built-in.js';
import {createSystem} from '../process/system.js';
import {CallFiles} from '../remote/call-files.js';
import {continued, earlierCall} from '../remote/conversation.js';
import {detach} from '../remote/detach.js';
import {HANDOFF_MS, type Handoff} from '../remote/handoff.js';
import {HostedCalls} from '../remote/hosted-calls.js';
import type {Wait} from '../remote/journal-client.js';
import {RemoteCall, type WaitOptions} from '../remote/remote-call.js';
import {LIST_LIMIT, type StoredCalls, type UnsettledCall} from '../remote/stored-calls.js';
import {checkRequest, checkSteer, type Task} from '../request/check.js';
import {stateDirOf} from '../request/folder.js';
import type {CallRequest, ContinueRequest} from '../request/request.js';
import {Schemas} from '../request/schema.js';
import type {Provenance} from '../request/spec.js';
import {
  check,
  count,
  duration,
  durationOrZero,
  refuseUnknownKeys,
  text,
  toggle,
  type ValueType,
} from '../request/value-types.js';
import {BridgeError, invalid} from '../settlement/errors.js';
import type {Outcome} from '../settlement/outcome.js';
import {withStop} from '../time/clock.js';
import {whyNoCopyOf} from '../workspace/find-git.js';
import type {Bridge, BridgeOptions} from './api.js';
import {checkOptions} from './bridge-options.js';

/** Beyond its teardown, for a host to store the outcome. */
const STORING_MS = 2000;

export function createBridge(options: BridgeOptions = {}): Bridge {
  checkOptions(options);
  const {providers = Object.values(BUILT_IN).map(create => create()), stateDir, authorize, tracer} = options;
  const {onFact, stages = STAGES, keptCalls = 0, socket, isLeaving, ...parts} = options.internal ?? {};
  const system = createSystem(parts);
  const hosted = stateDir === false ? undefined : new HostedCalls(stateDirOf(stateDir), system, socket);
  const calls = hosted?.stored;
  const schemas = new Schemas();
  const slots = options.maxConcurrent ? new Slots(options.maxConcurrent) : undefined;
  const withStandby = providers.filter(({standby}) => standby);
  const standbys = withStandby.length > 0 ? new StandbyPool(system) : undefined;
  const running = new Set<LocalCall>();
  const kept: LocalCall[] = [];
  const waits = new Map<AbortController, Promise<unknown>>();
  let isClosed = false;
  // Until a call shows what is wanted, standbys are started for a request with no options.
  for (const provider of withStandby) {
    const {spec} = accept({provider: provider.name, prompt: '-'});
    launchPlanOf(provider, spec, {platform: system.platform, stateDir: calls?.folder}).then(
      plan => standbys?.restock(plan, 0),
      // The first call says why.
      () => {},
    );
  }

  function accept(request: CallRequest, provenance?: Provenance): Task {
    if (isClosed) throw new BridgeError('CLOSED', 'This bridge is closed. Make a new one with createBridge().');
    const host = {nestingDepth: system.platform.nestingDepth(), freshId: system.random.uuid(), schemas};
    const task = checkRequest(request, providers, host, provenance);
    if (task.spec.needsRecord) stored('A request with `id`, `name`, `prepare`, `worktree` or `approvals`');
    const lack = task.spec.worktree && whyNoCopyOf(task.spec.setup.cwd);
    if (lack) throw invalid(`There can be no worktree, since ${lack}. Leave out --worktree (\`worktree\`).`);
    return task;
  }

  function stored(what = 'This'): StoredCalls {
    if (!calls) throw invalid(`${what} needs the journal. Give the bridge a \`stateDir\`.`);
    return calls;
  }

  function begin(task: Task, beginning?: Beginning): Call {
    const call = new LocalCall(task, {system, running, hosted, slots, standbys, authorize, tracer}, beginning);
    if (onFact) call.log.observe(fact => onFact(fact, task.spec.id));
    running.add(call);
    void runCall(call, stages).then(outcome => {
      running.delete(call);
      if (kept.push(call) > keptCalls) kept.shift();
      call.settle(outcome);
    });
    return handleOn(call);
  }

  /** A call that was started here a moment ago is not in the journal yet. */
  async function whenStored(id: string): Promise<void> {
    check('id', text('ID'), id ?? null);
    const own = calls ? [...running].filter(call => call.task.spec.id === id) : [];
    await Promise.all(own.map(call => call.admission.opened.then(() => call.recorder?.announce())));
  }

  async function remote(what: string, id: string, wait?: Wait): Promise<RemoteCall> {
    await whenStored(id);
    return new RemoteCall(await stored(what).entry(id, wait), stored());
  }

  async function filesOf(
    what: string,
    id: string,
    options: object,
    kinds: Record<string, ValueType> = {},
  ): Promise<CallFiles> {
    refuseUnknownKeys(what, options, Object.keys(kinds));
    for (const [key, kind] of Object.entries(kinds)) check(key, kind, Reflect.get(options, key));
    await whenStored(id);
    return new CallFiles(stored(what), id);
  }

  async function wait(id: string, waiting: WaitOptions = {}): Promise<Outcome | UnsettledCall> {
    refuseUnknownKeys('wait', waiting, ['forMs', 'signal', 'onEvent']);
    check('forMs', durationOrZero, waiting.forMs);
    const stop = new AbortController();
    const signal = AbortSignal.any([stop.signal, ...(waiting.signal ? [waiting.signal] : [])]);
    const ending = withStop(system.clock, {...waiting, signal}, async until =>
      (await remote('wait', id, {until})).wait(until, {onEvent: waiting.onEvent, untilAsked: !waiting.onEvent}),
    );
    waits.set(stop, ending);
    return ending.finally(() => waits.delete(stop));
  }

  function handOver(
    request: CallRequest,
    provenance: Provenance,
    handoffMs = HANDOFF_MS,
    signal?: AbortSignal,
  ): Promise<Handoff> {
    check('handoffMs', duration, handoffMs);
    if (authorize) throw invalid('A worker cannot ask `authorize`. Detach from a bridge that has none.');
    return detach(accept(request, provenance), request, stored('detach'), slots, {forMs: handoffMs, signal});
  }

  async function close(): Promise<void> {
    isClosed = true;
    for (const call of running) call.cancel('The bridge was closed.');
    await Promise.all([...[...running].map(call => call.settled.opened), standbys?.close()]);
    for (const stop of waits.keys()) stop.abort();
    await Promise.allSettled(waits.values());
    system.platform.guardian.dismiss();
    await calls?.close(isLeaving);
  }

  const start = <Structured>(request: CallRequest<Structured>): Call<Structured> =>
    begin(accept(request)) as Call<Structured>;
  return {
    start,
    run: async request => start(request).outcome,
    async detach(request, handing = {}) {
      refuseUnknownKeys('detach', handing, ['handoffMs']);
      return handOver(request, {}, handing.handoffMs);
    },
    async continue<Structured>(id: string, request: ContinueRequest<Structured>) {
      await whenStored(id);
      return begin(accept(...continued(await earlierCall(id, stored('continue')), request))) as Call<Structured>;
    },
    async get(id) {
      await whenStored(id);
      return calls?.get(id);
    },
    async list({limit = LIST_LIMIT} = {}) {
      check('limit', count(1), limit);
      return (await calls?.list(limit)) ?? [];
    },
    wait,
    async cancel(id) {
      const call = await remote('cancel', id);
      await call.cancel();
      const forMs = ((await stored().store.spec(id))?.teardownMs ?? 0) + STORING_MS;
      return withStop(system.clock, {forMs}, until => call.wait(until));
    },
    steer: async (id, words) => (await remote('steer', id)).steer(checkSteer(words)),
    async answer(id, requestId, allowed) {
      check('requestId', text('ID'), requestId ?? null);
      check('allowed', toggle, allowed ?? null);
      return (await remote('answer', id)).answer(requestId, allowed);
    },
    diff: async (id, how = {}) => (await (await filesOf('diff', id, how, {own: toggle})).diff(how)).patch,
    undo: async (id, how = {}) => (await filesOf('undo', id, how, {force: toggle, dryRun: toggle})).undo(how),
    apply: async (id, how = {}) =>
      (await filesOf('apply', id, how, {force: toggle, dryRun: toggle, branch: text('NAME')})).apply(how),
    discard: async id => (await filesOf('discard', id, {})).discard(),
    close,
    [Symbol.asyncDispose]: close,
    internal: {
      system,
      stored,
      accept,
      begin,
      detach: handOver,
      local: id => [...running, ...kept].find(call => call.task.spec.id === id),
    },
  };
}
