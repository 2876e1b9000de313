// Format 1 kept what it knew of a call's files as JSON documents beside their contents. This step of the migration reads
// those into format 2. The contents stay where they are. Like every released step, it is never changed.
import {createHash} from 'node:crypto';
import {existsSync, readdirSync, readFileSync, rmSync} from 'node:fs';
import {basename, join} from 'node:path';
import type {Frame} from '../outcome/facts.js';
import {asObject, asObjects, asString} from '../wire/shape.js';
import type {Value} from './connection.js';
import type {Database} from './sqlite.js';

const KEEP_MS = 30 * 86_400_000;
const DAMAGED = 'The call has no patch, since its record was damaged.';

type Step = {author: string; changes: Frame[]; notes?: Frame; heads?: unknown};

export function contentsFolderOf(stateDir: string, callId: string): string {
  return join(stateDir, 'changes', createHash('sha256').update(callId).digest('hex').slice(0, 20));
}

/** Gives the way to delete the documents, for after the commit. */
export function importChanges(database: Database, stateDir: string, now: number): () => void {
  const area = join(stateDir, 'changes');
  const folders = existsSync(area)
    ? readdirSync(area)
        .filter(name => /^[\da-f]{20}$/.test(name))
        .map(name => join(area, name))
    : [];
  const run = (sql: string, ...values: Value[]): number => Number(database.prepare(sql).run(...values).lastInsertRowid);
  const rows =
    folders.length > 0
      ? (database.prepare('SELECT seq, id, state FROM calls').all() as {seq: number; id: string; state: string}[])
      : [];
  const calls = new Map(rows.map(row => [basename(contentsFolderOf(stateDir, row.id)), row]));
  // The holder of a copy has to come last. A call may be gone from the journal, and its copy still be there.
  const orderOf = (folder: string): number =>
    calls.get(basename(folder))?.seq ?? (existsSync(join(folder, 'heir.json')) ? 0 : 2 ** 53);
  const workspaces = new Map<unknown, number>();
  const patches = new Map<unknown, number>();

  for (const folder of folders.toSorted((a, b) => orderOf(a) - orderOf(b))) {
    const has = (name: string): boolean => existsSync(join(folder, `${name}.json`));
    const read = (name: string): Frame | undefined => {
      try {
        return JSON.parse(readFileSync(join(folder, `${name}.json`), 'utf8'));
      } catch (error) {
        // Any other error may pass, and must not cost the record.
        if (error instanceof SyntaxError || !has(name)) return undefined;
        throw error;
      }
    };
    const [call, worktree, snapshot, account, carried] = ['call', 'worktree', 'snapshot', 'account', 'carried'].map(
      read,
    );
    const row = calls.get(basename(folder));
    const id = row?.id ?? asString(call?.id);
    // The second is a call that was cut off before it had taken over its conversation's copy.
    if (id === '' || (workspaces.has(worktree?.path) && !has('carried'))) continue;
    const workspace =
      workspaces.get(worktree?.path) ??
      run(
        'INSERT INTO workspaces (root, copy, common_dir, made_at) VALUES (?, ?, ?, 0)',
        asString(worktree?.origin ?? account?.root ?? snapshot?.root),
        text(worktree?.path),
        text(worktree?.commonDir),
      );
    if (worktree) workspaces.set(worktree.path, workspace);
    const isDamaged = (has('account') && !account) || (has('carried') && !carried);
    const isSettled = (row?.state ?? 'settled') === 'settled';
    const fields = {
      call_id: id,
      workspace,
      base: text(worktree?.base),
      stage: snapshot ? (account ? 'check' : 'agent') : null,
      snapshot: json(snapshot),
      has_modes: Number((account ?? snapshot ?? carried)?.hasModes !== false),
      is_applied: Number(has('applied')),
      failure: isDamaged ? DAMAGED : text(read('failure')?.message),
      began_at: number(snapshot?.takenAt),
      closed_at: isSettled ? (number(call?.closedAt ?? account?.takenAt) ?? now) : null,
      lost_at: number(read('lost')?.at),
    };
    const seq = run(
      `INSERT INTO patches (${Object.keys(fields)}) VALUES (${Object.keys(fields).fill('?')})`,
      ...Object.values(fields),
    );
    patches.set(id, seq);
    const first = [carried?.calls]
      .flat()
      .reduce<number>((least, each) => Math.min(least, patches.get(each) ?? seq), seq);
    run('UPDATE patches SET first_seq = ? WHERE seq = ?', first, seq);
    if (isSettled && (!worktree || has('restored')))
      run(
        'UPDATE patches SET expires_at = ? WHERE workspace = ? AND seq BETWEEN ? AND ?',
        now + KEEP_MS,
        workspace,
        first,
        seq,
      );

    const notes = {unlistedIgnored: worktree && [id], concurrentCalls: [read('concurrent')?.id].filter(Boolean)};
    const steps = isDamaged
      ? []
      : stepsOf({account, carried, restored: read('restored')}, asObjects(read('leavings')), notes);
    for (const [index, step] of steps.entries()) {
      run(
        'INSERT INTO steps VALUES (?, ?, ?, ?, ?, NULL)',
        seq,
        index,
        step.author,
        json(step.notes ?? {}),
        json(step.heads),
      );
      for (const {path, before, after} of step.changes)
        run(
          'INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?, ?, 0, NULL)',
          seq,
          index,
          asString(path),
          versionOf(before, 'before'),
          versionOf(after, 'after'),
        );
    }
  }
  return () => {
    for (const folder of folders)
      for (const name of readdirSync(folder)) if (name.endsWith('.json')) rmSync(join(folder, name));
    rmSync(join(area, 'open'), {recursive: true, force: true});
  };
}

