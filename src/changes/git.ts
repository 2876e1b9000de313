import {setMaxListeners} from 'node:events';
import {devNull} from 'node:os';
import type {Environment, Finished, Platform} from '../process/platform.js';
import {findGit, outsideAnyRepository} from './presence.js';

/** A repository's config may be an agent's work. Without a protocol, a partial clone fetches nothing either. */
const NO_PROGRAMS = {
  flags: ['-c', 'core.fsmonitor=', '-c', `core.hooksPath=${devNull}`],
  env: {GIT_ALLOW_PROTOCOL: 'none', LC_ALL: 'C'},
};
/** Without it, Git for Windows passes over a file whose path has more than 260 characters. */
const LONG_PATHS = ['-c', 'core.longpaths=true'];
const MAX_OUTPUT_BYTES = 500 * 1024 * 1024;

type Options = {input?: string | Buffer; maxBytes?: number};

/**
 * The user's `git`, in one place. Its text is read and written as latin1, one character a byte, since a file's name need not
 * be UTF-8. Every `path` in this folder has that form, and starts at the repository's root.
 */
export class Git {
  readonly signal: AbortSignal;
  readonly #run: Platform['run'];
  readonly #file: string | undefined;
  readonly #cwd: string;
  readonly #env: Environment;

  static onPath(run: Platform['run'], signal: AbortSignal): Git {
    const env = {...outsideAnyRepository(process.env), ...NO_PROGRAMS.env};
    // Each command listens to it.
    setMaxListeners(0, signal);
    return new Git(run, signal, findGit(), '/', env);
  }

  private constructor(
    run: Platform['run'],
    signal: AbortSignal,
    file: string | undefined,
    cwd: string,
    env: Environment,
  ) {
    this.#run = run;
    this.signal = signal;
    this.#file = file;
    this.#cwd = cwd;
    this.#env = env;
  }

  in(cwd: string, env: Environment = {}): Git {
    return new Git(this.#run, this.signal, this.#file, cwd, {...this.#env, ...env});
  }

  with(env: Environment): Git {
    return this.in(this.#cwd, env);
  }

  /** With no config of the user or the system. */
  get plain(): Git {
    const env = {
      // Git for Windows knows this name, and not that of its own system.
      GIT_CONFIG_GLOBAL: '/dev/null',
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_CONFIG_COUNT: '0',
      GIT_CONFIG_PARAMETERS: '',
    };
    return this.with(env);
  }

  async attempt(args: string[], {input, maxBytes = MAX_OUTPUT_BYTES}: Options = {}): Promise<Finished> {
    if (this.#file === undefined) throw new Error('git was not found on PATH');
    return this.#run({
      file: this.#file,
      args: [...NO_PROGRAMS.flags, ...LONG_PATHS, ...args],
      env: this.#env,
      cwd: this.#cwd,
      input: typeof input === 'string' ? Buffer.from(input, 'latin1') : input,
      signal: this.signal,
      maxBytes,
    });
  }

  async bytes(args: string[], options?: Options): Promise<Buffer> {
    const finished = await this.attempt(args, options);
    if (finished.code !== 0) throw failureOf(finished);
    return finished.stdout;
  }

  async text(args: string[], input?: string | Buffer): Promise<string> {
    return (await this.bytes(args, {input})).toString('latin1').replace(/\n$/, '');
  }

  /** For a command with `-z`. */
  async records(args: string[]): Promise<string[]> {
    return recordsIn(await this.bytes(args));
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

/** The input of `update-index -z --index-info`. A mode of 0 removes the path. */
export function indexInfo(entries: {mode: string; oid: string; path: string}[]): string {
  return entries.map(({mode, oid, path}) => `${mode} ${oid}\t${path}\0`).join('');
}
