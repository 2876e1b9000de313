import type {Socket} from 'node:net';
import {constants} from 'node:os';
import type {Readable, Writable} from 'node:stream';
import {setImmediate as nextTurn} from 'node:timers/promises';
import {type Budget, shareOf} from '../base/budget.js';
import {Latch, within} from '../base/clock.js';
import type {Identity, Untimed} from '../outcome/facts.js';
import {type PoliteStep, tearDown, warningOfSuspects} from './ladder.js';
import type {Launch, OwnServers, Started} from './platform.js';
import type {Member, Range} from './range.js';
import {RangeWatcher} from './range-watcher.js';
import type {System} from './system.js';

const TAIL_BYTES = 16 * 1024;
const LAST_WORDS_MS = 50;

/** One spawned program, and the owner of its range and its pipes. */
export class Child {
  readonly range: Range;
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly exit = new Latch();
  readonly stderrEnd: Promise<void>;
  readonly #stderr: Readable;
  readonly pid: number;
  /** Of an agent's first turn, on the table's clock. What began before, such as an MCP server, is the agent's own. */
  turnBegan: number | undefined;
  readonly #system: System;
  readonly #note: (fact: Untimed) => void;
  readonly #identified: Promise<void>;
  readonly #program: string;
  readonly #isWrapped: boolean;
  readonly #watcher: RangeWatcher | undefined;
  readonly #servers: OwnServers | undefined;
  #wasSignalled = false;
  #hasEnded = false;
  #tail: Buffer = Buffer.alloc(0);

  /** Starts the program in a range of its own, or notes why it cannot be. Once `stop` is open, nothing starts. */
  static async spawn(
    launch: Launch,
    system: System,
    note: (fact: Untimed) => void,
    stop?: {isOpen: boolean},
  ): Promise<Child | undefined> {
    const {token, teardownMs} = launch;
    const obstacle = await system.platform.table.obstacle?.();
    const servers = launch.isWrapped ? undefined : await system.platform.ownServers?.(launch.env);
    await system.timeSlice.spawn();
    if (stop?.isOpen || obstacle) {
      servers?.remove();
      const message = obstacle ? `${launch.file} was not started: ${obstacle}` : 'The call ended before the spawn.';
      note({type: 'spawn-failed', token, message});
      return undefined;
    }
    const unguarded = system.platform.guardian.watch({token, teardownMs});
    if (unguarded) note({type: 'caveat', message: `No guardian will clean up if this host is killed: ${unguarded}.`});
    const {blindSpot} = system.platform.table;
    if (blindSpot) note({type: 'caveat', message: blindSpot});
    const started = system.platform.launch(servers ? {...launch, env: {...launch.env, ...servers.env}} : launch);
    if (!(started instanceof Promise)) return new Child(started, launch, system, note, servers);
    servers?.remove();
    const message = await started;
    system.platform.guardian.release(token);
    note({type: 'spawn-failed', token, message: `${launch.file} could not be started: ${message}`});
    return undefined;
  }

