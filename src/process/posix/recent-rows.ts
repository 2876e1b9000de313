import {readFileSync} from 'node:fs';
import type {Row} from '../table.js';

/** Too short for the kernel to go round all its pids. */
const FRESH_MS = 200;

/**
 * The rows of the scan a moment ago. A teardown scans twice, and most of a table is far older than any agent.
 * The kernel hands out pids in rising order, so a row still holds unless its pid is among those given out since.
 */
export class RecentRows {
  readonly #cursorPath: string;
  #last = {at: Number.NEGATIVE_INFINITY, cursor: Number.NaN, rows: new Map<number, Row>()};

  constructor(procRoot: string) {
    this.#cursorPath = `${procRoot}/sys/kernel/ns_last_pid`;
  }

  /** Call between a listing and its reads. `recall` gives only rows that still hold, and `keep` serves the next scan. */
  begin(): {recall(pid: number): Row | undefined; keep(row: Row): void} {
    const last = this.#last;
    const next = {at: performance.now(), cursor: this.#cursor(), rows: new Map<number, Row>()};
    this.#last = next;
    const holds = next.at - last.at < FRESH_MS && next.cursor >= last.cursor;
    return {
      recall: pid => (holds && (pid <= last.cursor || pid > next.cursor) ? last.rows.get(pid) : undefined),
      keep: row => void next.rows.set(row.pid, row),
    };
  }

  /** The last pid given out. Where the kernel does not say, NaN, and no row is recalled. */
  #cursor(): number {
    try {
      return Number.parseInt(readFileSync(this.#cursorPath, 'latin1'), 10);
    } catch {
      return Number.NaN;
    }
  }
}
