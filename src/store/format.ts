import {dirname} from 'node:path';
import {PassingFailure} from '../base/errors.js';
import {importChanges} from './import-changes.js';
import {asPassingFailure, type Database, openDatabase, rowOf} from './sqlite.js';

/** "SABR", so that another program's database is never written to. */
const APPLICATION_ID = 0x53414252;

/** An exclusive lock goes with the next read. */
const UNLOCK = 'PRAGMA locking_mode = NORMAL; SELECT 1 FROM sqlite_master LIMIT 1';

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

  // The new name of `ending` also stops an older release that still has the file open, before it has written anything.
  `DROP INDEX IF EXISTS under_way; DROP INDEX IF EXISTS sequels; DROP INDEX IF EXISTS sessions;
   ALTER TABLE workspaces RENAME TO preparations;
   ALTER TABLE calls RENAME ending TO brief_outcome;
   ALTER TABLE calls ADD activity TEXT;
   ALTER TABLE calls ADD conversation INTEGER; -- the seq of its first call; NULL for that one
   ALTER TABLE calls ADD session_id TEXT;
   UPDATE calls SET conversation = heading ->> 'conversation', heading = json_remove(heading, '$.conversation') WHERE json_valid(heading);
   UPDATE calls SET heading = json_remove(json_set(heading, '$.metadata.bridge_detachedBy', heading ->> 'detachedBy'), '$.detachedBy')
     WHERE json_valid(heading) AND heading ->> 'detachedBy' IS NOT NULL;
   UPDATE calls SET activity = brief_outcome, brief_outcome = NULL WHERE state != 'settled';
   UPDATE calls SET session_id = (SELECT json ->> 'sessionId' FROM outcomes WHERE call = seq AND json_valid(json));
   CREATE INDEX under_way ON calls (seq) WHERE state != 'settled' AND state != 'queued';
   CREATE INDEX conversations ON calls (conversation) WHERE conversation IS NOT NULL;
   CREATE INDEX sessions ON calls (session_id) WHERE session_id IS NOT NULL;

   ALTER TABLE calls ADD batch TEXT;
   ALTER TABLE calls ADD batch_name TEXT;
   CREATE INDEX batches ON calls (batch) WHERE batch IS NOT NULL;
   CREATE INDEX batch_names ON calls (batch_name) WHERE batch_name IS NOT NULL;
   CREATE TABLE pauses (agent TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE places (
     token TEXT PRIMARY KEY,
     call INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE,
     agent TEXT NOT NULL,
     depth INTEGER NOT NULL,
     jobs INTEGER NOT NULL,
     is_held INTEGER NOT NULL
   );
   CREATE INDEX queues ON places (is_held, agent, depth, call);
   CREATE INDEX places_of_call ON places (call);
   CREATE TABLE kept (
     token TEXT PRIMARY KEY,
     call INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE, -- the last turn that has kept the range
     identity TEXT NOT NULL,
     serial INTEGER -- under which that call's host takes the order to end it
   ) WITHOUT ROWID;

   CREATE TABLE workspaces (
     id INTEGER PRIMARY KEY,
     root TEXT NOT NULL, -- the user's repository or folder
     copy TEXT, -- NULL where the call worked in that itself
     common_dir TEXT, -- the git folder that lists the copy
     made_at INTEGER NOT NULL, -- when the copy was last made
     branch TEXT -- checked out when the work began; empty if none was, and NULL if that is not known
   );
   CREATE INDEX workspaces_of_root ON workspaces (root);
   CREATE TABLE patches (
     seq INTEGER PRIMARY KEY AUTOINCREMENT,
     call_id TEXT NOT NULL UNIQUE,
     workspace INTEGER NOT NULL REFERENCES workspaces,
     first_seq INTEGER, -- of the earliest patch whose work this one carries
     base TEXT, -- the commit that the copy was asked to start at
     stage TEXT, -- who changes the files now: copy, agent or check
     snapshot TEXT, -- the first one, until the last is taken
     failure TEXT, -- why there is none
     round INTEGER, -- that the agent is working in
     landing_branch TEXT, -- these two are stored before the branch moves
     landing_commit TEXT,
     is_landed INTEGER NOT NULL DEFAULT 0,
     has_modes INTEGER NOT NULL DEFAULT 1, -- whether the file system knows what is executable
     is_applied INTEGER NOT NULL DEFAULT 0,
     is_expired INTEGER NOT NULL DEFAULT 0,
     began_at INTEGER,
     lost_at INTEGER, -- when the host went, if the call had not ended
     closed_at INTEGER,
     expires_at INTEGER
   );
   CREATE INDEX patches_of_workspace ON patches (workspace);
   CREATE INDEX expiring ON patches (expires_at) WHERE expires_at IS NOT NULL;
   CREATE INDEX landing ON patches (workspace) WHERE landing_commit IS NOT NULL AND NOT is_landed;
   CREATE TABLE steps (
     patch INTEGER NOT NULL REFERENCES patches ON DELETE CASCADE,
     number INTEGER NOT NULL,
     author TEXT NOT NULL,
     notes TEXT NOT NULL,
     heads TEXT,
     round INTEGER,
     PRIMARY KEY (patch, number)
   ) WITHOUT ROWID;
   CREATE TABLE changes (
     patch INTEGER NOT NULL,
     step INTEGER NOT NULL,
     path TEXT NOT NULL,
     before TEXT,
     after TEXT,
     is_ignored INTEGER NOT NULL,
     evidence INTEGER,
     PRIMARY KEY (patch, step, path),
     FOREIGN KEY (patch, step) REFERENCES steps ON DELETE CASCADE
   ) WITHOUT ROWID;`,
];

