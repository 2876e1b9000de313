// The real store and its SQL on a database in memory, behind simulated journal processes.

import {Readable, Writable} from 'node:stream';
import {type Clock, within} from '../../src/base/clock.js';
import {PassingFailure} from '../../src/base/errors.js';
import type {Pipes, PrivateFiles} from '../../src/process/platform.js';
import {serveHost} from '../../src/registry/serve-host.js';
import type {Order} from '../../src/registry/socket.js';
import type {Value} from '../../src/store/connection.js';
import {openJournalFile} from '../../src/store/format.js';
import type {Database} from '../../src/store/sqlite.js';
import {Store} from '../../src/store/store.js';
import type {Dice} from '../dice.js';
import type {Folder} from './files.js';
import {isUnderWay, type Plan} from './plan.js';

/** Stands in for `Connection`. One serves many worlds, since preparing its statements takes longer than a world does. */
export class Memory {
  readonly exists = true;
  isLocked = (): boolean => false;
  readonly #database = openJournalFile(':memory:', 0);
  readonly #statements = new Map<string, ReturnType<Database['prepare']>>();

  get isWriting(): boolean {
    return this.#database.isTransaction;
  }

  read<T>(work: (database: Database) => T): T {
    return work(this.#database);
  }

  write<T>(work: () => T): T {
    if (this.isLocked()) throw new PassingFailure('database is locked');
    this.all('BEGIN');
    try {
      const result = work();
      this.all('COMMIT');
      return result;
    } finally {
      if (this.isWriting) this.all('ROLLBACK');
    }
  }

  all(sql: string, ...values: Value[]): unknown[] {
    const statement = this.#statements.get(sql) ?? this.#database.prepare(sql);
    this.#statements.set(sql, statement);
    return statement.all(...values);
  }

  clear(): void {
    for (const table of ['calls', 'pauses', 'kept', 'sqlite_sequence']) this.all(`DELETE FROM ${table}`);
  }
}

/** `loseHost`: what the host has sent is still stored. */
export type Helper = Pipes & {loseHost(): void};

export class Journal {
  readonly store: Store;
  readonly #time: Clock;
  readonly #dice: Dice;
  readonly #trouble: Plan['journal'];
  readonly #sockets = new Map<string, (order: Order) => Promise<unknown>>();

  readonly #folderOf: (id: unknown) => Folder;

  constructor(memory: Memory, time: Clock, dice: Dice, trouble: Plan['journal'], folderOf: (id: unknown) => Folder) {
    this.#folderOf = folderOf;
    memory.clear();
    memory.isLocked = () => isUnderWay(trouble, 'locked', time.now());
    this.store = Object.assign(new Store('', {} as PrivateFiles, time), {sql: memory});
    this.#time = time;
    this.#dice = dice;
    this.#trouble = trouble;
  }

  /** Does what `bin/journal.ts` does. */
  startProcess(): Helper {
    const [time, trouble] = [this.#time, this.#trouble];
    const [requests, output] = [new Readable({read() {}}), new Readable({read() {}})];
    let [hasHost, isAlive] = [true, true];
    let busyUntil = time.now() + this.#dice.between(20, 120);
    const inTurn = (action: () => void): void => {
      busyUntil = Math.max(busyUntil, time.now() + this.#dice.between(0, 2));
      if (isUnderWay(trouble, 'frozen', busyUntil)) busyUntil = trouble.to;
      time.after(busyUntil - time.now(), () => isAlive && action());
    };
    const end = (): void => {
      if (isAlive && hasHost) output.push(null);
      isAlive = false;
      requests.destroy();
    };
    const input = new Writable({
      writev(chunks, done) {
        if (hasHost) inTurn(() => requests.push(Buffer.concat(chunks.map(({chunk}) => chunk))));
        done();
      },
    }).once('finish', () => inTurn(() => requests.push(null)));
    const replies = new Writable({
      writev(chunks, done) {
        if (hasHost && isAlive) output.push(Buffer.concat(chunks.map(({chunk}) => chunk)));
        done();
      },
    });
    const obey = (order: Order): Promise<unknown> =>
      new Promise(resolve => {
        if (!isAlive) return resolve(undefined);
        void host.ended.then(() => resolve(undefined));
        host.ask('obey', order).then(resolve, () => resolve(undefined));
      });
    const {host, done} = serveHost(
      this.#methods(obey, () => isAlive),
      requests,
      replies,
      time,
    );
    void done.then(end);
    if (trouble?.kind === 'killed' && trouble.from > time.now()) time.after(trouble.from - time.now(), end);
    const loseHost = (): void => {
      hasHost = false;
      inTurn(() => requests.push(null));
    };
    return {input, output, loseHost};
  }

  #methods(obey: (order: Order) => Promise<unknown>, isAlive: () => boolean): object {
    const beside = {
      listen: (socket: string) => void this.#sockets.set(socket, obey),
      removeSocket: (socket: string) => void this.#sockets.delete(socket),
      sendOrder: (socket: string, order: Order, ms: number) =>
        within(this.#time, ms, Promise.resolve(this.#sockets.get(socket)?.(order))),
      askFiles: (method: string, args: unknown[]) => this.#folderOf(args[0]).ask(method, args),
      makeLog() {},
      removeLog() {},
      endOfLog: () => '',
    };
    return new Proxy(beside, {
      get: (_, name) => {
        if (!isAlive()) throw new Error('the process was killed');
        return Reflect.get(beside, name) ?? Reflect.get(this.store, name).bind(this.store);
      },
    });
  }
}