function stepsOf(
  {account, carried, restored}: Record<string, Frame | undefined>,
  ofCheck: Frame[],
  more: Frame,
): Step[] {
  const stepOf = (
    author: string,
    {changes, folders, heads, uncovered, beyondPatch, standIns, unaccounted, doubt}: Frame,
  ): Step => {
    const {made: madeFolders, removed: removedFolders} = asObject(folders);
    const notes = {
      uncovered,
      beyondPatch,
      placeholders: standIns,
      unrecordedCalls: unaccounted,
      madeFolders,
      removedFolders,
    };
    return {author, changes: asObjects(changes), heads, notes: {...notes, ...more, doubts: doubt ? [doubt] : []}};
  };
  // `instead` was the agent's change to a file, and `left` what the check had made of that.
  const checked = ofCheck.map(({path, left, instead}) => ({
    path,
    before: instead ? asObject(instead).after : asObject(left).before,
    after: left ? asObject(left).after : asObject(instead).before,
  }));
  const beforeCheck = ofCheck.length > 0 ? {changes: ofCheck.flatMap(({instead}) => instead ?? [])} : undefined;
  // It kept what each file became, but not what it had been.
  const results = [restored?.results ?? []].flat().map(pair => {
    const [path, identity] = pair as string[];
    const [kind, hash] = asString(identity).split(' ');
    return {path, ...(hash && {before: {kind, hash}, after: {kind, hash}})};
  });
  const ofAgent = account ?? beforeCheck;
  return [
    ...(carried ? [stepOf('earlier', carried)] : []),
    ...(ofAgent ? [stepOf('agent', ofAgent)] : []),
    ...(checked.length > 0 ? [{author: 'check', changes: checked}] : []),
    ...(restored ? [{author: asString(restored.direction), changes: results}] : []),
  ];
}

/** Two sides whose content was not kept have to differ. */
function versionOf(version: unknown, stamp: string): Value {
  return json(version && !asObject(version).hash ? {...asObject(version), stamp} : version);
}

const json = (value: unknown): Value => (value === undefined ? null : JSON.stringify(value));
const text = (value: unknown): Value => (typeof value === 'string' ? value : null);
const number = (value: unknown): Value => (typeof value === 'number' ? value : null);
