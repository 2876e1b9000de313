import {invalid} from '../base/errors.js';
import {type Fact, type RangeIdentity, unwrapped} from '../outcome/facts.js';
import type {Outcome} from '../outcome/outcome.js';
import type {Place} from '../process/platform.js';
import {fingerprintOf, type Spec, sessionAskedBy} from '../request/spec.js';
import {AgentQueues} from './agent-queues.js';
import type {Rows} from './backlog.js';
import {briefEndingOf, type Entry, headingOf, type Preparation, type Progress} from './entry.js';
import {type PackedSpecs, unpacked} from './packed-specs.js';

const KEEP_FACTS = {ms: 14 * 86_400_000, bytes: 256 * 1024 * 1024};
const PRUNE = {everyCalls: 64, afterBytes: 8 * 1024 * 1024, mostAtOnce: 256};

const OF_WRITER = "id = ? AND host ->> 'socket' = ? AND host ->> 'serial' IS ?";

const json = JSON.stringify;

/** Whose facts are written. With a `spec`, the first write makes the call's row. A session's turn `follows` the one with that id. */
export type Writer = Pick<Entry, 'id' | 'host' | 'createdAt' | 'fingerprint'> & {spec?: Spec; follows?: string};
export type NewWriter = Writer & {spec: Spec};

/** `structured` is that of the outcome, as JSON: it may be any value. With `seenUpTo`, nothing is stored if a range has been launched since that batch. */
export type Closing = Rows & {
  outcome: Outcome;
  structured?: string;
  open: RangeIdentity[];
  kept?: {range: RangeIdentity; serial?: number};
  seenUpTo?: number;
};

type OwnRow = {seq: number; state: string; bytes: number};

/**
 * The journal of one state directory, and all that writes to it. Its methods block on the disk, so a host calls them through
 * `remote/journal-client.ts`. Each may be repeated by a client that did not get the reply.
 */
export class Store extends AgentQueues {
  /** Makes the call's row, unless another call has its id or, unsettled, its name. Then it gives that one. */
  claim(writer: NewWriter): Entry | undefined {
    return this.sql.write(() => {
      const concurrent = this.#rowOf(writer) ? undefined : this.concurrentCallOf(writer.spec);
      if (!concurrent) this.#madeRowOf(writer);
      return concurrent;
    });
  }

