// One simulated host process. Once it has crashed, its code runs on but reaches nothing.

import type {Socket} from 'node:net';
import {Writable} from 'node:stream';
import type {Clock} from '../../src/base/clock.js';
import {type Guarded, Guardian} from '../../src/process/guardian.js';
import type {Launch, Platform} from '../../src/process/platform.js';
import {ScannedRange} from '../../src/process/posix/scanned-range.js';
import {Scanner} from '../../src/process/posix/scanner.js';
import type {SystemParts} from '../../src/process/system.js';
import type {ProcessTable} from '../../src/process/table.js';
import {withBuggyScan} from './bugs.js';
import type {Helper, Journal} from './journal.js';
import type {Process} from './kernel.js';
import type {CallPlan} from './plan.js';
import type {Program, Surroundings} from './program.js';

/** The call that a launch is for. */
type CallerOf = (launch: Launch) => {
  plan: Pick<CallPlan, 'bug'>;
  launch(launch: Launch, parent: number): Program | Promise<string>;
};

const never = <T>(): Promise<T> => new Promise(() => {});

export class Host {
  readonly parts: Required<Omit<SystemParts, 'table'>>;
  /** What its guardian has been told. */
  readonly guarded = new Map<string, Guarded>();
  readonly programs: Program[] = [];
  /** Those of its timers that would keep a process alive. */
  readonly timers = new Set<unknown>();
  crashedAt: number | undefined;
  readonly #around: Surroundings;
  readonly #helpers: Helper[] = [];
  readonly #process: Process;

  constructor(
    around: Surroundings,
    journal: Journal,
    callerOf: CallerOf,
    itself: Process,
    detach?: Platform['detach'],
  ) {
    around.kernel.hosts.add(itself.pid);
    this.#around = around;
    this.#process = itself;
    const {dice, kernel} = around;
    const clock = this.#clock();
    const real = seenBy(itself.pid, kernel.tableOn(clock));
    const table = {...real, signal: (pid: number, signal: NodeJS.Signals) => this.#isUp && real.signal(pid, signal)};
    const scanner = new Scanner(table, clock);
    const bugs = new Map<string, CallPlan['bug']>();
    const used: Partial<Platform> = {
      table,
      detach,
      guardian: new Guardian(() => this.#guardianPipe(), clock),
      places: () => [{machine: 'machine', boot: 'boot', pidNamespace: 'namespace'}],
      files: {areSocketsFiles: false} as Platform['files'],
      nestingDepth: () => 0,
      onIdleProcess: () => () => {},
      async learnNestingDepth() {},
      rangeOf: known => withBuggyScan(new ScannedRange(known, scanner), bugs.get(known.token)),
      shell: command => ({file: 'shell', args: [command]}),
      launch: launch => {
        const caller = callerOf(launch);
        bugs.set(launch.token, caller.plan.bug);
        const started = this.#isUp ? caller.launch(launch, itself.pid) : never<string>();
        if (!(started instanceof Promise)) this.programs.push(started);
        return started;
      },
      startHelper: () => {
        const helper = journal.startProcess();
        this.#helpers.push(helper);
        if (!this.#isUp) helper.loseHost();
        return {input: helper.input, output: helper.output};
      },
    };
    const uuid = (): string =>
      'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replace(/x/g, () => dice.between(0, 15).toString(16));
    this.parts = {clock, random: {fraction: dice.fraction, uuid}, platform: used as Platform};
  }

  crash(): void {
    this.crashedAt = this.#around.time.now();
    this.#around.kernel.end(this.#process, null, 'SIGKILL');
    for (const each of [...this.programs, ...this.#helpers]) each.loseHost();
  }

  exit(): void {
    this.#around.kernel.end(this.#process, 0);
  }

  get #isUp(): boolean {
    return this.crashedAt === undefined;
  }

  #clock(): Clock {
    const {time} = this.#around;
    return {
      now: () => time.now(),
      date: () => time.date(),
      after: (ms, action, options) => {
        const callOff = time.after(Math.max(1, ms), () => {
          this.timers.delete(callOff);
          if (this.#isUp) action();
        });
        if (!options?.unref) this.timers.add(callOff);
        return () => {
          this.timers.delete(callOff);
          callOff();
        };
      },
    };
  }

  /** Reads the lines as the guardian's shell does. */
  #guardianPipe(): Socket {
    const write = (line: Buffer, _encoding: string, done: () => void): void => {
      const [, name = '', json] = /^\d+ (\S+) (.*)/.exec(line.toString()) ?? [];
      if (this.#isUp && json) this.guarded.set(name, JSON.parse(json));
      else if (this.#isUp) this.guarded.delete(name);
      done();
    };
    return new Writable({write}) as Socket;
  }
}

/** The bridge takes its own pid from `process`, so a worker is shown a table in which it has that one. */
function seenBy(own: number, table: ProcessTable): ProcessTable {
  if (own === process.pid) return table;
  const swapped = (pid: number): number => (pid === own ? process.pid : pid === process.pid ? own : pid);
  return {
    ...table,
    list: async () => (await table.list()).map(swapped),
    async read(pids) {
      const {rows, unreadable} = await table.read(pids.map(swapped));
      return {rows: rows.map(row => ({...row, pid: swapped(row.pid), parent: swapped(row.parent)})), unreadable};
    },
  };
}
