import {rmSync} from 'node:fs';
import {here} from '../process/host.js';
import {workerLog} from './state-dir.js';
import type {Store} from './store.js';

const KEEP_FACTS_MS = 14 * 86_400_000;
const KEEP_FACT_BYTES = 256 * 1024 * 1024;
/** Bounds the work that one call does for the others. */
const MOST_AT_ONCE = 256;

type Limits = {ms: number; bytes: number};

/** Drops the facts of settled calls, oldest first, while they are too old or too many. Outcomes stay. */
export function pruneFacts(store: Store, {ms, bytes}: Limits = {ms: KEEP_FACTS_MS, bytes: KEEP_FACT_BYTES}): void {
  let total =
    store.all<{total: number}>('SELECT total(fact_bytes) AS total FROM calls WHERE fact_bytes > 0')[0]?.total ?? 0;
  const oldest = store.all<{seq: number; size: number; createdAt: number}>(
    `SELECT seq, fact_bytes AS size, created_at AS createdAt FROM calls
     WHERE fact_bytes > 0 AND state = 'settled' ORDER BY seq LIMIT ?`,
    MOST_AT_ONCE,
  );
  store.transaction(() => {
    for (const {seq, size, createdAt} of oldest) {
      if (total <= bytes && createdAt > Date.now() - ms) break;
      store.run('DELETE FROM facts WHERE call = ?', seq);
      store.run('UPDATE calls SET fact_bytes = 0 WHERE seq = ?', seq);
      total -= size;
    }
  });
}

/** Deletes settled calls whole, and gives the space back. One with strays that can be watched from here stays. Gives how many went. */
export function pruneCalls(store: Store, olderThanMs: number, stateDir: string): number {
  const sql = `DELETE FROM calls WHERE state = 'settled' AND created_at <= ?
                 AND NOT (seq IN (SELECT call FROM strays) AND host ->> 'boot' = ? AND host ->> 'pidNamespace' = ?)
               RETURNING iif(host ->> 'isWorker', host ->> 'socket', NULL) AS worker`;
  const pruned = store.transaction(() =>
    store.all<{worker: string | null}>(sql, Date.now() - olderThanMs, here().boot, here().pidNamespace),
  );
  for (const {worker} of pruned) if (worker) rmSync(workerLog(stateDir, worker), {force: true});
  store.exec('PRAGMA incremental_vacuum');
  return pruned.length;
}
