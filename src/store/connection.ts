import {statSync} from 'node:fs';
import {join} from 'node:path';
import type {Clock} from '../base/clock.js';
import {errnoOf} from '../base/errors.js';
import type {PrivateFiles} from '../process/platform.js';
import {openJournalFile} from './format.js';
import {asPassingFailure, type Database} from './sqlite.js';

export type Value = string | number | null;

/** The journal's file, which many processes share. The statements are for `work` alone. */
export class Connection {
  readonly #path: string;
  readonly #files: PrivateFiles;
  readonly #clock: Clock;
  #open: {database: Database; inode?: number; statements: Map<string, ReturnType<Database['prepare']>>} | undefined;

  constructor(stateDir: string, files: PrivateFiles, clock: Clock) {
    this.#clock = clock;
    this.#path = join(stateDir, 'journal.sqlite');
    this.#files = files;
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

  get isWriting(): boolean {
    return this.#open?.database.isTransaction === true;
  }

  /** It never waits for a lock, but throws a `PassingFailure`. */
  read<T>(work: (database: Database) => T): T {
    try {
      return work(this.#database());
    } catch (error) {
      throw asPassingFailure(error);
    }
  }

  /** As `read`, under the write lock: all of `work` is stored, or none. */
  write<T>(work: () => T): T {
    return this.read(database => {
      database.exec('BEGIN IMMEDIATE');
      try {
        const result = work();
        database.exec('COMMIT');
        return result;
      } finally {
        if (database.isTransaction) database.exec('ROLLBACK');
      }
    });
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
    this.#files.privateFile(this.#path);
    this.#open = {database: openJournalFile(this.#path, this.#clock.date()), inode: inodeNow(), statements: new Map()};
    return this.#open.database;
  }
}
