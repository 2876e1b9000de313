import {statSync} from 'node:fs';
import {join} from 'node:path';
import type {System} from '../process/system.js';
import {BridgeError, errnoOf, messageOf} from '../settlement/errors.js';
import {sleep} from '../time/clock.js';
import {openJournalFile} from './format.js';
import type {Database} from './sqlite.js';

const DEFAULT_WAIT_MS = 3000;
const MAX_BACKOFF_MS = 40;
const SQLITE_LOCKED = new Set([5, 6, 15]);

/** How long to wait for a lock. The first try is made whatever it says. */
export type LockWait = {ms?: number; until?: {isOpen: boolean}};

type Value = string | number | null;

/** The journal's file, which many processes share. The statements are for `work` alone. */
export class Connection {
  readonly #path: string;
  readonly #system: System;
  #open: {database: Database; inode?: number; statements: Map<string, ReturnType<Database['prepare']>>} | undefined;

  constructor(stateDir: string, system: System) {
    this.#path = join(stateDir, 'journal.sqlite');
    this.#system = system;
  }

  get exists(): boolean {
    try {
      statSync(this.#path);
      return true;
    } catch (error) {
      // Otherwise we could not look, and `read` will say why.
      return errnoOf(error) !== 'ENOENT';
    }
  }

  /**
   * Runs `work` before it returns and, while the journal is locked, again on a timer: it never blocks on a lock.
   * Rejects with `JOURNAL_UNAVAILABLE`.
   */
  async read<T>(work: (database: Database) => T, {ms = DEFAULT_WAIT_MS, until}: LockWait = {}): Promise<T> {
    const {clock, random} = this.#system;
    const end = clock.now() + ms;
    for (let tries = 0; ; tries++) {
      try {
        return work(this.#database());
      } catch (error) {
        if (error instanceof BridgeError) throw error;
        const left = end - clock.now();
        const isLocked = SQLITE_LOCKED.has(Number((error as {errcode?: number}).errcode) & 0xff);
        if (!isLocked || left <= 0 || until?.isOpen) {
          const message = `The journal ${this.#path} cannot be used: ${messageOf(error)}. Mend that, or choose another --state-dir.`;
          throw new BridgeError('JOURNAL_UNAVAILABLE', message);
        }
        // Jitter keeps contenders from meeting again.
        await sleep(clock, Math.min(left, Math.min(2 ** tries, MAX_BACKOFF_MS) * (0.5 + random.fraction())));
      }
    }
  }

  /** As `read`, under the write lock: all of `work` is stored, or none. `stored` runs at once if it was. */
  write<T>(work: () => T, wait?: LockWait, stored?: () => void): Promise<T> {
    return this.read(database => {
      database.exec('BEGIN IMMEDIATE');
      try {
        const result = work();
        database.exec('COMMIT');
        stored?.();
        return result;
      } finally {
        if (database.isTransaction) database.exec('ROLLBACK');
      }
    }, wait);
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    if (!this.#open) throw new Error('it is closed');
    const {database, statements} = this.#open;
    const statement = statements.get(sql) ?? database.prepare(sql);
    statements.set(sql, statement);
    return statement.all(...values) as Row[];
  }

  /** A later `read` opens it again. */
  close(): void {
    const open = this.#open;
    this.#open = undefined;
    open?.database.close();
  }

  /** A long-lived host must not go on writing to a journal that has been deleted, where no other process looks. */
  #database(): Database {
    const inodeNow = (): number | undefined => statSync(this.#path, {throwIfNoEntry: false})?.ino;
    if (this.#open && inodeNow() === this.#open.inode) return this.#open.database;
    this.close();
    this.#system.platform.privateFile(this.#path);
    this.#open = {database: openJournalFile(this.#path), inode: inodeNow(), statements: new Map()};
    return this.#open.database;
  }
}
