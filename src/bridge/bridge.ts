import {narrator} from '../call/events.js';
import {type Call, Handle} from '../call/handle.js';
import {Life} from '../call/life.js';
import {CallLog} from '../call/log.js';
import type {Plan} from '../call/plan.js';
import type {Door} from '../journal/admission.js';
import {Archive, LIST_LIMIT, type UnsettledCall} from '../journal/archive.js';
import {Journal} from '../journal/journal.js';
import {type Front, JournalKeeper} from '../journal/keeper.js';
import {Remote, type WaitOptions} from '../journal/remote.js';
import {createSystem} from '../process/system.js';
import {BridgeError, invalid} from '../settlement/errors.js';
import type {Outcome} from '../settlement/outcome.js';
import type {Bridge, BridgeOptions} from './api.js';
import {checkOptions} from './bridge-options.js';
import {BUILT_IN} from './built-in.js';
import {detach} from './detach.js';
import {HANDOFF_MS} from './handoff.js';
import {check, count, duration, durationOrZero, refuseUnknownKeys, text} from './kinds.js';
import {type CallRequest, checkSteer, planOf, requireFeature} from './request.js';
import {Slots} from './slots.js';
import {StandbyPool} from './standby-pool.js';
import {stateDirOf} from './xdg.js';

export function createBridge(options: BridgeOptions = {}): Bridge {
  checkOptions(options);
  const {providers = Object.values(BUILT_IN).map(create => create()), stateDir, authorize, onFact} = options;
  const system = createSystem(options);
  const slots = new Slots(options.maxConcurrent ?? Number.POSITIVE_INFINITY);
  const archive = stateDir === false ? undefined : new Archive(new Journal(stateDirOf(stateDir), system.clock), system);
  const door = archive && {archive, system, capacity: slots};
  const running = new Map<Life, {id: string; keeper?: JournalKeeper; settled: Promise<void>}>();
  const waits = new Map<AbortController, Promise<unknown>>();
  const standbys = new StandbyPool(system);
  let isClosed = false;
  // Until a call shows what is wanted, standbys are started for a request with no options.
  for (const {name, standby} of providers)
    if (standby) standbys.restock(planOf({provider: name, prompt: '-'}, providers), 0);

  function accept(request: CallRequest): Plan {
    if (isClosed) throw new BridgeError('CLOSED', 'This bridge is closed. Make a new one with createBridge().');
    const plan = planOf(request, providers);
    if (plan.needsRecord) doorFor('A request with `id`, `name` or `prepare`');
    return plan;
  }

  function doorFor(what: string): Door {
    if (!door) throw invalid(`${what} needs the journal. Give the bridge a \`stateDir\`.`);
    return door;
  }

  /** A call that was started here a moment ago is not in the journal yet. */
  async function whenFindable(id: string): Promise<void> {
    check('id', text('ID'), id ?? null);
    await Promise.all([...running.values()].map(call => call.id === id && call.keeper?.findable()));
  }

  async function remoteFor(what: string, id: string): Promise<Remote> {
    await whenFindable(id);
    return new Remote(doorFor(what).archive, system);
  }

  async function wait(id: string, waiting: WaitOptions = {}): Promise<Outcome | UnsettledCall> {
    refuseUnknownKeys('wait', waiting, ['forMs', 'signal', 'onEvent']);
    check('forMs', durationOrZero, waiting.forMs);
    const stop = new AbortController();
    const signal = AbortSignal.any([stop.signal, ...(waiting.signal ? [waiting.signal] : [])]);
    const ending = remoteFor('wait', id).then(remote => remote.wait(id, {...waiting, signal}));
    waits.set(stop, ending);
    return ending.finally(() => waits.delete(stop));
  }

  function start<Structured>(request: CallRequest<Structured>): Call<Structured> {
    const plan = accept(request);
    const log = new CallLog(system.clock);
    const front: Front = {
      emit: event => handle.emit(event),
      cancel: () => life.cancel(),
      steer(words) {
        requireFeature(plan.provider, 'steer');
        return life.steer(checkSteer(words));
      },
    };
    // The keeper observes first, so that a fact is recorded before a listener hears of it.
    const keeper = door && new JournalKeeper(door, plan, log, front, options.admitted);
    const life = new Life(plan, log, {system, keeper, standbys, authorize, takeSlot: () => slots.take()});
    const handle = new Handle(plan.id, {...front, warn: message => log.add({type: 'caveat', message})});
    if (onFact) log.observe(fact => onFact(fact, plan.id));
    log.observe(narrator(plan.id, log.arbiter, front.emit));
    const settled = life.run().then(outcome => {
      running.delete(life);
      handle.settle(outcome);
    });
    running.set(life, {id: plan.id, keeper, settled});
    return handle as Call<Structured>;
  }

  async function close(): Promise<void> {
    isClosed = true;
    for (const life of running.keys()) life.cancel('The bridge was closed.');
    await Promise.all([...[...running.values()].map(call => call.settled), standbys.close()]);
    for (const stop of waits.keys()) stop.abort();
    await Promise.allSettled(waits.values());
    system.guardian.dismiss();
    archive?.journal.close();
  }

  return {
    start,
    run: async request => start(request).outcome,
    async detach(request, handing = {}) {
      refuseUnknownKeys('detach', handing, ['handoffMs']);
      const {handoffMs = HANDOFF_MS} = handing;
      check('handoffMs', duration, handoffMs);
      if (authorize) throw invalid('A worker cannot ask `authorize`. Detach from a bridge that has none.');
      return detach(request, accept(request), doorFor('detach'), handoffMs);
    },
    async get(id) {
      await whenFindable(id);
      return archive?.get(id);
    },
    async list({limit = LIST_LIMIT} = {}) {
      check('limit', count(1), limit);
      return (await archive?.list(limit)) ?? [];
    },
    wait,
    cancel: async id => (await remoteFor('cancel', id)).cancel(id),
    steer: async (id, words) => (await remoteFor('steer', id)).steer(id, checkSteer(words)),
    close,
    [Symbol.asyncDispose]: close,
  };
}
