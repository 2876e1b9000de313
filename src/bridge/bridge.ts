import {type CallEvent, narrator} from '../call/events.js';
import {type Call, Handle} from '../call/handle.js';
import {Life} from '../call/life.js';
import {CallLog} from '../call/log.js';
import type {Provider} from '../call/seam.js';
import {Archive, type CallSummary, LIST_LIMIT, type UnsettledCall} from '../journal/archive.js';
import {Journal} from '../journal/journal.js';
import {JournalKeeper} from '../journal/keeper.js';
import type {Clock} from '../process/clock.js';
import {createSystem} from '../process/system.js';
import type {ProcessTable} from '../process/table.js';
import {BridgeError, invalid} from '../settlement/errors.js';
import type {Fact} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';
import {BUILT_IN} from './built-in.js';
import {check, count, refuseUnknownKeys, text} from './options.js';
import {type CallRequest, planOf, requireFeature} from './request.js';
import {Slots} from './slots.js';
import {stateDirOf} from './xdg.js';

export type BridgeOptions = {
  /** Default: the built-in providers, which find their agents on PATH. */
  providers?: readonly Provider[];
  /** Calls beyond this many wait in a queue. Default: no limit. */
  maxConcurrent?: number;
  /** Where calls are recorded; `false` records nothing. Default: `$XDG_STATE_HOME/subagent-bridge`. */
  stateDir?: string | false;
  /** @internal */
  clock?: Clock;
  /** @internal */
  table?: ProcessTable;
  /** @internal */
  onFact?: (fact: Fact, id: string) => void;
};

export type Bridge = AsyncDisposable & {
  /** Returns at once. Throws a `BridgeError` for a request that is wrong in itself. */
  start<Structured = unknown>(request: CallRequest<Structured>): Call<Structured>;
  /** Rejects only for a request that is wrong in itself. */
  run<Structured = unknown>(request: CallRequest<Structured>): Promise<Outcome<Structured>>;
  /** A recorded call of any host: its outcome, or its `state` while it has none. */
  get(id: string): Promise<Outcome | UnsettledCall | undefined>;
  /** The newest calls (50 by default) and every unsettled one, newest first. */
  list(options?: {limit?: number}): Promise<CallSummary[]>;
  /** Cancels what runs, and resolves when it has settled. */
  close(): Promise<void>;
};

export function createBridge(options: BridgeOptions = {}): Bridge {
  checkOptions(options);
  const {providers = Object.values(BUILT_IN).map(create => create()), onFact} = options;
  const system = createSystem(options);
  const slots = new Slots(options.maxConcurrent ?? Number.POSITIVE_INFINITY);
  const archive =
    options.stateDir === false
      ? undefined
      : new Archive(new Journal(stateDirOf(options.stateDir), system.clock), system);
  const running = new Map<Life, Promise<void>>();
  let isClosed = false;

  function start<Structured>(request: CallRequest<Structured>): Call<Structured> {
    if (isClosed) throw new BridgeError('CLOSED', 'This bridge is closed. Make a new one with createBridge().');
    const plan = planOf(request, providers);
    if (plan.needsRecord && !archive)
      throw invalid('`id` needs the journal. Leave it out, or give the bridge a `stateDir`.');
    const log = new CallLog(system.clock);
    const emit = (event: CallEvent): void => handle.emit(event);
    // The keeper observes first, so that a fact is recorded before a listener hears of it.
    const keeper = archive && new JournalKeeper(archive, system, plan, log, emit);
    const life = new Life(plan, log, {system, keeper, takeSlot: () => slots.take()});
    const handle = new Handle(plan.id, {
      cancel: () => life.cancel(),
      warn: message => log.add({type: 'caveat', message}),
      steer(text) {
        requireFeature(plan.provider, 'steer');
        if (typeof text !== 'string' || text.trim() === '') throw invalid('A steer needs some text.');
        return life.steer(text);
      },
    });
    if (onFact) log.observe(fact => onFact(fact, plan.id));
    log.observe(narrator(plan.id, log.arbiter, emit));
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
    await Promise.all(running.values());
    system.guardian.dismiss();
    archive?.journal.close();
  }

  return {
    start,
    run: async request => start(request).outcome,
    async get(id) {
      check('id', text('ID'), id ?? null);
      return archive?.get(id);
    },
    async list({limit = LIST_LIMIT} = {}) {
      check('limit', count(1), limit);
      return (await archive?.list(limit)) ?? [];
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}

function checkOptions(options: BridgeOptions): void {
  if (process.platform === 'win32') {
    throw new BridgeError('UNSUPPORTED', 'Process ranges cannot be observed on native Windows. Run the bridge in WSL.');
  }
  const {clock: _clock, table: _table, onFact: _onFact, ...published} = options;
  refuseUnknownKeys('createBridge', published, ['providers', 'maxConcurrent', 'stateDir']);
  check('maxConcurrent', count(1), options.maxConcurrent);
  if (options.stateDir !== false) check('stateDir', text('DIR'), options.stateDir);
  const {providers = []} = options;
  if (!Array.isArray(providers) || providers.some(provider => typeof provider?.connect !== 'function')) {
    throw invalid('`providers` must be a list of providers, such as [codex()].');
  }
  const names = providers.map(provider => provider.name);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw invalid(`Two providers are named "${twice}". Give one another name: {...provider, name}.`);
}
