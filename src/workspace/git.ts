import {devNull} from 'node:os';
import type {Command, Environment, Finished} from '../process/platform.js';
import {NO_GIT} from './find-git.js';

/** A repository's config may be an agent's work. Without a protocol, a partial clone fetches nothing either. */
const NO_PROGRAMS = {
  flags: ['-c', 'core.fsmonitor=', '-c', `core.hooksPath=${devNull}`],
  env: {GIT_ALLOW_PROTOCOL: 'none', LC_ALL: 'C'},
};
/** Without it, Git for Windows passes over a file whose path has more than 260 characters. */
const LONG_PATHS = ['-c', 'core.longpaths=true'];
/** Git for Windows knows the name `/dev/null`, and not that of its own system. */
const NO_CONFIG = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_CONFIG_COUNT: '0',
  GIT_CONFIG_PARAMETERS: '',
};

export type IndexEntry = {mode: string; oid: string; path: string};

/** One piece of work, whose commands share a range. That is searched at the end only if `expectPrograms` was called. */
export type Job = {
  signal: AbortSignal;
  program: string | undefined;
  env: Environment;
  run(command: Omit<Command, 'token' | 'signal'>): Promise<Finished>;
  /** Neither an interruption of the job nor other jobs' commands hold this one up. It has a time limit of its own. */
  runToEnd(command: Omit<Command, 'token' | 'signal'>): Promise<Finished>;
  expectPrograms(): void;
};

/** A file between two trees. A missing side has the mode `000000`. */
export type Difference = {path: string; before: IndexEntry; after: IndexEntry};

type Options = {input?: string | Buffer} & Pick<Command, 'outputFile' | 'dialogue'>;

/** An index of all files in one file, also where the user's checkout is sparse. */
const WHOLE_INDEX = ['core.splitIndex=false', 'core.sparseCheckout=false', 'index.sparse=false'];

/**
 * The user's `git`, in one place. Its text is read and written as latin1, one character a byte, since a file's name need not
 * be UTF-8. Every `path` in this folder has that form, and starts at the repository's root.
 */
export class Git {
  readonly signal: AbortSignal;
  readonly #job: Job;
  readonly #cwd: string;
  readonly #env: Environment;
  readonly #flags: string[];

  constructor(job: Job, cwd = '/', env: Environment = {}, flags: string[] = []) {
    this.#flags = flags;
    this.signal = job.signal;
    this.#job = job;
    this.#cwd = cwd;
    this.#env = env;
  }

  in(cwd: string, env: Environment = {}): Git {
    return new Git(this.#job, cwd, {...this.#env, ...env}, this.#flags);
  }

  /** Each setting is `key=value`. */
  configured(settings: string[]): Git {
    return new Git(this.#job, this.#cwd, this.#env, [...this.#flags, ...settings.flatMap(each => ['-c', each])]);
  }

  withOwnIndex(file: string): Git {
    return this.with({GIT_INDEX_FILE: file}).configured(WHOLE_INDEX);
  }

  /** For writes to the user's checkout, which must not be left half done. */
  uninterrupted(): Git {
    return new Git({...this.#job, run: this.#job.runToEnd}, this.#cwd, this.#env, this.#flags);
  }

  with(env: Environment): Git {
    return this.in(this.#cwd, env);
  }

  /** With this git folder, and no config of the user or the system. */
  through(gitDir: string, workTree?: string): Git {
    return this.in(workTree ?? gitDir, {...NO_CONFIG, GIT_DIR: gitDir, GIT_WORK_TREE: workTree});
  }

  /** For a checkout or a commit: the user's filters run, and a partial clone fetches what it lacks. */
  asUser(): Git {
    this.#job.expectPrograms();
    return this.with({GIT_ALLOW_PROTOCOL: process.env.GIT_ALLOW_PROTOCOL});
  }

  async attempt(args: string[], {input, ...options}: Options = {}): Promise<Finished> {
    const {program: file, env} = this.#job;
    if (file === undefined) throw new Error(NO_GIT);
    return this.#job.run({
      file,
      args: [...NO_PROGRAMS.flags, ...LONG_PATHS, ...this.#flags, ...args],
      env: {...env, ...NO_PROGRAMS.env, ...this.#env},
      cwd: this.#cwd,
      input: typeof input === 'string' ? Buffer.from(input, 'latin1') : input,
      ...options,
    });
  }

  /** Some commands say "no" with the exit code 1, which for them is the `worstCode`. */
  async bytes(args: string[], options?: Options, worstCode = 0): Promise<Buffer> {
    const finished = await this.attempt(args, options);
    if (finished.code > worstCode) throw failureOf(finished);
    return finished.stdout;
  }

  async text(args: string[], input?: string | Buffer): Promise<string> {
    return (await this.bytes(args, {input})).toString('latin1').replace(/\n$/, '');
  }

  /** For a command with `-z`. */
  async records(args: string[], input?: string, worstCode = 0): Promise<string[]> {
    return recordsIn(await this.bytes(args, {input}, worstCode));
  }

  /** For a command that takes paths with `-z --stdin`. It is not run for none. */
  async withPaths(args: string[], paths: string[]): Promise<void> {
    if (paths.length > 0) await this.text([...args, '-z', '--stdin'], paths.map(path => `${path}\0`).join(''));
  }

  /** `args` name a command of the `diff` family, and what it compares. */
  async differences([command = '', ...args]: string[]): Promise<Difference[]> {
    const output = await this.text([command, '--raw', '-r', '-z', '--no-abbrev', '--no-renames', ...args, '--']);
    return [...output.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g)].map(
      ([, from = '', to = '', fromOid = '', toOid = '', path = '']) => ({
        path,
        before: {path, mode: from, oid: fromOid},
        after: {path, mode: to, oid: toOid},
      }),
    );
  }

  /** A mode of 0 removes the path. */
  async setEntries(entries: IndexEntry[], ...flags: string[]): Promise<void> {
    const rows = entries.map(({mode, oid, path}) => `${mode} ${oid}\t${path}\0`);
    await this.text([...flags, 'update-index', '-z', '--index-info'], rows.join(''));
  }
}

export function failureOf({code, stderr}: Finished): Error {
  return new Error(`git said: ${stderr.replace(/\s+/g, ' ').trim().slice(0, 400) || `exit code ${code}`}`);
}

export function recordsIn(output: Buffer): string[] {
  return output.toString('latin1').split('\0').slice(0, -1);
}

/** A path for a person, or for an argument. */
export function shown(path: string): string {
  return Buffer.from(path, 'latin1').toString();
}

export function exists({mode}: IndexEntry): boolean {
  return Number(mode) !== 0;
}
