// What bounds the disk: patches expire, and `prune` deletes them with their calls. It reads no JSON, which may be damaged.
import {existsSync} from 'node:fs';
import {removeCopyOf} from './copy.js';
import type {PatchRecord} from './records.js';
import {type Context, KEEP_MS} from './workspace.js';

/** Each call's end takes care of this many. */
const MOST_AT_ONCE = 20;

/** A folder with work that exists nowhere else: a copy, or the files that were kept of one. */
export type Held = {id: string; path: string; isCopy: boolean};

export async function expire(context: Context, limit = MOST_AT_ONCE): Promise<void> {
  const {records, storage, clock} = context;
  const due = await records.expiredAt(clock.date(), limit);
  for (const {seq, callId, copy} of due) {
    // A copy that has stayed can still be continued, or applied.
    const stays = copy !== null && existsSync(copy);
    await records.update(
      seq,
      stays ? {expiresAt: clock.date() + KEEP_MS} : {expiresAt: null, isExpired: 1, snapshot: null},
    );
    if (stays) continue;
    storage.throwAway(storage.folderOf(callId));
    await records.replaceSteps(seq, 0);
  }
  if (due.length > 0) storage.sweep();
}

export async function held({records, storage}: Context): Promise<Held[]> {
  const all = await records.withCopies();
  const copies = new Set(holdersAmong(all).filter(hasWork));
  const placesOf = (record: PatchRecord): string[] => [
    ...(copies.has(record) ? [record.copy ?? ''] : []),
    ...[storage.keptFolderOf(record.seq)].filter(existsSync),
  ];
  return all.flatMap(record => placesOf(record).map(path => ({id: record.callId, path, isCopy: path === record.copy})));
}

/** The files go before the rows, since a full disk takes no write. Gives the ids of the calls that have to stay. */
export async function prune(acceptedBy: number, force: boolean, context: Context): Promise<string[]> {
  const {records, storage} = context;
  const holding = await held(context);
  const spared = new Set<string>();
  for (const {id, path} of holding) if (!force || (await records.userOf(path)) !== undefined) spared.add(id);
  const due = (await records.prunable(acceptedBy)).filter(({callId}) => !spared.has(callId));
  for (const record of due) {
    const isLast = (await records.inWorkspace(record.workspace)).at(-1)?.seq === record.seq;
    if (isLast) removeCopyOf(record, storage);
    storage.throwAway(storage.keptFolderOf(record.seq), 'kept');
    storage.throwAway(storage.folderOf(record.callId));
  }
  storage.sweep();
  await storage.deleted();
  for (const record of due) await records.remove(record);
  await expire(context, -1);
  await storage.deleted();
  return [...spared];
}

/** The calls whose copy holds work that was neither applied nor landed. */
export async function unlanded(context: Context): Promise<string[]> {
  return (await unused(context)).flatMap(record => (hasWork(record) ? record.callId : []));
}

/** Those whose copy the user has thrown away with such work, by `discard` or by hand. */
export async function discarded(context: Context): Promise<string[]> {
  return (await unused(context)).flatMap(record => (hasWork(record) ? [] : record.callId));
}

async function unused({records}: Context): Promise<PatchRecord[]> {
  return holdersAmong(await records.withCopies()).filter(isUnused);
}

/** The last record of each workspace holds its copy. */
function holdersAmong(all: PatchRecord[]): PatchRecord[] {
  const holders = new Map(all.map(record => [record.workspace, record]));
  return all.filter(record => holders.get(record.workspace) === record);
}

/** A copy that a kill has caught half made is gone, and its work is in the patch alone. */
function hasWork({copy, stage, closedAt, expiresAt}: PatchRecord): boolean {
  return existsSync(copy ?? '') || (stage === 'copy' && closedAt !== null && expiresAt === null);
}

/** Once work has been applied or landed, or if there was none, its patch begins to expire. */
function isUnused({closedAt, expiresAt, isExpired}: PatchRecord): boolean {
  return closedAt !== null && expiresAt === null && !isExpired;
}
