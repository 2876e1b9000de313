import {StandbyPool} from '../agent/standby-pool.js';
import {BridgeError} from '../base/errors.js';
import {admitBatch} from '../call/batch/admit-batch.js';
import {Batch} from '../call/batch/batch.js';
import {type Call, handleOn} from '../call/handle.js';
import {type Beginning, LocalCall, type Shared} from '../call/local-call.js';
import {runCall} from '../call/run-call.js';
import {Keepers} from '../call/session/keepers.js';
import {STAGES} from '../call/stages/index.js';
import type {Stages} from '../call/stages/stage.js';
import {launchPlanOf} from '../call/turn/launch-plan.js';
import {AgentPlaces} from '../call/waiting/agent-places.js';
import {Pauses} from '../call/waiting/pauses.js';
import {Slots} from '../call/waiting/slots.js';
import {BUILT_IN} from '../config/built-in.js';
import type {Provider} from '../contract.js';
import {createSystem, type SystemParts} from '../process/system.js';
import {HostedCalls} from '../registry/hosted-calls.js';
import {requireJournal, type StoredCalls} from '../registry/stored-calls.js';
import type {Tasks} from '../request/batch.js';
import {checkRequest, type Origin, type Task} from '../request/check.js';
import {isTrusted, stateDirOf} from '../request/folder.js';
import {merged} from '../request/option-keys.js';
import {checkOptions} from '../request/policy.js';
import type {CallRequest} from '../request/request.js';
import {Schemas} from '../request/schema.js';
import {frozen} from '../request/spec.js';
import {requireGit} from '../workspace/find-git.js';
import {branchToLandOn} from '../workspace/landing/target.js';
import type {BridgeOptions} from './api.js';

/** What tests and the simulation replace, and a worker's `socket`, which its launcher has put into the journal. */
export type HostParts = SystemParts & {stages?: Stages; socket?: string};

/** The half of a bridge that runs calls in this process. */
export class Host {
  readonly shared: Shared;
  readonly #options: BridgeOptions;
  readonly #providers: readonly Provider[];
  readonly #running = new Set<LocalCall>();
  /** Each with a promise of its end. */
  readonly #batches = new Map<Batch, Promise<unknown>>();
  readonly #schemas = new Schemas();
  #isClosed = false;

  constructor(options: BridgeOptions, {stages = STAGES, socket, ...parts}: HostParts = {}) {
    const {providers = Object.values(BUILT_IN).map(create => create()), stateDir, maxConcurrent} = options;
    const system = createSystem(parts);
    const withStandby = providers.filter(({standby}) => standby);
    this.#options = options;
    this.#providers = providers;
    const folder = stateDir === false ? undefined : stateDirOf(stateDir);
    const hosted = folder === undefined ? undefined : new HostedCalls(folder, system, socket);
    this.shared = {
      system,
      stages,
      running: this.#running,
      stateDir: folder,
      hosted,
      pauses: new Pauses(hosted?.stored, system.clock),
      places: new AgentPlaces(hosted?.stored, system.clock),
      slots: maxConcurrent ? new Slots(maxConcurrent) : undefined,
      standbys: withStandby.length > 0 ? new StandbyPool(system) : undefined,
      keepers: new Keepers(system.platform),
      authorize: options.authorize,
      tracer: options.tracer,
    };
    for (const provider of withStandby) this.#stock(provider);
  }

  stored(what: string): StoredCalls {
    return requireJournal(this.shared.hosted?.stored, what);
  }