/** Opens the journal, creating or migrating it. One from a newer release is left untouched. */
export function openJournalFile(path: string, now: number): Database {
  const database = openDatabase(path);
  try {
    if (versionOf(database) < MIGRATIONS.length) migrate(database, dirname(path), now);
    // In WAL mode this survives the death of any process. A power cut may cost the last moments.
    database.exec('PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16777216');
    return database;
  } catch (error) {
    if (database.isTransaction) database.exec(`ROLLBACK; ${UNLOCK}`);
    database.close();
    throw error;
  }
}

function versionOf(database: Database): number {
  const columns = 'user_version, application_id, (SELECT count(*) FROM sqlite_master)';
  const [version, application, tables] = rowOf(
    database,
    columns,
    'FROM pragma_user_version, pragma_application_id',
  ) as [number, number, number];
  if (version > MIGRATIONS.length)
    throw new Error(`its format, ${version}, is from a newer subagent-bridge; upgrade this one`);
  if (tables > 0 && application !== APPLICATION_ID) throw new Error("it is another program's database");
  return version;
}

/** In one transaction, so a process that is killed half way leaves the old format whole. */
function migrate(database: Database, stateDir: string, now: number): void {
  // What is deleted after the commit must not outlast it in a power cut. A new journal has nothing to lose.
  database.exec(
    `PRAGMA synchronous = ${versionOf(database) === 0 ? 'NORMAL' : 'FULL'}; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE`,
  );
  // Read again under the lock: another process may have been here first.
  const version = versionOf(database);
  if (version === 1) requireNoOlderCall(database);
  for (const step of MIGRATIONS.slice(version)) database.exec(step);
  const deleteDocuments = version === 1 ? importChanges(database, stateDir, now) : undefined;
  database.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${MIGRATIONS.length}; COMMIT`);
  database.exec(UNLOCK);
  try {
    deleteDocuments?.();
  } catch {
    // They go with their folders.
  }
}

/** The host of a call has the journal open, in whichever container it runs. If nobody has, every unsettled call is lost. */
function requireNoOlderCall(database: Database): void {
  const [id] = rowOf(database, 'id', "FROM calls WHERE state != 'settled' LIMIT 1");
  if (id === undefined) return;
  try {
    database.exec('COMMIT; PRAGMA locking_mode = EXCLUSIVE; BEGIN IMMEDIATE');
  } catch (error) {
    if (!(asPassingFailure(error) instanceof PassingFailure)) throw error;
    throw new PassingFailure(
      `an older subagent-bridge is still running the call ${id}, so nothing was migrated. Wait for that, or end the program that runs it`,
    );
  }
  // Another process may have migrated it between the two locks.
  if (versionOf(database) !== 1) throw new PassingFailure('it has just been migrated');
}
