import {createHash} from 'node:crypto';
import {existsSync, linkSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync} from 'node:fs';
import {readFile, unlink} from 'node:fs/promises';
import {join} from 'node:path';
import {type Chores, uniqueName} from './chores.js';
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
  /** Repositories that appeared inside, and whose files are not covered. */
  uncovered: string[];
  /** Why it may hold more than the call's own work, or less. */
  doubt?: string;
  takenAt: number;
};

export type Worktree = {path: string; origin: string; commonDir: string; base?: string};

type Documents = {
  call: {id: string; marker?: string; closedAt?: number};
  worktree: Worktree;
  snapshot: Snapshot;
  /** Why there is no snapshot, though the agent may have run. */
  failure: {message: string};
  /** Another call that wrote in the repository at the same time. */
  rival: {id: string};
  /** What a check made of a path, and the change that stands instead for as long as the file stays so. */
  leavings: {path: string; left: string; instead?: Change}[];
  account: Account;
  /** What the last undo or apply made of each path, or was about to. */
  restored: {direction: string; results: [path: string, identity: string][]};
};

/**
 * What the state directory holds of one call's files. These documents are a stored format: add fields, and change none.
 * It blocks on that disk as the journal does, which is several times faster for small files.
 */
export class FileRecord {
  readonly folder: string;
  readonly #chores: Chores;

  constructor(folder: string, chores: Chores) {
    this.folder = folder;
    this.#chores = chores;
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
    return work(folder).finally(() => this.#chores.delete(folder));
  }

  /** Drops what only a further snapshot would need, such as the copies of files that have not changed. */
  async shrinkTo(changes: Change[]): Promise<void> {
    this.remove('snapshot');
    const needed = new Set(changes.flatMap(({before, after}) => [before?.hash, after?.hash]));
    const unneeded = readdirSync(join(this.folder, 'files')).filter(name => !needed.has(name));
    await Promise.allSettled(unneeded.map(name => unlink(join(this.folder, 'files', name))));
    this.#chores.delete(join(this.folder, 'work'));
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
