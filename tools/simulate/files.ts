// Stands in for `workspace/`: it takes time, may fail, and says who wrote each file by what it had been told at that moment.
import type {Clock} from '../../src/base/clock.js';
import type {Closing, Ending} from '../../src/workspace/closing.js';
import type {CallPlan} from './plan.js';

/** The files of one call. An agent's names begin with `agent`, and a check's with `check`. */
export class Folder {
  readonly written: string[] = [];
  /** It has a copy or a snapshot, and nobody has closed it. */
  isOpen = false;
  readonly #plan: CallPlan['files'];
  readonly #time: Clock;
  readonly #stops = new Set<() => void>();
  #last: Promise<unknown> = Promise.resolve();
  #hasSnapshot = false;
  #writer = 'agent';
  /** How many of `written` the last snapshot has. */
  #seen = 0;
  readonly #ofAgent: string[] = [];

  constructor(plan: CallPlan['files'], time: Clock) {
    this.#plan = plan;
    this.#time = time;
  }

  write(by: 'agent' | 'check'): void {
    if (this.#plan) this.written.push(`${by}-${this.written.length}`);
  }

  /** As `Workspaces` does, it runs one job after the other, and some jobs in place of those before. */
  ask(method: string, args: unknown[]): unknown {
    if (!this.#plan) return {warnings: []};
    if (['interrupt', 'giveUp', 'resumeAgent', 'close'].includes(method)) for (const stop of this.#stops) stop();
    if (method === 'interrupt') return undefined;
    const {ms, trouble} = this.#plan;
    const kind = trouble?.method === method && trouble.kind;
    let stop = (): void => {};
    const stopped = new Promise<never>((_, reject) => {
      stop = () => reject(new Error('it was interrupted'));
    });
    stopped.catch(() => {});
    this.#stops.add(stop);
    const run = async (): Promise<unknown> => {
      await Promise.race([stopped, new Promise<void>(resolve => kind === 'hangs' || this.#time.after(ms, resolve))]);
      if (kind === 'fails') throw new Error('the disk is full');
      return this.#do(method, args);
    };
    this.#last = this.#last.then(run, run).finally(() => this.#stops.delete(stop));
    return this.#last;
  }

  #do(method: string, [, request]: unknown[]): unknown {
    this.isOpen ||= method === 'makeCopy' || method === 'begin';
    if (method === 'makeCopy')
      return {root: (request as {cwd: string}).cwd, copy: '/', isNew: true, carries: [], lacks: [], warnings: []};
    if (method === 'close') return this.#close(request as Ending);
    if (method === 'begin') [this.#hasSnapshot, this.#seen] = [true, this.written.length];
    if (method === 'giveUp') this.#hasSnapshot = false;
    if (method === 'endTurn' || method === 'endCheck') this.#look();
    if (method === 'endTurn' || method === 'resumeAgent') this.#writer = method === 'endTurn' ? 'check' : 'agent';
    return undefined;
  }

  #look(): void {
    if (this.#writer === 'agent') this.#ofAgent.push(...this.written.slice(this.#seen));
    this.#seen = this.written.length;
  }

  #close({doubt}: Ending): Closing {
    this.isOpen = false;
    if (!this.#hasSnapshot) return {warnings: []};
    this.#look();
    const files = this.#ofAgent.map(path => ({path, status: 'added' as const, added: 1, removed: 0}));
    return {changes: {root: '/', files}, warnings: doubt ? [doubt] : []};
  }
}
