import {EventEmitter} from 'eventemitter3';
import {Questions} from '../agent/questions.js';
import type {StandbyPool} from '../agent/standby-pool.js';
import {Latch} from '../base/clock.js';
import {BridgeError} from '../base/errors.js';
import type {Provider, Setup} from '../contract.js';
import {CallLog} from '../log/call-log.js';
import {Concealer} from '../log/secrets.js';
import {Spans, type Tracer} from '../log/spans.js';
import {type CallEvent, narrator} from '../outcome/events.js';
import type {Fact, Untimed} from '../outcome/facts.js';
import type {Outcome} from '../outcome/outcome.js';
import type {System} from '../process/system.js';
import type {Hosted, HostedCalls} from '../registry/hosted-calls.js';
import type {StoredCalls} from '../registry/stored-calls.js';
import {requireFeature, type Task} from '../request/check.js';
import type {Authorize} from '../request/request.js';
import {frozen, type Spec} from '../request/spec.js';
import {checkSteer} from '../request/value-types.js';
import type {CallHost} from '../store/entry.js';
import type {Redirect} from '../workspace/copy-environment.js';
import type {Checkpoint} from './checkpoint.js';
import {CallTime} from './deadline.js';
import {Recorder} from './recorder.js';
import type {Conversation} from './session/continuation.js';
import type {Keepers} from './session/keepers.js';
import type {SessionTurn} from './session/living-session.js';
import {Snapshots, tracksChanges} from './snapshots.js';
import type {Stages} from './stages/stage.js';
import {Steers} from './steers.js';
import {CheckpointRestorer} from './turn/restore-checkpoint.js';
import {Trust} from './turn/trust.js';
import type {AgentPlaces} from './waiting/agent-places.js';
import type {Pauses} from './waiting/pauses.js';
import type {Slots} from './waiting/slots.js';

/** What the calls of one bridge share. Each optional part is there only if the bridge's options ask for it. */
export type Shared = {
  system: System;
  stages: Stages;
  /** In the order in which they began. */
  running: ReadonlySet<LocalCall>;
  pauses: Pauses;
  places: AgentPlaces;
  /** Sandboxes hide it, also from a reviewer, whose own call has no journal. */
  stateDir?: string;
  hosted?: HostedCalls;
  slots?: Slots;
  standbys?: StandbyPool;
  keepers?: Keepers;
  authorize?: Authorize;
  tracer?: Tracer;
};

export type Beginning = {
  /** The host with which a worker's launcher, or its batch, has put it into the journal. */
  admittedAs?: CallHost;
  /** Of a call of a batch: how old its row is, how long it has waited for its place, and what has ended it meanwhile. */
  queued?: {ageMs: number; waitedMs: number; stop?: Untimed};
  /** Where it was on another machine. */
  checkpoint?: Checkpoint;
  /** The call for which this one reviews. Its facts are stored and traced as a part of that. */
  parent?: LocalCall;
  /** Its place in a session. */
  turn?: SessionTurn;
  /** A warning from its launcher. */
  caveat?: string;
  /** Gets every fact from the first. Those of a joiner are the other call's. */
  onFact?(fact: Fact): void;
};

/** The copy in which a call works. */
type OwnCopy = {
  /** The commit at which it began, if at a `base`. */
  base: string | undefined;
  isNew: boolean;
  /** The earlier calls whose work it holds. */
  carries: string[];
  /** The user's ignored folders that it lacks. */
  lacks: string[];
  /** Makes a command's environment lead there. */
  redirect: Redirect;
  /** The request's folders, as they are in the copy. */
  folders: Partial<Setup>;
};

/** A call that this process hosts: what its stages work on, and what its caller controls. */
export class LocalCall implements Hosted {
  readonly task: Task;
  readonly shared: Shared;
  readonly system: System;
  readonly log: CallLog;
  readonly time: CallTime;
  readonly concealer: Concealer;
  readonly recorder: Recorder | undefined;
  readonly steers = new Steers();
  readonly events = new EventEmitter<{event: [CallEvent]}>();
  readonly questions = new Questions();
  readonly beginning: Beginning;
  /** `joiner`: the id is another call's, and this one only waits for that. */
  readonly admission = new Latch<'admitted' | 'refused' | 'joiner'>();
  /** Like every latch, these two are written once. */
  readonly conversation = new Latch<Conversation>();
  readonly copy = new Latch<OwnCopy>();
  readonly snapshots: Snapshots | undefined;
  readonly trust: Trust | undefined;
  readonly restorer: CheckpointRestorer | undefined;
  readonly spans: Spans | undefined;
  /** Opens when the last stage is over. */
  readonly settling = new Latch();
  readonly settled = new Latch<Outcome>();
  /** Resolves when the listeners have heard of the verdict. What they throw then is still part of the outcome. */
  listenersTold: Promise<void> = Promise.resolve();
  /** The verdict's event and those after it, while the journal takes the verdict. */
  #held: CallEvent[] | undefined;

