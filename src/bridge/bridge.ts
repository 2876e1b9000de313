import {narrator} from '../call/events.js';
import {type Call, Handle} from '../call/handle.js';
import {Life} from '../call/life.js';
import type {Provider} from '../call/seam.js';
import type {Clock} from '../process/clock.js';
import {createSystem} from '../process/system.js';
import type {ProcessTable} from '../process/table.js';
import {BridgeError, invalid} from '../settlement/errors.js';
import type {Fact} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';
import {BUILT_IN} from './built-in.js';
import {check, count, refuseUnknownKeys} from './options.js';
import {type CallRequest, planOf, requireFeature} from './request.js';
import {Slots} from './slots.js';

export type BridgeOptions = {
  /** Default: the built-in providers, which find their agents on PATH. */
  providers?: readonly Provider[];
  /** Calls beyond this many wait in a queue. Default: no limit. */
  maxConcurrent?: number;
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
  /** Cancels what runs, and resolves when it has settled. */
  close(): Promise<void>;
};

export function createBridge(options: BridgeOptions = {}): Bridge {
  checkOptions(options);
  const {providers = Object.values(BUILT_IN).map(create => create()), onFact} = options;
  const system = createSystem(options);
  const slots = new Slots(options.maxConcurrent ?? Number.POSITIVE_INFINITY);
  const running = new Map<Life, Promise<void>>();
  let isClosed = false;

  function start<Structured>(request: CallRequest<Structured>): Call<Structured> {
    if (isClosed) throw new BridgeError('CLOSED', 'This bridge is closed. Make a new one with createBridge().');
    const plan = planOf(request, providers);
    const life = new Life(plan, {system, takeSlot: () => slots.take()});
    const handle = new Handle(plan.id, {
      cancel: () => life.cancel(),
      warn: message => life.log.add({type: 'caveat', message}),
      steer(text) {
        requireFeature(plan.provider, 'steer');
        if (typeof text !== 'string' || text.trim() === '') throw invalid('A steer needs some text.');
        return life.steer(text);
      },
    });
    if (onFact) life.log.observe(fact => onFact(fact, plan.id));
    life.log.observe(narrator(plan.id, life.log.arbiter, event => handle.emit(event)));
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
  }

  return {start, run: async request => start(request).outcome, close, [Symbol.asyncDispose]: close};
}

function checkOptions(options: BridgeOptions): void {
  if (process.platform === 'win32') {
    throw new BridgeError('UNSUPPORTED', 'Process ranges cannot be observed on native Windows. Run the bridge in WSL.');
  }
  const {clock: _clock, table: _table, onFact: _onFact, ...published} = options;
  refuseUnknownKeys('createBridge', published, ['providers', 'maxConcurrent', 'stateDir']);
  check('maxConcurrent', count(1), options.maxConcurrent);
  const {providers = []} = options;
  if (!Array.isArray(providers) || providers.some(provider => typeof provider?.connect !== 'function')) {
    throw invalid('`providers` must be a list of providers, such as [codex()].');
  }
  const names = providers.map(provider => provider.name);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw invalid(`Two providers are named "${twice}". Give one another name: {...provider, name}.`);
}
