import type {Clock} from '../base/clock.js';
import type {PrivateFiles} from '../process/platform.js';
import type {BatchSpec, Spec, StoredSpec} from '../request/spec.js';
import {Connection, type Value} from './connection.js';
import {briefEndingOf, type Entry, type Filter, type KeptRange, type Preparation, type Survivors} from './entry.js';
import {upgradedSpec} from './older-requests.js';
import {type PackedSpecs, packed} from './packed-specs.js';

const ENTRIES = `SELECT seq, id, fingerprint, state, created_at AS createdAt, host, heading, agent_pid AS agentPid,
  coalesce(conversation, seq) AS conversation, brief_outcome AS ending, activity FROM calls`;
const OF_ID = 'call = (SELECT seq FROM calls WHERE id = ?)';
const NEWEST = 'ORDER BY seq DESC LIMIT';
const GENERATED = '????????-????-4???-????-????????????';

/** Each row is a JSON array of facts. */
export type FactsPage = {rows: string[]; batch: number; hasMore: boolean};

/** All that is asked of a journal. It takes no lock, and so also works on one that cannot be written. */
export class Reader {
  protected readonly sql: Connection;

  constructor(folder: string, files: PrivateFiles, clock: Clock) {
    this.sql = new Connection(folder, files, clock);
  }

  entry(id: string): Entry | undefined {
    return this.#entries('WHERE id = ?', id)[0];
  }

  unsettled(): Entry[] {
    return this.#entries("WHERE state != 'settled'");
  }

  /** The calls of all other sockets that may have processes. A queue, however long, adds nothing to its cost. */
  underWayBeside(socket: string): Entry[] {
    return this.#entries("WHERE state != 'settled' AND state != 'queued' AND host ->> 'socket' != ?", socket);
  }

  /** The newest `limit` calls and every unsettled one, newest first. */
  newest(limit: number, {running, folder, sessionId, metadata = {}, ids}: Filter = {}): Entry[] {
    const conditions: [sql: string, ...values: (string | undefined)[]][] = [
      ["heading ->> 'cwd' = ?", folder],
      ['session_id = ?', sessionId],
      ['id IN (SELECT value FROM json_each(?))', ids && JSON.stringify(ids)],
      ...Object.entries(metadata).map((pair): [string, string, string] => ["heading -> 'metadata' ->> ? = ?", ...pair]),
    ];
    const given = conditions.filter(condition => !condition.includes(undefined));
    const fits = ['1', ...given.map(([sql]) => sql)].join(' AND ');
    const values = given.flatMap(([, ...each]) => each as string[]);
    const newest = running ? [] : this.#entries(`WHERE ${fits} ${NEWEST} ?`, ...values, limit);
    const before = newest.at(-1)?.seq ?? Number.MAX_SAFE_INTEGER;
    const older = this.#entries(
      `WHERE state != 'settled' AND ${fits} AND seq < ? ORDER BY seq DESC`,
      ...values,
      before,
    );
    return [...newest, ...older].map(entry => this.#withFigures(entry));
  }

  newestNamed(name: string): Entry | undefined {
    return this.#entries(`WHERE name = ? ${NEWEST} 1`, name)[0];
  }

  /** Of the ids that the bridge has made. */
  startingWith(beginning: string, limit: number): Entry[] {
    return this.#entries(`WHERE id > ?1 AND id < ?1 || 'g' AND id GLOB '${GENERATED}' ${NEWEST} ?2`, beginning, limit);
  }

  /** Oldest first. */
  conversation(first: number): Entry[] {
    return this.#entries('WHERE seq = ?1 OR calls.conversation = ?1 ORDER BY seq', first);
  }

  /** Of the settled calls. */
  lastInSession(sessionId: string): Entry | undefined {
    return this.#entries(`WHERE session_id = ? AND state = 'settled' ${NEWEST} 1`, sessionId)[0];
  }

  /** The newest unsettled call before this one whose conversation is, or was, in that session. */
  earlierInSession(sessionId: string, id: string): Entry | undefined {
    const conversations = 'SELECT coalesce(conversation, seq) FROM calls WHERE session_id = ?1';
    const isEarlier = 'id != ?2 AND seq < coalesce((SELECT seq FROM calls WHERE id = ?2), seq + 1)';
    const clause = `WHERE state != 'settled' AND ${isEarlier} AND coalesce(calls.conversation, seq) IN (${conversations})`;
    return this.#entries(`${clause} ${NEWEST} 1`, sessionId, id)[0];
  }

  /** The newest of that name, unless a call has that as its id, or as its name and is newer. */
  batchNamed(name: string): BatchSpec | undefined {
    const [last] = this.#entries(`WHERE batch_name = ? ${NEWEST} 1`, name);
    if (!last || this.entry(name) || last.seq < (this.newestNamed(name)?.seq ?? 0)) return undefined;
    return this.spec(last.id)?.batch;
  }

