// Plain SQL on the journal. Asking the bridge would make it recover the call, and so hide a guardian that did not.

import {existsSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {DatabaseSync} from '@photostructure/sqlite';
import type {Stored} from './types.js';

const fileIn = (stateDir: string): string => join(stateDir, 'journal.sqlite');
const isPassing = (error: unknown): boolean => /locked|busy|no such table/i.test(String(error));

/** The only call in this journal: `{outcome, readiness}`, nothing if there is none, or `{}` if it cannot be read now. */
export function recordIn(stateDir: string): Stored | undefined {
  if (!existsSync(fileIn(stateDir))) return undefined;
  const database = new DatabaseSync(fileIn(stateDir));
  try {
    const sql =
      'SELECT json, (SELECT state FROM preparations) AS readiness FROM calls LEFT JOIN outcomes ON call = seq';
    const row = database.prepare(sql).get();
    return row && {outcome: row.json ? JSON.parse(row.json) : undefined, readiness: row.readiness};
  } catch (error) {
    if (!isPassing(error)) throw error;
    return /no such table/.test(String(error)) ? undefined : {};
  } finally {
    database.close();
  }
}

/** Holds the write lock, if it is to be had. Gives whether it was. */
export async function lock(stateDir: string, ms: number): Promise<boolean> {
  if (!existsSync(fileIn(stateDir))) return false;
  const database = new DatabaseSync(fileIn(stateDir));
  try {
    database.exec('PRAGMA busy_timeout = 20; BEGIN IMMEDIATE');
    return await sleep(ms, true);
  } catch (error) {
    if (isPassing(error)) return false;
    throw error;
  } finally {
    database.close();
  }
}

/** The ids of the calls that have no outcome. */
export function unsettledIn(stateDir: string): string[] {
  if (!existsSync(fileIn(stateDir))) return [];
  const database = new DatabaseSync(fileIn(stateDir), {timeout: 5000});
  try {
    return database
      .prepare("SELECT id FROM calls WHERE state != 'settled'")
      .all()
      .map(({id}) => id);
  } finally {
    database.close();
  }
}
