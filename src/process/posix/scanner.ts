import {setImmediate as nextTurn} from 'node:timers/promises';
import {type Clock, within} from '../../base/clock.js';
import {timeSlicer} from '../../base/time-slicer.js';
import type {ProcessTable, Reading} from '../table.js';

const MAX_LISTINGS = 12;
/** Past this, a slow table gets only a few listings, so that the members it has shown are signalled in time. */
const RELISTING_MS = 200;
const SLOW_LISTING_MS = 25;
const MIN_LISTINGS = 3;
/** A scan that takes longer may be hung, and must not hold up the next. */
const SLOW_SCAN_MS = 1000;

/** `complete`: the last listing showed no pid that the scan had not read. */
export type Scan = Reading & {complete: boolean};

type Batch = {since: number; tokens: Set<string>; scan: Promise<Scan>};

/** Scans the process table, once for all the ranges that ask at the same time. */
export class Scanner {
  readonly table: ProcessTable;
  /** The tokens of this host's own ranges. They never nest, so a process tagged with one needs no further read. */
  readonly ownTokens = new Set<string>();
  readonly #clock: Clock;
  /** All the ranges that shared a scan would get it in the same turn. */
  readonly #timeSlice = timeSlicer();
  #waiting: Batch | undefined;
  #running: Promise<unknown> | undefined;

  constructor(table: ProcessTable, clock: Clock) {
    this.table = table;
    this.#clock = clock;
  }

  /** A scan that begins after this request. */
  async scan(token: string, since: number): Promise<Scan> {
    this.#waiting ??= {since, tokens: new Set(this.ownTokens), scan: this.#scanSoon()};
    this.#waiting.since = Math.min(this.#waiting.since, since);
    this.#waiting.tokens.add(token);
    const scan = await this.#waiting.scan;
    await this.#timeSlice();
    return scan;
  }

  async #scanSoon(): Promise<Scan> {
    await this.#running;
    await nextTurn();
    const batch = this.#waiting as Batch;
    this.#waiting = undefined;
    const scan = this.#readAll(batch);
    const ended = scan.catch(() => undefined);
    this.#running = within(this.#clock, SLOW_SCAN_MS, ended).then(() => undefined);
    return scan;
  }

  /** A process can fork and exit between the listing and the read, so this lists again until nothing is new. */
  async #readAll(batch: Batch): Promise<Scan> {
    const scan: Scan = {rows: [], unreadable: new Map(), complete: false};
    const seen = new Set<number>();
    const end = this.#clock.now() + RELISTING_MS;
    // A starved host passes `end` with any table, so the table is judged by its quickest listing.
    let quickestMs = Number.POSITIVE_INFINITY;
    const isSlow = (): boolean => quickestMs > SLOW_LISTING_MS && this.#clock.now() >= end;
    for (let listings = 0; listings < (isSlow() ? MIN_LISTINGS : MAX_LISTINGS); listings++) {
      const askedAt = this.#clock.now();
      const listed = await this.table.list();
      quickestMs = Math.min(quickestMs, this.#clock.now() - askedAt);
      if (!listed.includes(process.pid)) throw new Error('the process table does not show this process');
      const fresh = listed.filter(pid => !seen.has(pid));
      if (fresh.length === 0) return {...scan, complete: true};
      for (const pid of fresh) seen.add(pid);
      const {rows, unreadable, cameWithListing} = await this.table.read(fresh, batch);
      scan.rows = scan.rows.concat(rows);
      for (const [pid, why] of unreadable) scan.unreadable.set(pid, why);
      // On a busy machine, a slow table never gives two listings alike.
      if (cameWithListing && listings > 0) return {...scan, complete: true};
    }
    return scan;
  }
}
