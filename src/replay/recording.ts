import {closeSync, existsSync, openSync, rmSync} from 'node:fs';
import {resolve} from 'node:path';
import {BridgeError, errnoOf, invalid, messageOf} from '../base/errors.js';
import type {Fact} from '../outcome/facts.js';
import {upgraded} from '../outcome/older-facts.js';
import type {Outcome} from '../outcome/outcome.js';
import type {StoredSpec} from '../request/spec.js';
import {type Database, openDatabase} from '../store/sqlite.js';
import {isObject} from '../wire/shape.js';

/** One settled call, whole. */
export type Recording = {
  request: StoredSpec;
  facts: Fact[];
  outcome: Outcome;
};

/** "SBRC", which tells a recording from any other SQLite file. */
const APPLICATION_ID = 0x53425243;
/** Users keep recordings, so a release that raises this must still read every earlier format. */
const FORMAT = 2;

// Every value is JSON, which keeps the NULs and lone surrogates that TEXT would lose.
const SCHEMA = `
  PRAGMA page_size = 1024;
  PRAGMA application_id = ${APPLICATION_ID};
  PRAGMA user_version = ${FORMAT};
  CREATE TABLE call (request TEXT NOT NULL, outcome TEXT NOT NULL);
  CREATE TABLE facts (position INTEGER PRIMARY KEY, fact TEXT NOT NULL);`;

/** Writes a new file that only its owner can read. It never replaces one. */
export function writeRecording(file: string, recording: Recording): void {
  // Absolute, because SQLite gives names such as ":memory:" a meaning of their own.
  const path = resolve(file);
  try {
    closeSync(openSync(path, 'wx', 0o600));
  } catch (error) {
    if (errnoOf(error) === 'EEXIST') throw invalid(`${file} exists already. Remove it, or name another file.`);
    throw invalid(`${file} cannot be created (${errnoOf(error)}). Name a file in a folder that you can write to.`);
  }
  try {
    withDatabase(openDatabase(path), database => fill(database, recording));
  } catch (error) {
    rmSync(path, {force: true});
    throw invalid(`${file} could not be written: ${messageOf(error)}. Free some space, or name another file.`);
  }
}

export function readRecording(file: string): Recording {
  if (!existsSync(file)) throw invalid(`${file} does not exist. Check the path.`);
  try {
    return withDatabase(openDatabase(resolve(file), {readOnly: true}), database => read(database, file));
  } catch (error) {
    if (error instanceof BridgeError) throw error;
    throw invalid(`${file} cannot be read as a recording: ${messageOf(error)}. "subagent-bridge export" writes one.`);
  }
}

function fill(database: Database, {request, facts, outcome}: Recording): void {
  database.exec(`${SCHEMA} BEGIN`);
  database.prepare('INSERT INTO call VALUES (?, ?)').run(JSON.stringify(request), JSON.stringify(outcome));
  const insert = database.prepare('INSERT INTO facts (fact) VALUES (?)');
  for (const fact of facts) insert.run(JSON.stringify(fact));
  database.exec('COMMIT');
}

function read(database: Database, file: string): Recording {
  const pragma = (name: string): number => Number(database.prepare(`PRAGMA ${name}`).get()?.[name]);
  if (pragma('application_id') !== APPLICATION_ID) throw new Error('it is another kind of file');
  const format = pragma('user_version');
  if (format > FORMAT) {
    const message = `${file} has recording format ${format}, and this version reads up to ${FORMAT}. Update subagent-bridge.`;
    throw new BridgeError('UNSUPPORTED', message);
  }
  const call = database.prepare('SELECT request, outcome FROM call').get();
  if (!call) throw new Error('it holds no call');
  const request = JSON.parse(call.request);
  const outcome = JSON.parse(call.outcome);
  const rows: {fact: string}[] = database.prepare('SELECT fact FROM facts ORDER BY position').all();
  const facts = rows.map(row => JSON.parse(row.fact));
  const isWhole = typeof request?.protocol === 'string' && isObject(request.setup) && isObject(outcome);
  if (!isWhole || !facts.every(isFact)) throw new Error('it is damaged');
  return {request, facts: facts.flatMap(upgraded), outcome: outcome as Outcome};
}

function isFact(value: unknown): value is Fact {
  return isObject(value) && typeof value.type === 'string' && typeof value.at === 'number';
}

function withDatabase<Result>(database: Database, use: (database: Database) => Result): Result {
  try {
    return use(database);
  } finally {
    database.close();
  }
}