  /** Throws a `BridgeError` for a request that is wrong in itself. Requests that come together share `branches`, so git is asked once. */
  accept(request: CallRequest, origin?: Origin, branches = new Map<string, string>()): Task {
    this.#requireOpen();
    const {platform, random} = this.shared.system;
    const host = {nestingDepth: platform.nestingDepth(), freshId: random.uuid(), schemas: this.#schemas};
    const task = checkRequest(this.#withDefaults(request), this.#providers, host, origin);
    const {spec} = task;
    if (spec.needsRecord) this.stored('A request with `id`, `name`, `prepare`, `worktree`, `review` or `approvals`');
    requireGit(spec);
    // A place among an agent's jobs is kept with the call's row.
    const queueing = spec.jobs && this.shared.hosted && {needsRecord: true};
    if (!spec.land && !queueing) return task;
    const asked = JSON.stringify([spec.setup.cwd, spec.onto]);
    if (spec.land && !branches.has(asked)) branches.set(asked, branchToLandOn(spec.setup.cwd, spec.onto, platform));
    return {...task, spec: frozen({...spec, ...queueing, onto: branches.get(asked)})};
  }

  /** Waits until a call that was started here a moment ago can be looked up. Gives the journal. */
  async journalWith(id: string, what: string): Promise<StoredCalls> {
    await this.announce(id);
    return this.stored(what);
  }

  begin(task: Task, beginning?: Beginning): Call {
    return handleOn(this.host(task, beginning));
  }

  /** A worker's batch has been recorded by its launcher. */
  beginBatch(tasks: Tasks, launched?: Pick<Beginning, 'admittedAs' | 'caveat'> & {createdAt: number}): Call[] {
    this.#requireOpen();
    const {system, hosted} = this.shared;
    const {admittedAs, caveat, createdAt = system.clock.date()} = launched ?? {};
    const batch = new Batch(tasks, createdAt, this.shared, (task, own) =>
      handleOn(this.#begin(task, {...own, caveat})),
    );
    const ending = Promise.all([admitBatch(batch, createdAt, hosted, admittedAs), batch.ended]);
    this.#batches.set(batch, ending);
    void ending.then(() => this.#batches.delete(batch));
    return batch.calls;
  }

  /** As `begin`, for whoever needs more than the caller's side of the call. */
  host(task: Task, beginning?: Beginning): LocalCall {
    this.#requireOpen();
    return this.#begin(task, beginning);
  }

  #begin(task: Task, beginning?: Beginning): LocalCall {
    const {onFact} = this.#options;
    const observed = onFact && {onFact: (fact: Parameters<typeof onFact>[0]) => onFact(fact, task.spec.id)};
    const call = new LocalCall(task, this.shared, {...beginning, ...observed});
    this.#running.add(call);
    void runCall(call).then(outcome => {
      this.#running.delete(call);
      call.settle(outcome);
    });
    return call;
  }

  /** A call that was started here a moment ago is not in the journal yet. */
  readonly announce = async (id: string): Promise<unknown> => {
    if (this.#batches.size > 0) await Promise.all([...this.#batches.keys()].map(({admitted}) => admitted.opened));
    const own = this.shared.hosted ? [...this.#running].filter(call => call.task.spec.id === id) : [];
    return Promise.all(own.map(call => call.admission.opened.then(() => call.recorder?.announce())));
  };

  /** Takes no further call, and resolves when those that run have been cancelled and have settled. */
  async stop(): Promise<void> {
    this.#isClosed = true;
    const message = 'The bridge was closed.';
    for (const batch of this.#batches.keys()) batch.stopWaiting({type: 'cancel', message});
    for (const call of this.#running) call.cancel(message);
    const settling = [...this.#running].map(call => call.settled.opened);
    await Promise.all([
      ...settling,
      ...this.#batches.values(),
      this.shared.standbys?.close(),
      this.shared.keepers?.endAll(),
    ]);
  }

  /** After `stop`: lets the guardian and the journal's process go. */
  async release(isExiting?: boolean): Promise<void> {
    this.shared.system.platform.guardian.dismiss();
    await this.shared.hosted?.stored.close(isExiting);
  }

  #requireOpen(): void {
    if (this.#isClosed) throw new BridgeError('CLOSED', 'This bridge is closed. Make a new one with createBridge().');
  }

  #withDefaults(request: CallRequest): CallRequest {
    const {defaults, trusted} = this.#options;
    if (!defaults && !trusted) return request;
    checkOptions(request);
    const names = [request.provider, ...(request.fallback ?? [])];
    // Trust permits and asks for nothing, so an agent that has no use for it goes without.
    const takesTrust = this.#providers.every(({name, supports}) => !names.includes(name) || supports.includes('trust'));
    const trust = takesTrust && isTrusted(trusted ?? [], request.cwd ?? '.');
    return merged({...defaults, ...(trust && {trust})}, request);
  }

  /** Until a call shows what is wanted, standbys are started for a request with no options. */
  #stock(provider: Provider): void {
    const {system, stateDir, standbys} = this.shared;
    const {spec} = this.accept({provider: provider.name, prompt: '-', trust: false});
    launchPlanOf(provider, spec, {platform: system.platform, stateDir}).then(
      plan => standbys?.restock(plan, 0),
      // The first call says why.
      () => {},
    );
  }
}
