import {createRequire} from 'node:module';
import type {DatabaseSyncInstance, DatabaseSyncOptions} from '@photostructure/sqlite';

export type Database = DatabaseSyncInstance;

/**
 * Loads SQLite on first use. It is synchronous, so no busy timeout is set: that would block the event loop.
 * It cuts TEXT at a NUL on reading, so any text from outside is stored as JSON.
 */
export function openDatabase(path: string, options: DatabaseSyncOptions = {}): Database {
  const sqlite: typeof import('@photostructure/sqlite') = createRequire(import.meta.url)('@photostructure/sqlite');
  return new sqlite.DatabaseSync(path, options);
}
