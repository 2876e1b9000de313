// Time and peak memory of `diagnose --json`, on logs made of copies of the recorded one. Argument: the rows to read.

import {spawnSync} from 'node:child_process';
import {copyFileSync, mkdtempSync, rmSync, statSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {openDatabase} from '../../src/store/sqlite.js';
import {CLI, ROOT} from '../programs.js';

const most = Number(process.argv[2] ?? 1_000_000);
const PRINT_PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
const folder = mkdtempSync(join(tmpdir(), 'bench-diagnose-'));
try {
  for (const rows of [Math.ceil(most / 10), most]) measure(makeLog(rows), rows);
} finally {
  rmSync(folder, {recursive: true});
}

/** Each copy has processes of its own. The indexes go, as `diagnose` uses none and they are slow to fill. */
function makeLog(rows: number): string {
  const file = join(folder, `${rows}.sqlite`);
  copyFileSync(join(ROOT, 'fixtures/logs/logs_2.sqlite'), file);
  const database = openDatabase(file);
  database.exec('PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF');
  const indexes = database.prepare("SELECT name FROM sqlite_master WHERE type = 'index' AND sql NOT NULL").all();
  for (const {name} of indexes) database.exec(`DROP INDEX "${name}"`);
  database.exec('CREATE TEMP TABLE recorded AS SELECT * FROM logs ORDER BY id; DELETE FROM logs; BEGIN');
  const append = database.prepare(`
    INSERT INTO logs (ts, ts_nanos, level, target, feedback_log_body, thread_id, process_uuid)
    SELECT ts, ts_nanos, level, target, feedback_log_body, thread_id, process_uuid || ? FROM recorded LIMIT ?`);
  for (let left = rows; left > 0; ) left -= Number(append.run(`-${left}`, left).changes);
  database.exec('COMMIT');
  database.close();
  return file;
}

function measure(file: string, rows: number): void {
  const args = ['--import', PRINT_PEAK, CLI, 'diagnose', file, '--json'];
  const start = performance.now();
  const {status, stdout, stderr} = spawnSync(process.execPath, args, {encoding: 'utf8', maxBuffer: 2 ** 30});
  const seconds = (performance.now() - start) / 1000;
  if (status !== 0) throw new Error(stderr);
  const {processes}: {processes: {rows: number}[]} = JSON.parse(stdout);
  const read = processes.reduce((sum, each) => sum + each.rows, 0);
  if (read !== rows) throw new Error(`diagnose read ${read} of ${rows} rows.`);
  const size = `${Math.round(statSync(file).size / 2 ** 20)} MiB, ${processes.length} processes`;
  console.log(`${rows} rows (${size}): ${seconds.toFixed(1)} s, peak ${Math.round(Number(stderr) / 1024)} MiB`);
}
