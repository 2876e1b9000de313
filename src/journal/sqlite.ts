import type {DatabaseSyncInstance, DatabaseSyncOptions} from '@photostructure/sqlite';
import {ownDependency} from '../own-files.js';

export type Database = DatabaseSyncInstance;

/**
 * Loads SQLite on first use. It is synchronous, so no busy timeout is set: all other requests would wait too.
 * It cuts TEXT at a NUL on reading, so any text from outside is stored as JSON.
 */
export function openDatabase(path: string, options: DatabaseSyncOptions = {}): Database {
  const sqlite = ownDependency<typeof import('@photostructure/sqlite')>('@photostructure/sqlite');
  return new sqlite.DatabaseSync(path, options);
}
