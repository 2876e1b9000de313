import {within} from '../base/clock.js';
import {gatherWrites} from '../base/gather.js';
import {ownProgram} from '../own-files.js';
import type {Pipes} from '../process/platform.js';
import type {System} from '../process/system.js';
import {Peer} from '../wire/peer.js';
import {SENDING_MS} from './journal-client.js';
import type {Obey} from './socket.js';

/** Calls that follow each other share one process. */
const LINGER_MS = 30_000;
const CLOSE_MS = 1000;

/** The host's calls, as its journal process sees them. */
export type Served = {obey: Obey; isEmpty(): boolean; journalDied(): void};

type Running = Pipes & {peer: Peer; isClosed?: boolean};

/** A bridge's `bin/journal.ts`. It is started by the first request, and again by the first after its death. */
export class JournalProcess {
  readonly #stateDir: string;
  readonly #system: System;
  readonly #served: Served;
  #running: Running | undefined;
  #wasAsked = false;
  #stopLingering: (() => void) | undefined;

  constructor(stateDir: string, system: System, served: Served) {
    this.#stateDir = stateDir;
    this.#system = system;
    this.#served = served;
  }

  ask(method: string, args: unknown[]): Promise<unknown> {
    this.#wasAsked = true;
    this.#running ??= this.#start();
    gatherWrites(this.#running.input);
    const running = this.#running;
    return running.peer.ask(method, ...args).catch(error => {
      // Asking again would start another process.
      throw running.isClosed ? new Error('the bridge was closed') : error;
    });
  }

  /** It stores what it has been sent, and exits. A host that is leaving waits only until all is sent. */
  async close(isLeaving = false): Promise<void> {
    if (!this.#running) return;
    const {clock} = this.#system;
    const {input, output, peer} = this.#running;
    this.#running.isClosed = true;
    this.#running = undefined;
    this.#stopLingering?.();
    if (!isLeaving) peer.ask('goodbye').catch(() => {});
    await within(clock, SENDING_MS, Promise.race([new Promise(resolve => input.end(resolve)), peer.ended]));
    if (!isLeaving) await within(clock, CLOSE_MS, peer.ended);
    input.destroy();
    output.destroy();
  }

  #start(): Running {
    const pipes = this.#system.platform.startHelper(ownProgram('journal'), [this.#stateDir]);
    const peer = new Peer(pipes.output, pipes.input, {obey: this.#served.obey});
    void peer.ended.then(() => {
      if (this.#running?.peer !== peer) return;
      this.#running = undefined;
      this.#stopLingering?.();
      for (const pipe of Object.values(pipes)) pipe.destroy();
      this.#served.journalDied();
    });
    this.#linger();
    return {...pipes, peer};
  }

  #linger(): void {
    const look = (): void => {
      const isIdle = !this.#wasAsked && !this.#running?.peer.isBusy && this.#served.isEmpty();
      this.#wasAsked = false;
      if (isIdle) void this.close();
      else this.#linger();
    };
    this.#stopLingering = this.#system.clock.after(LINGER_MS / 2, look, {unref: true});
  }
}
