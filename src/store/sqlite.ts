import type {DatabaseSyncInstance, DatabaseSyncOptions} from '@photostructure/sqlite';
import {messageOf, PassingFailure} from '../base/errors.js';
import {ownDependency} from '../own-files.js';

const SQLITE_LOCKED = new Set([5, 6, 15]);

export type Database = DatabaseSyncInstance;

/**
 * Loads SQLite on first use. It is synchronous, so no busy timeout is set: all other requests would wait too.
 * It cuts TEXT at a NUL on reading, so any text from outside is stored as JSON.
 */
export function openDatabase(path: string, options: DatabaseSyncOptions = {}): Database {
  const sqlite = ownDependency<typeof import('@photostructure/sqlite')>('@photostructure/sqlite');
  return new sqlite.DatabaseSync(path, options);
}

/** If it is SQLite's word for a lock. Any other error is given as it is. */
export function asPassingFailure(error: unknown): unknown {
  const isLocked = SQLITE_LOCKED.has(Number((error as {errcode?: number}).errcode) & 0xff);
  return isLocked ? new PassingFailure(messageOf(error)) : error;
}

/** The values of `SELECT <columns> <rest>`, with no prepared statement: that would keep the file locked after `close`, until it is collected. */
export function rowOf(database: Database, columns: string, rest: string): unknown[] {
  let row: unknown[] = [];
  database.function('take', {varargs: true}, (...values: unknown[]) => {
    row = values;
    return null;
  });
  database.exec(`SELECT take(${columns}) ${rest}`);
  return row;
}