  constructor(task: Task, shared: Shared, beginning: Beginning = {}) {
    this.task = task;
    this.shared = shared;
    this.system = shared.system;
    this.beginning = beginning;
    this.snapshots = shared.hosted && tracksChanges(task.spec) ? new Snapshots(this) : undefined;
    this.trust = task.spec.setup.trust ? new Trust() : undefined;
    this.restorer = beginning.checkpoint && new CheckpointRestorer(beginning.checkpoint);
    this.log = new CallLog(this.system.clock, task.spec.teardownMs, beginning.queued?.ageMs);
    this.time =
      beginning.parent?.time ?? new CallTime(task.spec, this.log, this.system.clock, beginning.queued?.waitedMs);
    this.concealer = new Concealer(task.spec, task.secrets);
    this.concealer.learn(process.env);
    this.log.conceal = this.concealer.conceal;
    this.recorder = shared.hosted && new Recorder(shared.hosted.stored, this.log);
    this.log.observe(narrator(this.log.history, this.emit));
    this.spans = shared.tracer && new Spans(shared.tracer, task.spec, this.log.history);
    if (this.spans) this.log.observe(this.spans.observe);
    const {onFact} = beginning;
    if (onFact) this.log.observe(fact => this.admission.value === 'joiner' || onFact(fact));
  }

  /** Of the present attempt. */
  get provider(): Provider {
    const {providers} = this.task;
    return providers.find(({name}) => name === this.log.history.provider) ?? providers[0];
  }

  /** The request, in the conversation's session and in the copy, once those are known. */
  get spec(): Spec {
    const {spec} = this.task;
    const [conversation, copy] = [this.conversation.value, this.copy.value];
    if (!conversation && !copy) return spec;
    const session = conversation && {resume: conversation.sessionId};
    return frozen({...spec, setup: {...spec.setup, ...session, ...copy?.folders}});
  }

  /** For work that a request can ask for only of a bridge with a journal. */
  get stored(): StoredCalls {
    if (!this.shared.hosted) throw new Error('it has no journal');
    return this.shared.hosted.stored;
  }

  /** The variables that make a program's own spans part of the call's trace. */
  get traceEnv(): Spans['env'] | undefined {
    return (this.beginning.parent ?? this).spans?.env;
  }

  /** Resolves when the journal has been told of all so far, so that what comes next is found after a crash. */
  async recorded(): Promise<void> {
    await (this.beginning.parent ?? this).recorder?.beforeSpawn();
  }

  /** A verdict is stored before a listener hears of it. */
  readonly emit = (event: CallEvent): void => {
    if (event.type === 'turn' && this.admission.value === 'admitted' && this.recorder) {
      this.#held = [];
      const told = this.recorder.verdictStored().then(() => this.#tellHeld());
      if (this.events.listenerCount('event') > 0) this.listenersTold = told;
    }
    if (this.#held) this.#held.push(event);
    else this.events.emit('event', event);
  };

  settle(ended: Outcome): void {
    const outcome = this.spans?.end(ended) ?? ended;
    this.#tellHeld();
    this.admission.open('refused');
    this.settled.open(outcome);
    this.emit({type: 'outcome', outcome});
    this.events.removeAllListeners();
  }

  warn(message: string): void {
    this.log.add({type: 'caveat', message});
  }

  steer(text: string): boolean {
    requireFeature(this.provider, 'steer');
    checkSteer(text);
    if (!this.log.history.expectsTurn || this.admission.value === 'joiner') return false;
    this.steers.add(text);
    return true;
  }

  /** `ranges` are those in which the one who answers runs. */
  async answer(requestId: string, allowed: boolean, ranges: unknown[] = []): Promise<boolean> {
    const {history} = this.log;
    if (history.ranges.open.some(({identity}) => ranges.includes(identity.token)))
      throw new BridgeError(
        'UNSUPPORTED',
        'A call cannot answer its own question. Answer from a terminal of your own.',
      );
    if (history.isDecided || !this.questions.answer(requestId, allowed)) return false;
    await this.recorder?.answerStored();
    return true;
  }

  cancel(message?: string): void {
    this.log.add({type: 'cancel', message});
  }

  #tellHeld(): void {
    for (const event of this.#held ?? []) this.events.emit('event', event);
    this.#held = undefined;
  }
}
