import {shareOf} from '../../base/budget.js';
import {Latch} from '../../base/clock.js';
import type {Untimed} from '../../outcome/facts.js';
import {outcomeOf} from '../../outcome/fold.js';
import {historyOf} from '../../outcome/history.js';
import type {Tasks} from '../../request/batch.js';
import type {Task} from '../../request/check.js';
import type {CallHost} from '../../store/entry.js';
import {factOfAbort} from '../deadline.js';
import {type Call, settledCall} from '../handle.js';
import type {Beginning, Shared} from '../local-call.js';
import {QueuedCall} from './queued-call.js';
import {StopRules} from './stop-rules.js';

/** Of calls that end without having begun. Each takes some memory until it is stored. */
const MOST_ENDING = 64;

type Begin = (task: Task, beginning: Beginning) => Call;

type Waiting = {index: number; callOff?(): void};

/** Runs calls in their order, `jobs` at a time. Each keeps its place until it has settled, so a pause holds the rest back too. */
export class Batch {
  readonly calls: QueuedCall[];
  /** Opens when the calls have their rows, or never will. */
  readonly admitted = new Latch();
  readonly ended: Promise<unknown>;
  readonly #shared: Shared;
  readonly #begin: Begin;
  readonly #createdAt: number;
  readonly #jobs: number;
  readonly #stopRules: StopRules;
  /** In their order. */
  readonly #waiting = new Map<QueuedCall, Waiting>();
  readonly #queue: Iterator<QueuedCall>;
  readonly #stopped: {call: QueuedCall; index: number; stop: Untimed}[] = [];
  readonly #running = new Set<Call>();
  #ending = 0;
  #startedAt = 0;
  /** That of the first call. Those of the others have the serials after it. */
  #host: CallHost | undefined;

  constructor(tasks: Tasks, createdAt: number, shared: Shared, begin: Begin) {
    const {clock} = shared.system;
    const {jobs = 1, totalTokens} = tasks[0].spec.batch ?? {};
    [this.#shared, this.#begin, this.#createdAt, this.#jobs] = [shared, begin, createdAt, jobs];
    this.#stopRules = new StopRules(totalTokens);
    const cancel = (call: QueuedCall): void => this.#stop(call, {type: 'cancel'});
    this.calls = tasks.map(task => new QueuedCall(task, cancel));
    for (const [index, call] of this.calls.entries()) this.#waiting.set(call, {index});
    this.#queue = this.#waiting.keys();
    const {signal} = tasks[0];
    const abort = (): void => this.stopWaiting(factOfAbort(signal, clock.date() - createdAt));
    signal?.addEventListener('abort', abort);
    this.ended = Promise.all(this.calls.map(({outcome}) => outcome)).then(() =>
      signal?.removeEventListener('abort', abort),
    );
    if (signal?.aborted) abort();
  }

  /** Once every call has its row, with this `host`. A bridge with no journal gives none. */
  start(host: CallHost | undefined): void {
    const {clock} = this.#shared.system;
    [this.#host, this.#startedAt] = [host, clock.now()];
    for (const [call, waiting] of this.#waiting) {
      const {maxWaitMs: afterMs = 0} = call.task.spec;
      waiting.callOff = clock.after(afterMs, () => this.#stop(call, {type: 'timer', reason: 'wait', afterMs}));
    }
    this.admitted.open();
    this.#goOn();
  }

  /** No call has its row, and none begins. */
  refuse(fault: Untimed): void {
    for (const call of this.calls) call.become(unrecorded(call, fault));
    this.#waiting.clear();
    this.admitted.open();
  }

  /** Those that are under way are not touched. */
  stopWaiting(stop: Untimed): void {
    for (const call of this.#waiting.keys()) this.#stop(call, stop);
  }

  #stop(call: QueuedCall, stop: Untimed): void {
    const waiting = this.#waiting.get(call);
    if (!waiting) return;
    waiting.callOff?.();
    this.#waiting.delete(call);
    this.#stopped.push({call, index: waiting.index, stop});
    if (this.admitted.isOpen) this.#endStopped();
    else this.#endUnlessAdmitted(call, stop);
  }

  /** A journal that is slow to record the batch must not make a call late. */
  #endUnlessAdmitted(call: QueuedCall, stop: Untimed): void {
    const ms = shareOf({ms: call.task.spec.teardownMs}, 'journal');
    const callOff = this.#shared.system.clock.after(ms, () => call.become(unrecorded(call, stop)));
    void this.admitted.opened.then(callOff);
  }

  #goOn(): void {
    this.#endStopped();
    while (this.#running.size < this.#jobs && this.#waiting.size > 0) {
      const reason = this.#stopRules.reason([...this.#running].map(call => call.progress().usage));
      if (reason) this.stopWaiting({type: 'cancel', reason: 'batch', message: `It was not started, since ${reason}.`});
      else this.#start(this.#queue.next().value);
    }
  }

  #start(call: QueuedCall): void {
    const {index, callOff} = this.#waiting.get(call) as Waiting;
    callOff?.();
    this.#waiting.delete(call);
    const begun = this.#run(call, index);
    this.#running.add(begun);
    void begun.outcome.then(outcome => {
      this.#running.delete(begun);
      this.#stopRules.add(outcome);
      this.#goOn();
    });
  }

  #endStopped(): void {
    while (this.#ending < MOST_ENDING) {
      const {call, index = 0, stop} = this.#stopped.pop() ?? {};
      if (!call) return;
      this.#ending++;
      void this.#run(call, index, stop).outcome.then(() => {
        this.#ending--;
        this.#endStopped();
      });
    }
  }

  #run(call: QueuedCall, index: number, stop?: Untimed): Call {
    const admittedAs = this.#host && {...this.#host, serial: (this.#host.serial ?? 0) + index};
    const {clock} = this.#shared.system;
    const queued = {ageMs: Math.max(0, clock.date() - this.#createdAt), waitedMs: clock.now() - this.#startedAt, stop};
    const begun = this.#begin(call.task, {admittedAs, queued});
    call.become(begun);
    return begun;
  }
}

function unrecorded({id, task}: QueuedCall, ending: Untimed): Call {
  const facts: Untimed[] = [{type: 'accepted', id, provider: task.spec.provider}, ending, {type: 'settled'}];
  return settledCall(outcomeOf(historyOf(facts.map(fact => ({...fact, at: 0})))), true);
}