  /** The newest call of each of its tasks, in their order. */
  members(batch: string): Entry[] {
    const tasks = 'SELECT DISTINCT coalesce(conversation, seq) AS first FROM calls WHERE batch = ?';
    const newest = `SELECT coalesce((SELECT max(seq) FROM calls WHERE conversation = first), first) FROM (${tasks})`;
    return this.#entries(`WHERE seq IN (${newest}) ORDER BY coalesce(calls.conversation, seq)`, batch);
  }

  /** Of the batch that the worker with this socket is to host, in their order. */
  specsOf(socket: string): PackedSpecs {
    const ids = this.#all<{id: string}>("SELECT id FROM calls WHERE host ->> 'socket' = ? ORDER BY seq", socket);
    return packed(
      (function* (reader) {
        for (const {id} of ids) yield reader.spec(id) as Spec;
      })(this),
    );
  }

  /** The call that has this id or, unsettled, this name or that of its batch. */
  concurrentCallOf({id, name}: Pick<Spec, 'id' | 'name'>): Entry | undefined {
    const holder = (column: string): Entry | undefined =>
      name === undefined ? undefined : this.#entries(`WHERE ${column} = ? AND state != 'settled' LIMIT 1`, name)[0];
    return this.entry(id) ?? holder('name') ?? holder('batch_name');
  }

  spec(id: string): (StoredSpec & Pick<Spec, 'timeoutMs' | 'teardownMs'>) | undefined {
    const [row] = this.#all<{json: string}>(`SELECT json FROM requests WHERE ${OF_ID}`, id);
    return row && upgradedSpec(JSON.parse(row.json));
  }

  /** As JSON, like the facts: an agent's values can be nested too deeply to be sent in any other form. */
  outcome(id: string): string | undefined {
    return this.#all<{json: string}>(`SELECT json FROM outcomes WHERE ${OF_ID}`, id)[0]?.json;
  }

  /** Empty once they have been pruned. Pass the `batch` of one page to get the next. */
  facts(id: string, batch = 0, pageBytes = Number.POSITIVE_INFINITY): FactsPage {
    const sql = `SELECT batch, json FROM facts WHERE ${OF_ID} AND batch > ? ORDER BY batch LIMIT 1`;
    const page: FactsPage = {rows: [], batch, hasMore: false};
    return this.look(page, () => {
      for (let bytes = 0; bytes < pageBytes; ) {
        const [row] = this.sql.all<{batch: number; json: string}>(sql, id, page.batch);
        if (!row) return page;
        page.rows.push(row.json);
        page.batch = row.batch;
        bytes += row.json.length;
      }
      return {...page, hasMore: true};
    });
  }

  /** The ranges of settled calls that were not confirmed empty. */
  survivors(): Survivors[] {
    const sql = 'SELECT id, created_at AS createdAt, heading, host, identity FROM strays JOIN calls ON call = seq';
    type Row = Record<'id' | 'heading' | 'host' | 'identity', string> & {createdAt: number};
    return this.#all<Row>(sql).map(({heading, host, identity, ...row}) => ({
      ...row,
      cwd: JSON.parse(heading).cwd,
      host: JSON.parse(host),
      range: JSON.parse(identity),
    }));
  }

  /** Those of all sessions, or of one. */
  keptAgents(sessionId?: string): KeptRange[] {
    const sql = 'SELECT host, identity, serial FROM kept JOIN calls ON call = seq WHERE ?1 IS NULL OR session_id = ?1';
    return this.#all<{host: string; identity: string; serial: number}>(sql, sessionId ?? null).map(row => ({
      host: {...JSON.parse(row.host), serial: row.serial},
      range: JSON.parse(row.identity),
    }));
  }

  /** What is known of each prepare command in the folder with this real path. */
  preparations(path: string): Preparation[] {
    return this.#all('SELECT command, state, call_id AS callId, folder FROM preparations WHERE path = ?', path);
  }

  /** A later request opens it again. */
  close(): void {
    this.sql.close();
  }

  /** Looking creates nothing. */
  protected look<T>(ifNoJournal: T, work: () => T): T {
    return this.sql.isWriting ? work() : this.sql.exists ? this.sql.read(work) : ifNoJournal;
  }

  /** The first release kept them only in the outcome. */
  #withFigures(entry: Entry): Entry {
    const outcome = entry.ending && entry.ending.durationMs === undefined && this.outcome(entry.id);
    return outcome ? {...entry, ending: briefEndingOf(JSON.parse(outcome))} : entry;
  }

  #entries(clause: string, ...values: Value[]): Entry[] {
    type Json = 'host' | 'heading' | 'ending' | 'activity';
    type Row = Record<Json, string> & Omit<Entry, Json>;
    return this.#all<Row>(`${ENTRIES} ${clause}`, ...values).map(row => ({
      ...row,
      host: JSON.parse(row.host),
      heading: JSON.parse(row.heading),
      ending: JSON.parse(row.ending),
      activity: JSON.parse(row.activity) ?? undefined,
    }));
  }

  #all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.look([], () => this.sql.all<Row>(sql, ...values));
  }
}
