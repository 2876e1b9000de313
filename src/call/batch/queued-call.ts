import {Latch} from '../../base/clock.js';
import type {Progress} from '../../outcome/activity.js';
import type {CallEvent} from '../../outcome/events.js';
import type {Outcome} from '../../outcome/outcome.js';
import {requireFeature, type Task} from '../../request/check.js';
import {checkSteer} from '../../request/value-types.js';
import type {Checkpoint} from '../checkpoint.js';
import {type Call, settledCall} from '../handle.js';

type Listener = Parameters<Call['on']>[1];

/** The caller's side of a call of a batch. Until that call's turn comes, this is all there is of it, so that thousands can wait. */
export class QueuedCall implements Call {
  readonly id: string;
  readonly task: Task;
  readonly #settled = new Latch<Outcome>();
  readonly #cancelQueued: (call: QueuedCall) => void;
  #begun: Call | undefined;
  /** What the caller has asked before that. */
  #due: ((call: Call) => unknown)[] | undefined;

  constructor(task: Task, cancelQueued: (call: QueuedCall) => void) {
    this.id = task.spec.id;
    this.task = task;
    this.#cancelQueued = cancelQueued;
  }

  get outcome(): Promise<Outcome> {
    return this.#settled.opened;
  }

  /** The first counts. */
  become(call: Call): void {
    if (this.#begun) return;
    this.#begun = call;
    for (const action of this.#due ?? []) action(call);
    this.#due = undefined;
    void call.outcome.then(outcome => {
      this.#settled.open(outcome);
      // Its facts need not stay in memory for the rest of the batch.
      this.#begun = settledCall(outcome);
    });
  }

  on(name: 'event', listener: Listener): Call {
    return this.#once(call => call.on(name, listener));
  }

  off(name: 'event', listener: Listener): Call {
    return this.#once(call => call.off(name, listener));
  }

  steer(text: string): boolean {
    if (this.#begun) return this.#begun.steer(text);
    requireFeature(this.task.providers[0], 'steer');
    checkSteer(text);
    this.#once(call => call.steer(text));
    return true;
  }

  readonly cancel = (): void => (this.#begun ? this.#begun.cancel() : this.#cancelQueued(this));

  progress(): Progress {
    return this.#begun?.progress() ?? {provider: this.task.spec.provider, state: 'queued', openTools: 0};
  }

  async checkpoint(): Promise<Checkpoint> {
    return this.#begun?.checkpoint() ?? {provider: this.task.spec.provider};
  }

  [Symbol.asyncIterator](): AsyncIterator<CallEvent> {
    const events = new Latch<AsyncIterator<CallEvent>>();
    this.#once(call => events.open(call[Symbol.asyncIterator]()));
    return {
      next: async () => (await events.opened).next(),
      return: async () => (await events.value?.return?.()) ?? {done: true, value: undefined},
    };
  }

  #once(action: (call: Call) => unknown): Call {
    if (this.#begun) action(this.#begun);
    else this.#due = [...(this.#due ?? []), action];
    return this;
  }
}
