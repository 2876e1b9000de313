import type {Plan} from '../call/plan.js';
import type {RangeIdentity} from '../process/range.js';
import type {Fact} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';
import {
  briefEndingOf,
  type CallHost,
  type CallState,
  type Entry,
  fingerprintOf,
  headingOf,
  type StoredRequest,
  storedRequestOf,
} from './entry.js';
import type {Database} from './sqlite.js';

type Value = string | number | null;
type EntryRow = Omit<Entry, 'host' | 'heading' | 'agentPid' | 'ending'> & {
  host: string;
  heading: string;
  agentPid: number | null;
  ending: string | null;
};

const ENTRIES =
  'SELECT seq, id, fingerprint, state, created_at AS createdAt, host, heading, agent_pid AS agentPid, ending FROM calls';
const OF_ID = 'call = (SELECT seq FROM calls WHERE id = ?)';

/** The calls in an open journal. Every method is synchronous and may throw; reach it through `Journal.use`. */
export class Store {
  readonly #database: Database;
  readonly #statements = new Map<string, ReturnType<Database['prepare']>>();

  constructor(database: Database) {
    this.#database = database;
  }

  entry(id: string): Entry | undefined {
    return this.entries('WHERE id = ?', id)[0];
  }

  /** The number of the call with this id, if it is this host's. */
  numberOf(id: string, {socket}: CallHost): number | undefined {
    return this.all<{seq: number}>("SELECT seq FROM calls WHERE id = ? AND host ->> 'socket' = ?", id, socket)[0]?.seq;
  }

  unsettled(): Entry[] {
    return this.entries("WHERE state != 'settled'");
  }

  /** The newest `limit` calls and every unsettled one, newest first. */
  newest(limit: number): Entry[] {
    const newest = this.entries('ORDER BY seq DESC LIMIT ?', limit);
    const oldest = newest.at(-1)?.seq ?? 0;
    return [
      ...newest,
      ...this.unsettled()
        .filter(({seq}) => seq < oldest)
        .reverse(),
    ];
  }

  request(id: string): StoredRequest | undefined {
    return this.#json(`SELECT json FROM requests WHERE ${OF_ID}`, id);
  }

  outcome(id: string): Outcome | undefined {
    return this.#json(`SELECT json FROM outcomes WHERE ${OF_ID}`, id);
  }

  /** Empty once they have been pruned. */
  facts(id: string): Fact[] {
    return this.factsAfter(id, 0).facts;
  }

  /** Pass the `batch` of one result to get what has come since. */
  factsAfter(id: string, batch: number): {facts: Fact[]; batch: number} {
    const sql = `SELECT batch, json FROM facts WHERE ${OF_ID} AND batch > ? ORDER BY batch`;
    const rows = this.all<{batch: number; json: string}>(sql, id, batch);
    return {facts: rows.flatMap(({json}) => JSON.parse(json) as Fact[]), batch: rows.at(-1)?.batch ?? batch};
  }

  /** Gives the call's number. */
  insert(plan: Plan, host: CallHost, createdAt: number): number {
    const sql = `INSERT INTO calls (id, name, fingerprint, state, created_at, host, heading) VALUES (?, ?, ?, 'starting', ?, ?, ?)`;
    const values = [
      plan.id,
      plan.name ?? null,
      fingerprintOf(plan),
      createdAt,
      JSON.stringify(host),
      JSON.stringify(headingOf(plan)),
    ];
    const seq = Number(this.#prepare(sql).run(...values).lastInsertRowid);
    this.run('INSERT INTO requests VALUES (?, ?)', seq, JSON.stringify(storedRequestOf(plan)));
    return seq;
  }

  /** Adds batches of facts, each a JSON array. A call that has been settled takes no more, and gives false. */
  append(seq: number, batches: string[], state: CallState, agentPid?: number): boolean {
    const bytes = batches.reduce((sum, json) => sum + json.length, 0);
    const sql = `UPDATE calls SET state = ?, agent_pid = coalesce(?, agent_pid), fact_bytes = fact_bytes + ?
                 WHERE seq = ? AND state != 'settled'`;
    if (this.run(sql, state, agentPid ?? null, bytes, seq) === 0) return false;
    for (const json of batches) this.run('INSERT INTO facts (call, json) VALUES (?, ?)', seq, json);
    return true;
  }

  /** The first stored outcome wins, and is what this gives. */
  settle(seq: number, batches: string[], outcome: Outcome, open: Iterable<RangeIdentity>): Outcome {
    if (!this.append(seq, batches, 'settled'))
      return this.#json('SELECT json FROM outcomes WHERE call = ?', seq) ?? outcome;
    this.run('UPDATE calls SET ending = ? WHERE seq = ?', JSON.stringify(briefEndingOf(outcome)), seq);
    this.run('INSERT INTO outcomes VALUES (?, ?)', seq, toJson(outcome));
    for (const range of open) this.run('INSERT INTO strays VALUES (?, ?, ?)', range.token, seq, JSON.stringify(range));
    const cutShort = outcome.process.range === 'empty' ? 'interrupted' : 'unconfirmed';
    this.run("UPDATE workspaces SET state = ? WHERE call_id = ? AND state = 'preparing'", cutShort, outcome.id);
    return outcome;
  }

  /** Runs `work` under the write lock: all of it is stored, or none. */
  transaction<T>(work: () => T): T {
    this.#database.exec('BEGIN IMMEDIATE');
    try {
      const result = work();
      this.#database.exec('COMMIT');
      return result;
    } finally {
      if (this.#database.isTransaction) this.#database.exec('ROLLBACK');
    }
  }

  entries(clause: string, ...values: Value[]): Entry[] {
    return this.all<EntryRow>(`${ENTRIES} ${clause}`, ...values).map(({host, heading, agentPid, ending, ...row}) => ({
      ...row,
      host: JSON.parse(host),
      heading: JSON.parse(heading),
      agentPid: agentPid ?? undefined,
      ending: JSON.parse(ending ?? 'null') ?? undefined,
    }));
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#prepare(sql).all(...values) as Row[];
  }

  /** Gives the number of rows changed. */
  run(sql: string, ...values: Value[]): number {
    return Number(this.#prepare(sql).run(...values).changes);
  }

  exec(sql: string): void {
    this.#database.exec(sql);
  }

  close(): void {
    this.#database.close();
  }

  #json<T>(sql: string, key: Value): T | undefined {
    const [row] = this.all<{json: string}>(sql, key);
    return row && JSON.parse(row.json);
  }

  #prepare(sql: string): ReturnType<Database['prepare']> {
    const statement = this.#statements.get(sql) ?? this.#database.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}

/** A Standard Schema may turn part of an answer into a bigint, which JSON has no form for. */
export function toJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    return JSON.stringify(value, (_key, part) => (typeof part === 'bigint' ? String(part) : part));
  }
}
