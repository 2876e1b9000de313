// One lock for each repository. It is SQLite's lock on an empty file, which the system releases when its holder dies.
import {constants, lstatSync, rmSync} from 'node:fs';
import {dirname} from 'node:path';
import type {Clock} from '../base/clock.js';
import {PassingFailure} from '../base/errors.js';
import {whileLocked} from '../store/retry.js';
import {asPassingFailure, type Database, openDatabase} from '../store/sqlite.js';
import {allows, stampOf} from './tree.js';

const WAIT_MS = 2 * 60_000;

/** The file is `wanted`, where all state directories meet, unless there is none or it cannot be written. */
export async function withLock<T>(
  wanted: string | undefined,
  elsewhere: () => string,
  clock: Clock,
  signal: AbortSignal,
  work: () => Promise<T>,
): Promise<T> {
  const file = wanted !== undefined && allows(dirname(wanted), constants.W_OK) ? wanted : elsewhere();
  const end = clock.now() + WAIT_MS;
  const held = await whileLocked(
    () => take(file),
    clock,
    () => !signal.aborted && clock.now() < end,
  ).catch(error => {
    throw error instanceof PassingFailure
      ? new Error(`another subagent-bridge holds the lock ${file}, and may be stopped`)
      : error;
  });
  try {
    return await work();
  } finally {
    // Windows keeps a file that is open.
    if (process.platform !== 'win32') rmSync(file, {force: true});
    held.close();
  }
}

function take(file: string): Database {
  const stamp = (): string => stampOf(lstatSync(file, {bigint: true, throwIfNoEntry: false}));
  const before = stamp();
  // An agent that may write the git folder could have put a link there.
  if (lstatSync(file, {throwIfNoEntry: false})?.isFile() === false)
    throw new Error(`${file} is no plain file. Delete it`);
  const database = openDatabase(file);
  try {
    database.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE');
    // Its last holder may have removed the file that is now locked.
    if (before === '' || stamp() !== before) throw new PassingFailure('the lock is new');
    return database;
  } catch (error) {
    database.close();
    throw stamp() === before ? asPassingFailure(error) : new PassingFailure('the lock is new');
  }
}
