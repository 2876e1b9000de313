import {existsSync, realpathSync, statSync} from 'node:fs';
import {pathToFileURL} from 'node:url';
import {errnoOf, invalid, messageOf} from '../base/errors.js';
import {type Database, openDatabase} from '../store/sqlite.js';

/** `body` is there only for the rows that can say something of a client or a turn. */
export type Row = {id: number; at: number; process: string; target: string; thread: string | null; body: string | null};

const COLUMNS = ['id', 'ts', 'ts_nanos', 'target', 'feedback_log_body', 'thread_id', 'process_uuid'];
const LOCK_WAIT_MS = 5000;

const PAGE = `
  SELECT id, ts * 1000.0 + coalesce(ts_nanos, 0) / 1000000 AS at, CAST(process_uuid AS TEXT) AS process,
    CAST(coalesce(target, '') AS TEXT) AS target, CAST(thread_id AS TEXT) AS thread,
    CASE WHEN target GLOB 'codex_app_server::*' OR target GLOB 'codex_core::session::*'
        OR feedback_log_body GLOB 'app_server.request{*'
      THEN substr(CAST(feedback_log_body AS TEXT), 1, 8000) END AS body
  FROM logs WHERE id > ? AND id <= ? AND process_uuid IS NOT NULL AND ts BETWEEN 0 AND 1e11
  ORDER BY id LIMIT 1000`;

/** Whether this is a readable SQLite file with Codex's table of logs. */
export function isCodexLog(path: string): boolean {
  try {
    return readRows(path, () => true);
  } catch {
    return false;
  }
}

/** Hands `consume` the rows in the order in which they were written. It may be called a second time. */
export function readRows<Result>(path: string, consume: (rows: Iterable<Row>) => Result): Result {
  try {
    const file = realpathSync.native(path);
    const before = statSync(file);
    if (!before.isFile()) throw new Error('it is not a file');
    // Even a read-only connection leaves -wal and -shm files beside a log at rest. An immutable one does not,
    // but takes no lock, so what it read counts only if no writer came meanwhile.
    const isAtRest = (): boolean => !existsSync(`${file}-wal`) && statSync(file).mtimeMs === before.mtimeMs;
    if (isAtRest()) {
      try {
        const result = read(`${pathToFileURL(file).href}?immutable=1`, consume);
        if (isAtRest()) return result;
      } catch (error) {
        if (isAtRest()) throw error;
      }
    }
    return read(file, consume);
  } catch (error) {
    const cause = errnoOf(error) === 'ENOENT' ? 'there is no such file' : messageOf(error);
    throw invalid(`${path} cannot be read as a Codex log: ${cause}. Name the logs_2.sqlite in Codex's home folder.`);
  }
}

function read<Result>(location: string, consume: (rows: Iterable<Row>) => Result): Result {
  const database = openDatabase(location, {readOnly: true, timeout: LOCK_WAIT_MS});
  try {
    // Codex has made the file but not yet its table.
    if (!database.prepare('SELECT 1 FROM sqlite_master').get()) return consume([]);
    const columns = database.prepare("SELECT name FROM pragma_table_info('logs')").all() as {name: string}[];
    if (columns.length === 0) throw new Error('it has no table "logs"');
    const missing = COLUMNS.filter(needed => !columns.some(({name}) => name === needed));
    if (missing.length > 0) throw new Error(`its table "logs" lacks ${missing.join(', ')}`);
    return consume(pages(database));
  } finally {
    database.close();
  }
}

/** Short reads keep memory flat and let Codex checkpoint. Rows that come after the first read are left out. */
function* pages(database: Database): Generator<Row> {
  const {last} = database.prepare('SELECT max(id) AS last FROM logs').get() as {last: number | null};
  const page = database.prepare(PAGE);
  for (let after: number | undefined = -1; after !== undefined; ) {
    const rows = page.all(after, last) as Row[];
    yield* rows;
    after = rows.at(-1)?.id;
  }
}
