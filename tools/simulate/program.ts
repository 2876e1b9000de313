// A simulated process that the host has started, with the pipes between them.
import {EventEmitter} from 'node:events';
import {Readable, Writable} from 'node:stream';
import type {Clock} from '../../src/base/clock.js';
import type {Started} from '../../src/process/platform.js';
import type {Dice} from '../dice.js';
import type {Kernel, Process} from './kernel.js';
import type {ChildPlan} from './plan.js';

export type Surroundings = {time: Clock; dice: Dice; kernel: Kernel};

export class Program extends EventEmitter implements Started {
  readonly pid: number;
  readonly process: Process;
  readonly stdout = new Readable({read() {}});
  readonly stderr = new Readable({read() {}});
  readonly stdin = new Writable({
    write: (chunk: Buffer, _encoding, done) => {
      if (!this.process.alive) return done(Object.assign(new Error('broken pipe'), {code: 'EPIPE'}));
      this.emit('input', chunk.toString());
      done();
    },
  });
  readonly #around: Surroundings;
  /** Who holds the output open. */
  readonly #writers = new Set<Process>();
  #hasHost = true;

  constructor(around: Surroundings, traits: Partial<Process>) {
    super();
    this.#around = around;
    const {time, dice, kernel} = around;
    this.process = kernel.start(traits);
    this.pid = this.process.pid;
    this.#writers.add(this.process);
    this.stdin.once('finish', () => this.emit('end-of-input'));
    this.process.onEnd = (code, signal) => {
      this.closeOutput();
      if (!kernel.hosts.has(this.process.parent)) return;
      time.after(dice.between(0, 3), () => {
        kernel.collect(this.process);
        if (this.#hasHost) this.emit('exit', code, signal);
      });
    };
  }

  unref(): void {}

  /** Gives whether the host can still read it. It does so at the next turn of its event loop. */
  write(bytes: Buffer | null): boolean {
    const isOpen = (): boolean => this.#hasHost && !this.stdout.destroyed;
    setImmediate(() => isOpen() && this.stdout.push(bytes));
    return isOpen();
  }

  get canWrite(): boolean {
    return this.#writers.has(this.process);
  }

  closeOutput(writer = this.process): void {
    if (!this.#writers.delete(writer) || this.#writers.size > 0) return;
    if (this.write(null)) setImmediate(() => this.stderr.push(null));
  }

  fork(plans: ChildPlan[]): void {
    const {time, kernel} = this.#around;
    for (const plan of plans) {
      const child = kernel.fork(this.process, plan);
      if (plan.livesMs && plan.nature !== 'unkillable') time.after(plan.livesMs, () => kernel.end(child, 0));
      if (!plan.holdsOutput) continue;
      this.#writers.add(child);
      child.onEnd = () => this.closeOutput(child);
    }
  }

  exit(code: number | null, signal?: string): void {
    if (this.process.nature !== 'unkillable') this.#around.kernel.end(this.process, code, signal);
  }

  loseHost(): void {
    this.#hasHost = false;
    this.emit('end-of-input');
    this.removeAllListeners();
  }
}
