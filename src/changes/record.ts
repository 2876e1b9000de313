import {createHash} from 'node:crypto';
import {existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync} from 'node:fs';
import {readFile} from 'node:fs/promises';
import {join} from 'node:path';
import {type Deleter, uniqueName} from './deleter.js';
import type {Head} from './repository.js';
import type {Content, Kind} from './work-tree.js';

/** A file at one time. Without a `hash`, its content was not kept. */
export type Version = {kind: Kind; hash?: string; permissions?: number};
/** A missing side is a missing file. */
export type Change = {path: string; before?: Version; after?: Version};

/** One repository of a snapshot: the call's own, or one inside it. Its paths start at its `prefix`. */
export type Part = {
  prefix: string;
  /** The files that its index does not vouch for, each with a `stamp` that says that it is unchanged. */
  own: {path: string; version?: Version; stamp?: string}[];
  ignored: string[];
  /** Repositories inside it, and submodules that were not checked out. */
  inner: string[];
  emptyModules: string[];
};
export type Snapshot = {root: string; cwd: string; head: Head; hasModes: boolean; takenAt: number; parts: Part[]};

/** The difference between two snapshots. */
export type Account = Pick<Snapshot, 'root' | 'hasModes'> & {
  changes: (Change & {added: number; removed: number})[];
  /** Those above a changed file that came or went. */
  folders: {made: string[]; removed: string[]};
  heads: {before: Head; after: Head};
  /** Folders whose files are not covered: repositories that appeared inside, and those that cannot be read. */
  uncovered: string[];
  /** New files that only the old rules ignore, and repositories inside that have changes. The patch cannot stand for them. */
  beyondPatch: string[];
  /** Empty files that a sandbox has left. */
  standIns: string[];
  /** The ids of earlier calls in the worktree that have no account. */
  unaccounted?: string[];
  /** Why it may hold more than the call's own work, or less. */
  doubt?: string;
  takenAt: number;
};

/** `calls` are the ids of those whose changes it has. */
export type Carried = Account & {calls: string[]};

export type Worktree = {path: string; origin: string; commonDir: string; base?: string};

type Documents = {
  call: {id: string; marker?: string; closedAt?: number};
  worktree: Worktree;
  snapshot: Snapshot;
  /** Why there is no snapshot, though the agent may have run. */
  failure: {message: string};
  /** When the host's process ended, if the call had not. */
  lost: {at: number};
  /** Another call that wrote in the repository at the same time. */
  rival: {id: string};
  /** What a check made of a path, and the change that stands instead for as long as the file stays so. */
  leavings: {path: string; left?: Change; instead?: Change}[];
  account: Account;
  /** What earlier calls of the conversation did in the worktree. */
  carried: Carried;
  /** The call to which the worktree has passed. */
  heir: {id: string};
  /** The worktree's changes are in the user's folder. */
  applied: object;
  /** What the last undo or apply made of each path, or was about to. */
  restored: {direction: string; results: [path: string, identity: string][]};
};

/**
 * What the state directory holds of one call's files. These documents are a stored format: add fields, and change none.
 * It blocks on that disk as the journal does, which is several times faster for small files.
 */
export class FileRecord {
  readonly folder: string;
  readonly #deleter: Deleter;

  constructor(folder: string, deleter: Deleter) {
    this.folder = folder;
    this.#deleter = deleter;
  }

  create(call: Documents['call']): void {
    mkdirSync(join(this.folder, 'files'), {recursive: true});
    this.write('call', call);
  }

  has(name: keyof Documents): boolean {
    return existsSync(join(this.folder, `${name}.json`));
  }

  read<Name extends keyof Documents>(name: Name): Documents[Name] | undefined {
    return this.has(name) ? JSON.parse(readFileSync(join(this.folder, `${name}.json`), 'utf8')) : undefined;
  }

  write<Name extends keyof Documents>(name: Name, document: Documents[Name]): void {
    this.#put(`${name}.json`, JSON.stringify(document), renameSync);
  }

  /** Throws if there is one. Two processes may settle one call, and the first one's account counts. */
  writeOnce(name: 'account', account: Account): void {
    this.#put(`${name}.json`, JSON.stringify(account), linkSync);
  }

  remove(name: keyof Documents): void {
    rmSync(join(this.folder, `${name}.json`), {force: true});
  }

  keep({kind, bytes}: Content): Version {
    const version = {kind, hash: hashOf(bytes)};
    if (!existsSync(this.fileOf(version))) this.#put(join('files', version.hash), bytes, renameSync);
    return version;
  }

  /** For the first snapshot, most of whose files will not change. */
  keepForNow({kind, bytes}: Content): Version {
    const hash = hashOf(bytes);
    writeFileSync(join(this.folder, 'work', hash), bytes);
    return {kind, hash};
  }

  /** Keeps for good those of the first snapshot's files that these changes need. */
  secure(changes: Change[]): void {
    for (const {before} of changes) {
      if (before?.hash && !existsSync(this.fileOf(before)))
        linkSync(join(this.folder, 'work', before.hash), this.fileOf(before));
    }
  }

  fileOf({hash = ''}: Version): string {
    return join(this.folder, 'files', hash);
  }

  async contentOf(version: Version | undefined): Promise<Content | undefined> {
    if (!version) return undefined;
    const bytes = await readFile(this.fileOf(version));
    if (hashOf(bytes) !== version.hash) throw new Error(`${this.fileOf(version)} is damaged`);
    return {kind: version.kind, bytes};
  }

  gitDirOf(part: number): string {
    return join(this.folder, 'work', `git-${part}`);
  }

  /** Runs `work` in a folder that is gone afterwards. */
  inScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
    const folder = join(this.folder, `scratch-${uniqueName()}`);
    mkdirSync(folder);
    return work(folder).finally(() => void this.#deleter.delete(folder));
  }

  /** Drops what only a further snapshot would need, such as the copies of files that have not changed. */
  shrink(): Promise<unknown> {
    this.remove('snapshot');
    return this.#deleter.delete(join(this.folder, 'work'));
  }

  /** Whole or not at all. */
  #put(name: string, data: string | Buffer, place: (from: string, to: string) => void): void {
    const draft = join(this.folder, `draft-${uniqueName()}`);
    try {
      writeFileSync(draft, data);
      place(draft, join(this.folder, name));
    } finally {
      if (existsSync(draft)) rmSync(draft);
    }
  }
}

export function hashOf(data: string | Buffer): string {
  return createHash('sha256').update(data).digest('hex');
}

/** Equal for two versions that git would not tell apart. */
export function identityOf(version: Version | undefined): string {
  return version ? `${version.kind} ${version.hash}` : 'none';
}

export function isWhole({before, after}: Change): boolean {
  return [before, after].every(version => !version || version.hash !== undefined);
}
