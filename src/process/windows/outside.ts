// Starts our own programs with no console, so that neither Ctrl-C nor a closed window ends them, and outside any job that
// allows it. A range's job does not.
import {open} from 'node:fs/promises';
import type {Socket} from 'node:net';
import {parse} from 'node:path';
import {createInterface} from 'node:readline';
import type {Clock} from '../../base/clock.js';
import {ownProgram} from '../../own-files.js';
import type {Guarded, LeftBehind} from '../guardian.js';
import {DEPTH, MARKER} from '../marks.js';
import {detachedBy, PLAIN} from '../own-programs.js';
import type {Detached, Environment, Pipes} from '../platform.js';
import {type Created, type Creation, createProcess} from './create-process.js';
import {ACCESS_DENIED, failedWith, type Win32} from './win32.js';

const NO_CONSOLE = 0x8;
const BREAK_AWAY = 0x100_0000;

type Start = Pick<Creation, 'args' | 'stdio'> & {env?: Environment; cwd?: string};

export class Outside {
  readonly #win32: Win32;
  readonly #depth: () => number;

  constructor(win32: Win32, depth: () => number) {
    this.#win32 = win32;
    this.#depth = depth;
  }

  startHelper(program: string, args: string[] = []): Pipes & {input: Socket} {
    const [input, output] = this.#start({args: [program, ...args], stdio: ['pipe', 'pipe', 'ignore']}).pipes as [
      Socket,
      Socket,
    ];
    return {input, output};
  }

  /** There is no small shell to wait in, so the reaper itself does. */
  startGuardian(): Socket {
    const {input, output} = this.startHelper(ownProgram('reaper'));
    output.resume().on('close', () => input.destroy());
    return input;
  }

  /** A worker has its launcher's folder and environment. */
  async detach(program: string, log: string): Promise<Detached> {
    const file = await open(log, 'a');
    try {
      const {pid, pipes} = this.#start({
        args: [program],
        stdio: ['pipe', file.fd, file.fd],
        env: {},
        cwd: process.cwd(),
      });
      return detachedBy(pid, pipes[0] as Socket);
    } finally {
      await file.close();
    }
  }

  /** In the drive's root by default, since nobody can delete a folder that a process works in. */
  #start({args, stdio, env = PLAIN, cwd = parse(process.execPath).root}: Start): Omit<Created, 'handle'> {
    const unmarked = {...process.env, ...env, [MARKER]: undefined, [DEPTH]: String(this.#depth())};
    const create = (flags: number): Created =>
      createProcess(this.#win32, {file: process.execPath, args, env: unmarked, cwd, stdio, flags});
    let created: Created;
    try {
      created = create(NO_CONSOLE | BREAK_AWAY);
    } catch (error) {
      if (!failedWith(error, ACCESS_DENIED)) throw error;
      created = create(NO_CONSOLE);
    }
    this.#win32.call.CloseHandle(created.handle);
    for (const pipe of created.pipes) pipe.unref();
    return created;
  }
}

/** Reads what the host tells its guardian, until the host is gone. */
export async function leftToGuardian(clock: Clock): Promise<LeftBehind> {
  const guarded = new Map<string, Guarded>();
  for await (const line of createInterface({input: process.stdin})) {
    const [, name = '', json] = /^\d+ (\S+) (.*)$/s.exec(line) ?? [];
    try {
      if (json === '') guarded.delete(name);
      else guarded.set(name, JSON.parse(json ?? ''));
    } catch {
      // The host died in the middle of that line.
    }
  }
  return {guarded: [...guarded.values()], since: clock.now()};
}
