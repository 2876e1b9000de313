// The journal's tables of workspaces and patches. `store/format.ts` says what each column means.

import type {Clock} from '../base/clock.js';
import {isInside} from '../request/folder.js';
import type {Connection, Value} from '../store/connection.js';
import {whileLocked} from '../store/retry.js';
import type {Change, Step} from './patch.js';

export type Place = {
  root: string;
  copy: string | null;
  commonDir: string | null;
  madeAt: number;
  branch: string | null;
};

/** What is known of one call's files, but for its steps and its first snapshot. */
export type PatchRecord = Place & {
  seq: number;
  callId: string;
  workspace: number;
  firstSeq: number;
  base: string | null;
  stage: 'copy' | 'agent' | 'check' | null;
  hasSnapshot: 0 | 1;
  hasModes: 0 | 1;
  isApplied: 0 | 1;
  isExpired: 0 | 1;
  isLanded: 0 | 1;
} & Record<'failure' | 'landingBranch' | 'landingCommit', string | null> &
  Record<'round' | 'beganAt' | 'closedAt' | 'lostAt' | 'expiresAt', number | null>;

export type Update = Partial<Omit<PatchRecord, keyof Place | 'hasSnapshot'> & {snapshot: string | null}>;

const RECORDS = `SELECT p.seq, call_id AS callId, workspace, first_seq AS firstSeq, base, stage, snapshot IS NOT NULL AS hasSnapshot,
  has_modes AS hasModes, is_applied AS isApplied, is_expired AS isExpired, failure, began_at AS beganAt, closed_at AS closedAt,
  lost_at AS lostAt, expires_at AS expiresAt, root, copy, common_dir AS commonDir, made_at AS madeAt, branch, round,
  landing_branch AS landingBranch, landing_commit AS landingCommit, is_landed AS isLanded
  FROM patches p JOIN workspaces w ON w.id = workspace`;
const IS_RUNNING = "closed_at IS NULL AND call_id IN (SELECT id FROM calls WHERE state != 'settled')";

const json = (value: unknown): string | null => (value === undefined ? null : JSON.stringify(value));
const parsed = <Parsed>(text: Value): Parsed => JSON.parse(String(text)) ?? (undefined as Parsed);

export class Records {
  readonly #sql: Connection;
  readonly #clock: Clock;
  readonly #signal: AbortSignal;

  /** A lock is waited out until the signal aborts. */
  constructor(sql: Connection, clock: Clock, signal: AbortSignal) {
    this.#sql = sql;
    this.#clock = clock;
    this.#signal = signal;
  }

  async of(callId: string): Promise<PatchRecord | undefined> {
    return (await this.#where('call_id = ?', callId))[0];
  }

  /** Those of one workspace, oldest first. The last one holds its copy. */
  inWorkspace(workspace: number): Promise<PatchRecord[]> {
    return this.#where('workspace = ?', workspace);
  }

  /** Of the calls that write in this folder itself, and did so after that time. */
  writersIn(root: string, since: number): Promise<PatchRecord[]> {
    return this.#where(
      `root = ? AND copy IS NULL AND began_at IS NOT NULL AND (closed_at >= ? OR ${IS_RUNNING})`,
      root,
      since,
    );
  }

