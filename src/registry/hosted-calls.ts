import {onceASecond} from '../base/clock.js';
import {messageOf} from '../base/errors.js';
import type {Frame} from '../outcome/facts.js';
import {type Host, hostOf} from '../process/host.js';
import type {System} from '../process/system.js';
import type {CallHost} from '../store/entry.js';
import {asString} from '../wire/shape.js';
import {JournalProcess, type Served} from './journal-process.js';
import {StoredCalls} from './stored-calls.js';

const JOURNAL_DIED =
  "The journal's process died, and is started again. That happens when it is killed, or when its files are changed while it runs.";

/** A call of this process, as others can give it orders. */
export type Hosted = {
  /** Whether the call took the text. */
  steer(text: string): boolean;
  /** Whether this was the first answer to a question that was open. */
  answer(requestId: string, allowed: boolean, ranges?: unknown[]): Promise<boolean>;
  cancel(): void;
  warn(message: string): void;
};

/** What makes one bridge's calls known to other processes: one socket, one journal process, and one entry with the guardian. */
export class HostedCalls implements Served {
  readonly stored: StoredCalls;
  readonly socket: string;
  readonly #system: System;
  readonly #calls = new Map<number, Hosted>();
  readonly #restarting: (restart: () => unknown) => void;
  #lastSerial = 0;
  #host: Promise<Host> | undefined;

  constructor(stateDir: string, system: System, socket = system.newToken()) {
    this.stored = new StoredCalls(stateDir, system, new JournalProcess(stateDir, system, this));
    this.socket = socket;
    this.#system = system;
    this.#restarting = onceASecond(system.clock);
  }

  /** From now on the call takes orders, and the guardian settles it if this host dies. With a `serial`, it replaces that call. */
  add(call: Hosted, serial = ++this.#lastSerial): number {
    if (this.isEmpty()) this.#system.platform.guardian.watch({token: this.socket, stateDir: this.stored.folder});
    this.#calls.set(serial, call);
    return serial;
  }

  remove(serial: number): void {
    if (this.#calls.delete(serial) && this.isEmpty()) this.#system.platform.guardian.release(this.socket);
  }

  isEmpty(): boolean {
    return this.#calls.size === 0;
  }

  async hostFor(serial: number, withinMs: number): Promise<CallHost> {
    this.#host ??= hostOf(process.pid, this.#system, withinMs);
    const host = await this.#host;
    if (host.startedAt === -1) this.#host = undefined;
    return {...host, socket: this.socket, serial};
  }

  /** Any answer says that the call is unsettled. */
  readonly obey = async (frame: Frame): Promise<Frame | undefined> => {
    const {order, text, serial, expiresAt, requestId, allowed, ranges} = frame;
    // A worker's only call has no serial.
    const call = serial === undefined ? [...this.#calls.values()][0] : this.#calls.get(Number(serial));
    // The sender of a late steer or answer has reported it as not taken, and may send another.
    const isLate = (order === 'steer' || order === 'answer') && Number(expiresAt) < this.#system.clock.date();
    if (!call || isLate) return undefined;
    try {
      if (order === 'answer')
        return {answered: await call.answer(asString(requestId), allowed === true, [ranges].flat())};
      if (order === 'cancel') call.cancel();
      return {ok: order !== 'steer' || call.steer(asString(text))};
    } catch (error) {
      return {ok: false, refusal: messageOf(error)};
    }
  };

  journalDied(): void {
    for (const call of this.#calls.values()) call.warn(JOURNAL_DIED);
    const {stored, socket} = this;
    this.#restarting(
      () =>
        this.isEmpty() ||
        stored
          .waiting({lockMs: 0, isBounded: true})
          .listen(socket)
          .catch(() => {}),
    );
  }
}
