import {createHash} from 'node:crypto';
import {link, mkdir, readdir, readFile, rename, rm, writeFile} from 'node:fs/promises';
import {join} from 'node:path';
import {errnoOf} from '../settlement/errors.js';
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

/** What the state directory holds of one call's files. These documents are a stored format: add fields, and change none. */
export class FileRecord {
  readonly folder: string;
  readonly #unique: () => string;

  constructor(folder: string, unique: () => string) {
    this.folder = folder;
    this.#unique = unique;
  }

  async create(call: Documents['call']): Promise<void> {
    await mkdir(join(this.folder, 'files'), {recursive: true});
    await this.write('call', call);
  }

  async read<Name extends keyof Documents>(name: Name): Promise<Documents[Name] | undefined> {
    try {
      return JSON.parse(await readFile(join(this.folder, `${name}.json`), 'utf8'));
    } catch (error) {
      if (errnoOf(error) === 'ENOENT') return undefined;
      throw error;
    }
  }

  write<Name extends keyof Documents>(name: Name, document: Documents[Name]): Promise<void> {
    return this.#put(`${name}.json`, JSON.stringify(document), rename);
  }

  /** Two processes may settle one call. The first one's account counts. */
  async writeOnce(name: 'account', account: Account): Promise<Account> {
    const place = (from: string, to: string): Promise<void> => link(from, to).finally(() => rm(from));
    try {
      await this.#put(`${name}.json`, JSON.stringify(account), place);
      return account;
    } catch (error) {
      return (await this.read(name)) ?? Promise.reject(error);
    }
  }

  remove(name: keyof Documents): Promise<void> {
    return rm(join(this.folder, `${name}.json`), {force: true});
  }

  async keep({kind, bytes}: Content): Promise<Version> {
    const hash = hashOf(bytes);
    await this.#put(join('files', hash), bytes, rename);
    return {kind, hash};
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
  async inScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
    const folder = join(this.folder, `scratch-${this.#unique()}`);
    await mkdir(folder);
    return work(folder).finally(() => rm(folder, {recursive: true, force: true}));
  }

  /** Drops what only a further snapshot would need, such as the copies of files that have not changed. */
  async shrinkTo(changes: Change[]): Promise<void> {
    await Promise.all([this.remove('snapshot'), rm(join(this.folder, 'work'), {recursive: true, force: true})]);
    const needed = new Set(changes.flatMap(({before, after}) => [before?.hash, after?.hash]));
    const unneeded = (await readdir(join(this.folder, 'files'))).filter(name => !needed.has(name));
    await Promise.all(unneeded.map(name => rm(join(this.folder, 'files', name), {force: true})));
  }

  /** Whole or not at all. */
  async #put(name: string, data: string | Buffer, place: (from: string, to: string) => Promise<void>): Promise<void> {
    const draft = join(this.folder, `draft-${this.#unique()}`);
    await writeFile(draft, data).catch(async error => {
      await rm(draft, {force: true});
      throw error;
    });
    await place(draft, join(this.folder, name));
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