  /** The id of an unsettled call that was started in this folder or below it, such as a reviewer in a copy. */
  async userOf(folder: string): Promise<string | undefined> {
    const running = await this.#all<{id: string; cwd: string}>(
      "SELECT id, heading ->> 'cwd' AS cwd FROM calls WHERE state != 'settled'",
    );
    return running.find(({cwd}) => isInside(folder, cwd))?.id;
  }

  /** Those that have made their commit in this repository, and have not said what became of it. */
  unfinishedLandings(commonDir: string): Promise<PatchRecord[]> {
    return this.#where('landing_commit IS NOT NULL AND NOT is_landed AND common_dir = ?', commonDir);
  }

  withCopies(): Promise<PatchRecord[]> {
    return this.#where('copy IS NOT NULL');
  }

  expiredAt(date: number, limit: number): Promise<PatchRecord[]> {
    return this.#where('p.seq IN (SELECT seq FROM patches WHERE expires_at <= ? LIMIT ?)', date, limit);
  }

  /** All but those of calls that are younger, still run, or may have processes left. */
  prunable(acceptedBy: number): Promise<PatchRecord[]> {
    const staying =
      "SELECT id FROM calls WHERE created_at > ? OR state != 'settled' OR seq IN (SELECT call FROM strays UNION SELECT call FROM kept)";
    return this.#where(`call_id NOT IN (${staying})`, acceptedBy);
  }

  async snapshotOf<Snapshot>(seq: number): Promise<Snapshot | undefined> {
    const [row] = await this.#all<{snapshot: Value}>('SELECT snapshot FROM patches WHERE seq = ?', seq);
    return parsed(row?.snapshot ?? null);
  }

  async stepsOf(seq: number): Promise<Step[]> {
    type Row = Record<'notes' | 'heads' | 'before' | 'after', Value> &
      Pick<Step, 'author'> & {number: number; round: number | null};
    const sql = `SELECT number, author, round, notes, heads, path, before, after, is_ignored AS isIgnored, evidence
                 FROM steps s LEFT JOIN changes c ON c.patch = s.patch AND step = number WHERE s.patch = ? ORDER BY number, path`;
    const steps = new Map<number, Step>();
    for (const {number, author, round, notes, heads, path, ...row} of await this.#all<
      Row & Omit<Change, 'before' | 'after'>
    >(sql, seq)) {
      const step: Step = steps.get(number) ?? {
        ...{author, notes: parsed<Step['notes']>(notes), heads: parsed<Step['heads']>(heads), changes: []},
        ...(round !== null && {round}),
      };
      steps.set(number, step);
      const sides = {before: parsed<Change['before']>(row.before), after: parsed<Change['after']>(row.after)};
      if (path !== null)
        step.changes.push({path, ...sides, isIgnored: Boolean(row.isIgnored), evidence: row.evidence ?? undefined});
    }
    return [...steps.values()];
  }

  /** In a new workspace, or in the one with this id. All is stored at once, so that a copy never passes on without its earlier work. */
  add(callId: string, place: Place | number, fields: Update, earlier?: Step): Promise<void> {
    return this.#write(() => {
      const sql =
        'INSERT INTO workspaces (root, copy, common_dir, made_at, branch) VALUES (?, ?, ?, ?, ?) RETURNING id';
      const made =
        typeof place === 'number'
          ? []
          : this.#sql.all<{id: number}>(sql, place.root, place.copy, place.commonDir, place.madeAt, place.branch);
      const workspace = made[0]?.id ?? (place as number);
      const [{seq}] = this.#sql.all(
        'INSERT INTO patches (call_id, workspace) VALUES (?, ?) RETURNING seq',
        callId,
        workspace,
      ) as [{seq: number}];
      this.#update(seq, seq, {firstSeq: seq, ...fields});
      if (earlier) this.#putStep(seq, 0, earlier);
    });
  }

  /** With `firstSeq`, also those of the workspace's calls from that one on. */
  update(seq: number, fields: Update, firstSeq = seq): Promise<void> {
    return this.#write(() => this.#update(firstSeq, seq, fields));
  }

  setPlace(workspace: number, {root, madeAt}: Pick<Place, 'root' | 'madeAt'>): Promise<unknown> {
    return this.#write(() =>
      this.#sql.all('UPDATE workspaces SET root = ?, made_at = ? WHERE id = ?', root, madeAt, workspace),
    );
  }

  setBranch(workspace: number, branch: string): Promise<unknown> {
    return this.#write(() => this.#sql.all('UPDATE workspaces SET branch = ? WHERE id = ?', branch, workspace));
  }

  /** For a copy that has lost what its prepare command made. */
  forgetPreparations(folder: string): Promise<unknown> {
    return this.#write(() => this.#sql.all('DELETE FROM preparations WHERE path = ?', folder));
  }

  /** The first one with this number counts, since two processes may settle one call. The `fields` are stored with it. */
  addStep(seq: number, number: number, step: Step, fields?: Update): Promise<void> {
    return this.#write(() => {
      this.#putStep(seq, number, step);
      if (fields) this.#update(seq, seq, fields);
    });
  }

  /** Removes the steps from this number on, and adds those given. */
  replaceSteps(seq: number, number: number, ...steps: Step[]): Promise<void> {
    return this.#write(() => {
      this.#sql.all('DELETE FROM steps WHERE patch = ? AND number >= ?', seq, number);
      for (const [index, step] of steps.entries()) this.#putStep(seq, number + index, step);
    });
  }

  remove({seq, workspace}: PatchRecord): Promise<void> {
    return this.#write(() => {
      this.#sql.all('DELETE FROM patches WHERE seq = ?', seq);
      this.#sql.all(
        'DELETE FROM workspaces WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM patches WHERE workspace = ?1)',
        workspace,
      );
    });
  }

  #update(first: number, last: number, fields: Update): void {
    const columns = Object.keys(fields).map(key => `${key.replace(/[A-Z]/g, '_$&').toLowerCase()} = ?`);
    const sql = `UPDATE patches SET ${columns} WHERE seq BETWEEN ? AND ? AND workspace = (SELECT workspace FROM patches WHERE seq = ?)`;
    this.#sql.all(sql, ...Object.values(fields), first, last, last);
  }

  #putStep(seq: number, number: number, {author, notes, heads, changes, round}: Step): void {
    const sql = 'INSERT OR IGNORE INTO steps VALUES (?, ?, ?, ?, ?, ?) RETURNING 1';
    if (this.#sql.all(sql, seq, number, author, json(notes), json(heads), round ?? null).length === 0) return;
    for (const {path, before, after, isIgnored = false, evidence = null} of changes)
      this.#sql.all(
        'INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)',
        seq,
        number,
        path,
        json(before),
        json(after),
        Number(isIgnored),
        evidence,
      );
  }

  #where(clause: string, ...values: Value[]): Promise<PatchRecord[]> {
    return this.#all(`${RECORDS} WHERE ${clause} ORDER BY p.seq`, ...values);
  }

  async #all<Row>(sql: string, ...values: Value[]): Promise<Row[]> {
    return this.#sql.exists ? this.#patiently(() => this.#sql.read(() => this.#sql.all<Row>(sql, ...values))) : [];
  }

  #write<T>(work: () => T): Promise<T> {
    return this.#patiently(() => this.#sql.write(work));
  }

  #patiently<T>(work: () => T): Promise<T> {
    return whileLocked(work, this.#clock, () => !this.#signal.aborted);
  }
}
