import type {Place} from '../process/platform.js';
import type {System} from '../process/system.js';
import {fingerprintOf, type Spec, type StoredSpec} from '../request/spec.js';
import {invalid} from '../settlement/errors.js';
import type {Fact, RangeIdentity} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';
import type {Clock} from '../time/clock.js';
import {Backlog, toJson} from './backlog.js';
import {Connection, type LockWait} from './connection.js';
import {briefEndingOf, type Entry, headingOf, type Progress, type Survivors, type Workspace} from './entry.js';

const KEEP_FACTS = {ms: 14 * 86_400_000, bytes: 256 * 1024 * 1024};
const PRUNE = {everyCalls: 64, afterBytes: 8 * 1024 * 1024, mostAtOnce: 256};

const ENTRIES =
  'SELECT seq, id, fingerprint, state, created_at AS createdAt, host, heading, agent_pid AS agentPid, ending FROM calls';
const OF_ID = 'call = (SELECT seq FROM calls WHERE id = ?)';

/** Whose facts are written. Pass the same object each time. With a `spec`, the first write makes the call's row. */
export type Writer = Pick<Entry, 'id' | 'host' | 'createdAt'> & {spec?: Spec};

/** How a call ended. With `seenUpTo`, nothing is stored if a range has been launched since that batch. */
export type Closing = {facts: Fact[]; outcome: Outcome; open: RangeIdentity[]; seenUpTo?: number};

/** The journal of one state directory, and all its SQL. A method rejects with `JOURNAL_UNAVAILABLE`. */
export class Store {
  readonly folder: string;
  readonly #sql: Connection;
  readonly #clock: Clock;
  /** What could not be written goes with that writer's next write. */
  readonly #backlogs = new WeakMap<Writer, Backlog>();

  constructor(folder: string, system: System) {
    this.folder = folder;
    this.#sql = new Connection(folder, system);
    this.#clock = system.clock;
  }

  get exists(): boolean {
    return this.#sql.exists;
  }

  entry(id: string, wait?: LockWait): Promise<Entry | undefined> {
    return this.#look(undefined, () => this.#entries('WHERE id = ?', id)[0], wait);
  }

  unsettled(): Promise<Entry[]> {
    return this.#look([], () => this.#entries("WHERE state != 'settled'"));
  }