  /** The same for a batch: all of its rows or none. The first has this `host`, and the others the serials after that. */
  claimBatch({host, createdAt}: Pick<Writer, 'host' | 'createdAt'>, specs: PackedSpecs): Entry | undefined {
    const {id = '', batch} = specs.first ?? {};
    return this.sql.write(() => {
      const concurrent = this.#rowOf({id, host}) ? undefined : this.concurrentCallOf({id, name: batch?.name});
      let serial = host.serial ?? 0;
      for (const spec of concurrent ? [] : unpacked(specs))
        this.#madeRowOf({
          id: spec.id,
          spec,
          host: {...host, serial: serial++},
          createdAt,
          fingerprint: fingerprintOf(spec),
        });
      return concurrent;
    });
  }

  /** Takes back a claim, if it was made. The `host` is that of the first. */
  withdraw(ids: string[], host: Writer['host']): void {
    if (!this.look(undefined, () => this.#rowOf({id: ids[0] ?? '', host}))) return;
    this.sql.write(() => this.sql.all('DELETE FROM calls WHERE id IN (SELECT value FROM json_each(?))', json(ids)));
  }

  /** A call that has been settled takes no more facts, and gives false, even while the journal is locked. */
  append(writer: Writer, rows: Rows, progress: Progress): boolean {
    try {
      return this.sql.write(() => this.#append(this.#madeRowOf(writer), rows, progress));
    } catch (error) {
      if (this.look(undefined, () => this.#rowOf(writer))?.state === 'settled') return false;
      throw error;
    }
  }

  /** The first stored outcome wins. */
  settle(
    writer: Writer,
    {outcome, structured, open, kept, seenUpTo, ...rows}: Closing,
  ): 'stored' | 'second' | 'launched-since' {
    let isPruningDue = false;
    const result = this.sql.write(() => {
      const unseen = seenUpTo === undefined ? [] : this.facts(writer.id, seenUpTo).rows;
      if (unseen.flatMap((row): Fact[] => JSON.parse(row)).some(fact => unwrapped(fact).type === 'launch'))
        return 'launched-since';
      const row = this.#madeRowOf(writer);
      const {seq} = row;
      if (!this.#append(row, rows, {state: 'settled'})) return 'second';
      this.sql.all(
        'UPDATE calls SET brief_outcome = ?, session_id = ? WHERE seq = ?',
        json(briefEndingOf(outcome)),
        outcome.sessionId ?? null,
        seq,
      );
      this.sql.all(
        'INSERT INTO outcomes VALUES (?, ?)',
        seq,
        json({...outcome, structured: structured && JSON.parse(structured)}),
      );
      for (const range of open) this.sql.all('REPLACE INTO strays VALUES (?, ?, ?)', range.token, seq, json(range));
      if (kept)
        this.sql.all(
          'REPLACE INTO kept VALUES (?, ?, ?, ?)',
          kept.range.token,
          seq,
          json(kept.range),
          kept.serial ?? null,
        );
      const cutShort = open.length === 0 ? 'interrupted' : 'unconfirmed';
      this.sql.all("UPDATE preparations SET state = ? WHERE call_id = ? AND state = 'preparing'", cutShort, writer.id);
      this.releaseAgentsOf(seq, writer.createdAt, outcome);
      isPruningDue = seq % PRUNE.everyCalls === 0 || row.bytes >= PRUNE.afterBytes;
      return 'stored';
    });
    try {
      if (isPruningDue) this.pruneFacts();
    } catch {
      // A later call prunes.
    }
    return result;
  }

  /** A range that was kept has been ended. What is `left` of it counts as the survivors of its last turn. */
  forgetKept(token: string, left?: RangeIdentity): void {
    this.sql.write(() => {
      if (left) this.sql.all('REPLACE INTO strays SELECT token, call, ? FROM kept WHERE token = ?', json(left), token);
      this.sql.all('DELETE FROM kept WHERE token = ?', token);
    });
  }

  forgetSurvivors(token: string): void {
    this.sql.write(() => this.sql.all('DELETE FROM strays WHERE token = ?', token));
  }

  /** Records that an unsettled call prepares the folder, unless `preparations` would no longer give what it has `seen`. */
  beginPrepare(path: string, {command, callId, folder}: Omit<Preparation, 'state'>, seen: Preparation[]): boolean {
    return this.sql.write(() => {
      const now = this.preparations(path);
      if (json(now) !== json(seen)) return now.some(each => each.callId === callId && each.state === 'preparing');
      if (this.entry(callId)?.state === 'settled') return false;
      this.sql.all("REPLACE INTO preparations VALUES (?, ?, 'preparing', ?, ?)", path, command, callId, folder);
      return true;
    });
  }

  /** A call that was taken over changes nothing. */
  endPrepare({state, callId, folder}: Omit<Preparation, 'command'>): void {
    const sql = "UPDATE preparations SET state = ?, folder = ? WHERE call_id = ? AND state = 'preparing'";
    this.sql.write(() => this.sql.all(sql, state, folder, callId));
  }

  /** Drops the facts of settled calls, oldest first, while they are too old or too many. Outcomes stay. */
  pruneFacts({ms, bytes} = KEEP_FACTS): void {
    this.sql.write(() => {
      const [sum] = this.sql.all<{total: number}>('SELECT total(fact_bytes) AS total FROM calls WHERE fact_bytes > 0');
      let total = sum?.total ?? 0;
      const sql = `SELECT seq, fact_bytes AS size, created_at AS at FROM calls
                   WHERE fact_bytes > 0 AND state = 'settled' ORDER BY seq LIMIT ?`;
      for (const {seq, size, at} of this.sql.all<Record<'seq' | 'size' | 'at', number>>(sql, PRUNE.mostAtOnce)) {
        if (total <= bytes && at > this.clock.date() - ms) break;
        this.sql.all('DELETE FROM facts WHERE call = ?', seq);
        this.sql.all('UPDATE calls SET fact_bytes = 0 WHERE seq = ?', seq);
        total -= size;
      }
    });
  }

  /** Deletes settled calls whole, but for the `spared` ids and those with a kept agent, or survivors `here`. Gives each one's worker. */
  pruneCalls(olderThanMs: number, here: Place, spared: string[] = []): {worker: string | null}[] {
    const sql = `DELETE FROM calls WHERE state = 'settled' AND created_at <= ? AND id NOT IN (SELECT value FROM json_each(?))
                   AND seq NOT IN (SELECT call FROM kept)
                   AND NOT (seq IN (SELECT call FROM strays) AND host ->> 'boot' = ? AND host ->> 'pidNamespace' = ?)
                 RETURNING iif(host ->> 'isWorker', host ->> 'socket', NULL) AS worker`;
    const values = [this.clock.date() - olderThanMs, json(spared), here.boot, here.pidNamespace];
    return this.look([], () => this.sql.write(() => this.sql.all(sql, ...values)));
  }

  freeSpace(): void {
    this.look(undefined, () => this.sql.read(database => database.exec('PRAGMA incremental_vacuum')));
  }

  /** Looked up each time, since the journal may have been made anew. */
  #rowOf({id, host}: Pick<Writer, 'id' | 'host'>): OwnRow | undefined {
    const sql = `SELECT seq, state, fact_bytes AS bytes FROM calls WHERE ${OF_WRITER}`;
    return this.sql.all<OwnRow>(sql, id, host.socket, host.serial ?? null)[0];
  }

  #madeRowOf(writer: Writer): OwnRow {
    const {id, host, createdAt, fingerprint, spec, follows} = writer;
    const known = this.#rowOf(writer);
    if (known) return known;
    if (!spec) throw invalid(`The call ${id} has been pruned.`);
    const sql = `INSERT INTO calls (id, name, fingerprint, state, created_at, host, heading, conversation, session_id, batch, batch_name)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING seq, state, fact_bytes AS bytes`;
    const {name, batch, continuation, setup} = spec;
    const own = [
      id,
      name,
      fingerprint,
      batch ? 'queued' : 'starting',
      createdAt,
      json(host),
      json(headingOf(spec, follows)),
    ];
    const ofTurn = follows === undefined ? undefined : this.entry(follows)?.conversation;
    const conversation = ofTurn ?? (setup.fork ? undefined : continuation?.conversation);
    const values = [...own, conversation, sessionAskedBy(spec), batch?.id, batch?.name];
    const [row] = this.sql.all(sql, ...values.map(value => value ?? null)) as [OwnRow];
    this.sql.all('INSERT INTO requests VALUES (?, ?)', row.seq, json(spec));
    return row;
  }

  #append({seq, state: before, bytes}: OwnRow, {rows, from}: Rows, {state, agentPid, activity}: Progress): boolean {
    if (before === 'settled') return false;
    let end = from ?? bytes;
    for (const row of rows) {
      end += row.length;
      if (end > bytes) this.sql.all('INSERT INTO facts (call, json) VALUES (?, ?)', seq, row.toString());
    }
    const sql = `UPDATE calls SET state = ?, agent_pid = coalesce(?, agent_pid), session_id = coalesce(?, session_id),
                   activity = ?, fact_bytes = ? WHERE seq = ?`;
    // Until the end, it counts the rows of the call's own host alone, which may have more on their way.
    const counted = from === undefined && state !== 'settled' ? bytes : Math.max(bytes, end);
    this.sql.all(
      sql,
      state,
      agentPid ?? null,
      activity?.sessionId ?? null,
      activity ? json(activity) : null,
      counted,
      seq,
    );
    return true;
  }
}
