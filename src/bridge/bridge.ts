import {narrator} from '../call/events.js';
import {type Call, Handle} from '../call/handle.js';
import {Life} from '../call/life.js';
import {CallLog} from '../call/log.js';
import type {Plan} from '../call/plan.js';
import type {Door} from '../journal/admission.js';
import {Archive, LIST_LIMIT} from '../journal/archive.js';
import {Journal} from '../journal/journal.js';
import {type Front, JournalKeeper} from '../journal/keeper.js';
import {Remote} from '../journal/remote.js';
import {createSystem} from '../process/system.js';
import {BridgeError, invalid} from '../settlement/errors.js';
import type {Bridge, BridgeOptions} from './api.js';
import {BUILT_IN} from './built-in.js';
import {detach, HANDOFF_MS} from './detach.js';
import {callback, check, count, duration, durationOrZero, refuseUnknownKeys, text} from './kinds.js';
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
  const running = new Map<Life, Promise<void>>();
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

  function remoteFor(what: string, id: string): Remote {
    check('id', text('ID'), id ?? null);
    return new Remote(doorFor(what).archive, system);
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
    running.set(life, settled);
    return handle as Call<Structured>;
  }

  async function close(): Promise<void> {
    isClosed = true;
    for (const life of running.keys()) life.cancel('The bridge was closed.');
    await Promise.all([...running.values(), standbys.close()]);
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
      check('id', text('ID'), id ?? null);
      return archive?.get(id);
    },
    async list({limit = LIST_LIMIT} = {}) {
      check('limit', count(1), limit);
      return (await archive?.list(limit)) ?? [];
    },
    async wait(id, waiting = {}) {
      refuseUnknownKeys('wait', waiting, ['forMs', 'signal', 'onEvent']);
      check('forMs', durationOrZero, waiting.forMs);
      return remoteFor('wait', id).wait(id, waiting);
    },
    cancel: async id => remoteFor('cancel', id).cancel(id),
    steer: async (id, words) => remoteFor('steer', id).steer(id, checkSteer(words)),
    close,
    [Symbol.asyncDispose]: close,
  };
}

function checkOptions(options: BridgeOptions): void {
  if (process.platform === 'win32') {
    throw new BridgeError('UNSUPPORTED', 'Process ranges cannot be observed on native Windows. Run the bridge in WSL.');
  }
  const {clock: _clock, table: _table, onFact: _onFact, admitted: _admitted, ...published} = options;
  refuseUnknownKeys('createBridge', published, ['providers', 'maxConcurrent', 'stateDir', 'authorize']);
  check('maxConcurrent', count(1), options.maxConcurrent);
  check('authorize', callback, options.authorize);
  if (options.stateDir !== false) check('stateDir', text('DIR'), options.stateDir);
  const {providers = []} = options;
  if (!Array.isArray(providers) || providers.some(provider => typeof provider?.connect !== 'function')) {
    throw invalid('`providers` must be a list of providers, such as [codex()].');
  }
  for (const {standby} of providers) check('standby', count(0), standby);
  const names = providers.map(provider => provider.name);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw invalid(`Two providers are named "${twice}". Give one another name: {...provider, name}.`);
}