  /** The newest `limit` calls and every unsettled one, newest first. */
  newest(limit: number): Promise<Entry[]> {
    return this.#look([], () => {
      const newest = this.#entries('ORDER BY seq DESC LIMIT ?', limit);
      const older = this.#entries("WHERE state != 'settled' AND seq < ? ORDER BY seq DESC", newest.at(-1)?.seq ?? 0);
      return [...newest, ...older];
    });
  }

  spec(id: string): Promise<(StoredSpec & Pick<Spec, 'teardownMs'>) | undefined> {
    return this.#look(undefined, () => this.#json(`SELECT json FROM requests WHERE ${OF_ID}`, id));
  }

  outcome(id: string, wait?: LockWait): Promise<Outcome | undefined> {
    return this.#look(undefined, () => this.#json(`SELECT json FROM outcomes WHERE ${OF_ID}`, id), wait);
  }

  /** Empty once they have been pruned. Pass the `batch` of one result to get what has come since. */
  facts(id: string, batch = 0, wait?: LockWait): Promise<{facts: Fact[]; batch: number}> {
    return this.#look({facts: [], batch}, () => this.#factsAfter(id, batch), wait);
  }

  /** Makes the call's row, unless another call has its id or, unsettled, its name. Then it gives that one. */
  claim(writer: Writer & {spec: Spec}, wait: LockWait): Promise<Entry | undefined> {
    return this.#sql.write(() => {
      const rival = this.#rivalOf(writer.spec);
      if (!rival) this.#numberOf(writer);
      return rival;
    }, wait);
  }

  /** Whom `claim` would give. It needs no lock, so it also works on a journal that cannot be written. */
  rivalOf(spec: Spec, wait: LockWait): Promise<Entry | undefined> {
    return this.#look(undefined, () => this.#rivalOf(spec), wait);
  }

  /** A call that has been settled takes no more facts, and gives false. */
  append(writer: Writer, facts: Fact[], progress: Progress, wait: LockWait): Promise<boolean> {
    const backlog = this.#backlogOf(writer, facts);
    return this.#sql.write(() => this.#append(this.#numberOf(writer), backlog, progress), wait, backlog.clear);
  }

  /** The first stored outcome wins, and is what this gives. */
  async settle(
    writer: Writer,
    {facts, outcome, open, seenUpTo}: Closing,
    wait?: LockWait,
  ): Promise<Outcome | undefined> {
    const backlog = this.#backlogOf(writer, facts);
    let seq = 0;
    const write = (): Outcome | undefined => {
      const unseen = seenUpTo === undefined ? [] : this.#factsAfter(writer.id, seenUpTo).facts;
      if (unseen.some(({type}) => type === 'launch')) return undefined;
      seq = this.#numberOf(writer);
      if (!this.#append(seq, backlog, {state: 'settled'}))
        return this.#json('SELECT json FROM outcomes WHERE call = ?', seq) ?? outcome;
      this.#sql.all('UPDATE calls SET ending = ? WHERE seq = ?', JSON.stringify(briefEndingOf(outcome)), seq);
      this.#sql.all('INSERT INTO outcomes VALUES (?, ?)', seq, toJson(outcome));
      for (const range of open) this.#sql.all('INSERT INTO strays VALUES (?, ?, ?)', range.token, seq, toJson(range));
      const cutShort = open.length === 0 ? 'interrupted' : 'unconfirmed';
      this.#sql.all("UPDATE workspaces SET state = ? WHERE call_id = ? AND state = 'preparing'", cutShort, writer.id);
      return outcome;
    };
    const stored = await this.#sql.write(write, wait, backlog.clear);
    // If the journal is busy, a later call prunes.
    if (seq % PRUNE.everyCalls === 0 || backlog.storedBytes >= PRUNE.afterBytes) this.pruneFacts().catch(() => {});
    return stored;
  }

  /** The ranges of settled calls that were not confirmed empty. */
  survivors(wait: LockWait): Promise<Survivors[]> {
    const sql = 'SELECT id, heading, host, identity FROM strays JOIN calls ON call = seq';
    const read = (): Survivors[] =>
      this.#sql.all<Record<'id' | 'heading' | 'host' | 'identity', string>>(sql).map(row => ({
        id: row.id,
        cwd: JSON.parse(row.heading).cwd,
        host: JSON.parse(row.host),
        range: JSON.parse(row.identity),
      }));
    return this.#look([], read, wait);
  }

  async forgetSurvivors(token: string, wait: LockWait): Promise<void> {
    await this.#sql.write(() => this.#sql.all('DELETE FROM strays WHERE token = ?', token), wait);
  }

  /** What is known of each prepare command in the folder with this real path. */
  workspaces(path: string, wait: LockWait): Promise<Workspace[]> {
    return this.#sql.read(() => this.#workspaces(path), wait);
  }

  /** Records that a call prepares the folder, unless `workspaces` would no longer give what it has `seen`. */
  beginPrepare(path: string, claim: Omit<Workspace, 'state'>, seen: Workspace[], wait: LockWait): Promise<boolean> {
    const sql = "INSERT OR REPLACE INTO workspaces VALUES (?, ?, 'preparing', ?, ?)";
    return this.#sql.write(() => {
      if (wait.until?.isOpen || toJson(this.#workspaces(path)) !== toJson(seen)) return false;
      this.#sql.all(sql, path, claim.command, claim.callId, claim.folder);
      return true;
    }, wait);
  }

  /** A call that was taken over changes nothing. */
  async endPrepare({state, callId, folder}: Omit<Workspace, 'command'>, wait: LockWait): Promise<void> {
    const sql = "UPDATE workspaces SET state = ?, folder = ? WHERE call_id = ? AND state = 'preparing'";
    await this.#sql.write(() => this.#sql.all(sql, state, folder, callId), wait);
  }

  /** Drops the facts of settled calls, oldest first, while they are too old or too many. Outcomes stay. */
  pruneFacts({ms, bytes} = KEEP_FACTS): Promise<void> {
    const prune = (): void => {
      const [sum] = this.#sql.all<{total: number}>('SELECT total(fact_bytes) AS total FROM calls WHERE fact_bytes > 0');
      let total = sum?.total ?? 0;
      const sql = `SELECT seq, fact_bytes AS size, created_at AS at FROM calls
                   WHERE fact_bytes > 0 AND state = 'settled' ORDER BY seq LIMIT ?`;
      for (const {seq, size, at} of this.#sql.all<Record<'seq' | 'size' | 'at', number>>(sql, PRUNE.mostAtOnce)) {
        if (total <= bytes && at > this.#clock.date() - ms) break;
        this.#sql.all('DELETE FROM facts WHERE call = ?', seq);
        this.#sql.all('UPDATE calls SET fact_bytes = 0 WHERE seq = ?', seq);
        total -= size;
      }
    };
    return this.#sql.write(prune, {ms: 0});
  }

  /** Deletes settled calls whole, but for those with survivors `here`, and frees the space. Gives each one's worker. */
  async pruneCalls(olderThanMs: number, here: Place): Promise<{worker: string | null}[]> {
    if (!this.#sql.exists) return [];
    const sql = `DELETE FROM calls WHERE state = 'settled' AND created_at <= ?
                   AND NOT (seq IN (SELECT call FROM strays) AND host ->> 'boot' = ? AND host ->> 'pidNamespace' = ?)
                 RETURNING iif(host ->> 'isWorker', host ->> 'socket', NULL) AS worker`;
    const values = [this.#clock.date() - olderThanMs, here.boot, here.pidNamespace];
    const pruned = await this.#sql.write(() => this.#sql.all<{worker: string | null}>(sql, ...values));
    await this.#sql.read(database => database.exec('PRAGMA incremental_vacuum'));
    return pruned;
  }

  close(): void {
    this.#sql.close();
  }

  /** Looking creates nothing. */
  async #look<T>(ifNoJournal: T, work: () => T, wait?: LockWait): Promise<T> {
    return this.#sql.exists ? this.#sql.read(work, wait) : ifNoJournal;
  }

  #backlogOf(writer: Writer, facts: Fact[]): Backlog {
    const backlog = this.#backlogs.get(writer) ?? new Backlog();
    this.#backlogs.set(writer, backlog);
    backlog.add(facts);
    return backlog;
  }

  /** Looked up each time, since the journal may have been made anew. */
  #numberOf({id, host, createdAt, spec}: Writer): number {
    const [row] = this.#sql.all<Entry>("SELECT seq FROM calls WHERE id = ? AND host ->> 'socket' = ?", id, host.socket);
    if (row) return row.seq;
    if (!spec) throw invalid(`The call ${id} has been pruned.`);
    const sql = `INSERT INTO calls (id, name, fingerprint, state, created_at, host, heading)
                 VALUES (?, ?, ?, 'starting', ?, ?, ?) RETURNING seq`;
    const values = [id, spec.name ?? null, fingerprintOf(spec), createdAt, toJson(host), toJson(headingOf(spec))];
    const [{seq}] = this.#sql.all(sql, ...values) as [Entry];
    this.#sql.all('INSERT INTO requests VALUES (?, ?)', seq, toJson(spec));
    return seq;
  }

  #append(seq: number, {rows, bytes}: Backlog, {state, agentPid}: Progress): boolean {
    const sql = `UPDATE calls SET state = ?, agent_pid = coalesce(?, agent_pid), fact_bytes = fact_bytes + ?
                 WHERE seq = ? AND state != 'settled' RETURNING seq`;
    if (this.#sql.all(sql, state, agentPid ?? null, bytes, seq).length === 0) return false;
    for (const json of rows) this.#sql.all('INSERT INTO facts (call, json) VALUES (?, ?)', seq, json);
    return true;
  }

  #rivalOf({id, name}: Spec): Entry | undefined {
    return (
      this.#entries('WHERE id = ?', id)[0] ?? this.#entries("WHERE name = ? AND state != 'settled'", name ?? null)[0]
    );
  }

  #entries(clause: string, value?: string | number | null): Entry[] {
    type Row = Record<'host' | 'heading' | 'ending', string> & Omit<Entry, 'host' | 'heading' | 'ending'>;
    const rows = this.#sql.all<Row>(`${ENTRIES} ${clause}`, ...(value === undefined ? [] : [value]));
    return rows.map(row => ({
      ...row,
      host: JSON.parse(row.host),
      heading: JSON.parse(row.heading),
      ending: JSON.parse(row.ending),
    }));
  }

  #factsAfter(id: string, batch: number): {facts: Fact[]; batch: number} {
    const sql = `SELECT batch, json FROM facts WHERE ${OF_ID} AND batch > ? ORDER BY batch`;
    const rows = this.#sql.all<{batch: number; json: string}>(sql, id, batch);
    return {facts: rows.flatMap(({json}) => JSON.parse(json) as Fact[]), batch: rows.at(-1)?.batch ?? batch};
  }

  #workspaces(path: string): Workspace[] {
    return this.#sql.all('SELECT command, state, call_id AS callId, folder FROM workspaces WHERE path = ?', path);
  }

  #json<T>(sql: string, key: string | number): T | undefined {
    const [row] = this.#sql.all<{json: string}>(sql, key);
    return row && JSON.parse(row.json);
  }
}