  private constructor(
    subprocess: Started,
    {token, teardownMs, file, cwd, isWrapped = false}: Launch,
    system: System,
    note: (fact: Untimed) => void,
    servers: OwnServers | undefined,
  ) {
    this.#servers = servers;
    this.pid = subprocess.pid as number;
    this.#program = file;
    this.#isWrapped = isWrapped;
    this.#system = system;
    this.#note = note;
    this.range = system.platform.rangeOf({token, folder: cwd});
    // A slow table may answer after the guardian has been told to let go.
    const tellGuardian = (): void =>
      void (this.#hasEnded || system.platform.guardian.watch({...this.range.known, teardownMs}));
    if (system.platform.table.hidesMarks)
      this.#watcher = new RangeWatcher(() => this.range.look().then(tellGuardian), system.clock);
    this.stdin = subprocess.stdin.on('error', () => {});
    this.stdout = subprocess.stdout.on('error', () => {});
    this.#stderr = subprocess.stderr.on('error', () => {}).on('data', (chunk: Buffer) => this.keep(chunk));
    this.stderrEnd = new Promise(resolve => this.#stderr.once('close', resolve));
    subprocess.once('exit', (code, signal) => {
      // Bubblewrap passes a signal on as a shell does.
      const [passedOn] =
        Object.entries(constants.signals).find(([, number]) => isWrapped && code === 128 + number) ?? [];
      note({type: 'exit', ...(passedOn ? {code: null, signal: passedOn} : {code, signal})});
      this.exit.open();
    });
    // The call's timers keep the host alive. An idle standby, or a root that cannot be killed, must not.
    subprocess.unref();
    // Bun's input has no `unref`, and needs none.
    for (const pipe of [this.stdin, this.stdout, this.#stderr]) (pipe as Partial<Socket>).unref?.();
    note({type: 'spawned', token, pid: this.pid});
    this.#identified = this.range.adopt(this.pid).then(root => {
      if (!root || this.#hasEnded) return;
      tellGuardian();
      note({type: 'identified', token, ...root});
    });
    // A root that hides its marker is known only by its group until the table has answered.
    if (this.#watcher) tellGuardian();
  }

  /** The end of its diagnostic output so far. */
  get tail(): string {
    // The cut may have fallen inside a character.
    return this.#tail.toString().replace(/^\uFFFD+/, '');
  }

  /** Whether a member is the program itself, or the sandbox that waits for it. */
  isProgram({pid, parent}: Member): boolean {
    return pid === this.pid || (this.#isWrapped && parent === this.pid);
  }

  /** Whether the range may hold a process that a turn has started. */
  async mayHaveStrays(): Promise<boolean> {
    const {members, doubt} = await this.range.look();
    return doubt !== undefined || members.some(member => !this.#isOwn(member));
  }

  /** Adds to the tail of diagnostic output. */
  keep(chunk: Buffer): void {
    this.#tail = Buffer.concat([this.#tail, chunk.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES);
  }

  /** A command is about to start in the range, or just has. Where orphans can hide, its group has to be seen while it runs. */
  expectCommand(): void {
    void this.#identified.then(() => this.#watcher?.quicken());
  }

  /** Ends the range and notes what became of it. `drain` gets a last moment with the output before it is closed. */
  async end(budget: Budget, polite: PoliteStep[], drain?: () => Promise<void>): Promise<void> {
    const {clock, platform, timeSlice} = this.#system;
    this.#watcher?.end();
    await within(clock, shareOf(budget, 'glance'), this.#identified.then(timeSlice.teardown));
    const finding = await tearDown({
      range: this.range,
      budget,
      polite,
      signalRoot: signal => this.signalGroup(signal),
      isOwn: member => this.#isOwn(member),
      wrapper: this.#isWrapped ? this.pid : undefined,
      onStep: step => this.#note({type: 'teardown', step}),
    }).catch(async error => {
      // Only a bug gets here. The range stays with the guardian, and the call tries to end it once more.
      await this.#closePipes(drain);
      throw error;
    });
    for (const warning of await warningOfSuspects(this.range, budget)) this.#note(warning);
    const exited = finding.survivors.some(({pid}) => pid === this.pid) ? undefined : this.exit.opened;
    await this.#closePipes(drain, exited);
    this.#hasEnded = true;
    platform.guardian.release(this.range.token);
    this.range.release();
    this.#servers?.remove();
    this.#note({type: 'stderr', tail: this.tail});
    // A slow table may not have shown the root before the signal that needs no table ended it.
    const isUnlisted = this.#wasSignalled && this.exit.isOpen && !finding.reaped.some(({pid}) => pid === this.pid);
    if (isUnlisted)
      finding.reaped.unshift({pid: this.pid, command: this.#program, ...(this.turnBegan !== undefined && {own: true})});
    const reaped = finding.reaped.filter(({pid}) => !this.#isWrapped || pid !== this.pid);
    this.#note({type: 'range', token: this.range.token, ...finding, reaped});
  }

  async #closePipes(drain?: () => Promise<void>, exited?: Promise<void>): Promise<void> {
    const lastWords = Promise.all([exited, drain?.().catch(() => {}), nextTurn().then(nextTurn)]);
    await within(this.#system.clock, LAST_WORDS_MS, lastWords);
    for (const pipe of [this.stdin, this.stdout, this.#stderr]) pipe.destroy();
  }

  #isOwn({pid, startedAt}: Identity): boolean {
    const {startErrorMs = 0} = this.#system.platform.table;
    return this.turnBegan !== undefined && (pid === this.pid || startedAt + startErrorMs < this.turnBegan);
  }

  /** Until its exit is collected, the root's pid and the group of that name can belong to nobody else. */
  signalGroup(signal: NodeJS.Signals): void {
    if (this.exit.isOpen) return;
    try {
      this.#system.platform.table.signal(-this.pid, signal);
      this.#wasSignalled = true;
    } catch {
      // The scan that follows tells what is left.
    }
  }
}
