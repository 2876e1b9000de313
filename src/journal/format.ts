import {type Database, openDatabase} from './sqlite.js';

/** "SABR", so that another program's database is never written to. */
const APPLICATION_ID = 0x53414252;

/** Each step raises the format version by one. A released step is never changed. */
const MIGRATIONS = [
  `CREATE TABLE calls (
     seq INTEGER PRIMARY KEY AUTOINCREMENT,
     id TEXT NOT NULL UNIQUE,
     name TEXT,
     fingerprint TEXT NOT NULL,
     state TEXT NOT NULL,
     created_at INTEGER NOT NULL,
     host TEXT NOT NULL,
     heading TEXT NOT NULL,
     agent_pid INTEGER,
     ending TEXT,
     fact_bytes INTEGER NOT NULL DEFAULT 0
   );
   CREATE INDEX unsettled ON calls (seq) WHERE state != 'settled';
   CREATE UNIQUE INDEX names ON calls (name) WHERE state != 'settled';
   CREATE INDEX with_facts ON calls (seq, fact_bytes, created_at, state) WHERE fact_bytes > 0;
   CREATE TABLE requests (call INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE, json TEXT NOT NULL);
   CREATE TABLE outcomes (call INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE, json TEXT NOT NULL);
   CREATE TABLE facts (batch INTEGER PRIMARY KEY, call INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE, json TEXT NOT NULL);
   CREATE INDEX facts_of_call ON facts (call);
   CREATE TABLE strays (token TEXT PRIMARY KEY, call INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE, identity TEXT NOT NULL);
   CREATE TABLE workspaces (
     path TEXT NOT NULL,
     command TEXT NOT NULL,
     state TEXT NOT NULL,
     call_id TEXT NOT NULL,
     folder TEXT NOT NULL,
     PRIMARY KEY (path, command)
   );
   CREATE INDEX preparing ON workspaces (call_id) WHERE state = 'preparing';`,
];

/** Opens the journal, creating or migrating it. One from a newer release is left untouched. */
export function openJournalFile(path: string): Database {
  const database = openDatabase(path);
  try {
    if (versionOf(database) < MIGRATIONS.length) migrate(database);
    // In WAL mode this survives the death of any process. A power cut may cost the last moments.
    database.exec('PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16777216');
    addIndexes(database);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

function versionOf(database: Database): number {
  const {version, application, tables} = database
    .prepare(
      `SELECT user_version AS version, application_id AS application, (SELECT count(*) FROM sqlite_master) AS tables
       FROM pragma_user_version, pragma_application_id`,
    )
    .get() as {version: number; application: number; tables: number};
  if (version > MIGRATIONS.length)
    throw new Error(`its format, ${version}, is from a newer subagent-bridge; upgrade this one`);
  if (tables > 0 && application !== APPLICATION_ID) throw new Error("it is another program's database");
  return version;
}

function migrate(database: Database): void {
  database.exec(
    'PRAGMA synchronous = NORMAL; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE',
  );
  // Read again under the lock: another process may have been here first.
  for (const step of MIGRATIONS.slice(versionOf(database))) database.exec(step);
  database.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${MIGRATIONS.length}; COMMIT`);
}

/** These change no format: every release keeps them up to date, and no query needs them for more than its speed. */
function addIndexes(database: Database): void {
  try {
    database.exec(
      `CREATE INDEX IF NOT EXISTS under_way ON calls (seq) WHERE state != 'settled' AND state != 'queued';
       CREATE INDEX IF NOT EXISTS sequels ON calls (heading ->> 'conversation') WHERE heading ->> 'conversation' IS NOT NULL;
       CREATE INDEX IF NOT EXISTS sessions ON calls (ending ->> 'sessionId') WHERE ending ->> 'sessionId' IS NOT NULL`,
    );
  } catch {
    // The journal is locked or read-only. The next process tries again.
  }
}
