import {spawn} from 'node:child_process';
import {createRequire} from 'node:module';
import type {Socket} from 'node:net';
import {messageOf} from '../settlement/errors.js';
import {outside} from './marks.js';
import type {RangeIdentity} from './range.js';

const WARD = 'SUBAGENT_BRIDGE_WARD_';
/** Calls that follow each other share one guardian. */
const LINGER_MS = 30_000;

// Each line from the host is "<wards left> <variable> <JSON>", and the shell keeps the wards as exported
// variables. It starts Node only if the pipe closes while one is left. The outer shell exits at once, so
// that the loop is nobody's descendant.
const SCRIPT = `(
  left=0
  while read -r count name ward; do
    left=$count
    if [ -n "$ward" ]; then export "$name=$ward"; else unset "$name"; fi
  done <&3
  [ "$left" = 0 ] || exec "$1" "$2" 3<&-
) &`;

/** What the guardian sees to if the host dies: a range to end or, with `stateDir`, a call to settle. */
export type Ward = RangeIdentity & {teardownMs: number; stateDir?: string};

/** A shell outside the host and outside every range, which blocks on a pipe that only the host holds open. */
export class Guardian {
  #pipe: Socket | undefined;
  #linger: NodeJS.Timeout | undefined;
  readonly #wards = new Map<string, Ward>();

  /** Adds or updates a ward. Gives the reason if there is no guardian to take it. */
  watch(ward: Ward): string | undefined {
    clearTimeout(this.#linger);
    this.#wards.set(ward.token, ward);
    if (!this.#pipe) return this.#start();
    this.#tell(ward.token);
    return undefined;
  }

  release(token: string): void {
    if (!this.#wards.delete(token)) return;
    this.#tell(token);
    if (this.#wards.size === 0) this.#linger = setTimeout(() => this.dismiss(), LINGER_MS).unref();
  }

  dismiss(): void {
    clearTimeout(this.#linger);
    const pipe = this.#pipe;
    this.#pipe = undefined;
    pipe?.end();
  }

  #tell(token: string): void {
    const ward = this.#wards.get(token);
    this.#pipe?.write(`${this.#wards.size} ${WARD}${token} ${ward ? JSON.stringify(ward) : ''}\n`);
  }

  #start(): string | undefined {
    try {
      const reaper = createRequire(import.meta.url).resolve('#reaper');
      // The host's Node options could preload anything, or wait for a debugger.
      const env = {...process.env, NODE_OPTIONS: undefined};
      const shell = outside({
        file: '/bin/sh',
        args: ['-c', SCRIPT, 'subagent-bridge-guardian', process.execPath, reaper],
        env,
      });
      // Not execa, which would wait for this pipe; and not stdin, which Node closes when the outer shell exits.
      const stdio = ['ignore', 'ignore', 'ignore', 'pipe'] as const;
      const child = spawn(shell.file, shell.args, {env: shell.env, cwd: '/', detached: true, stdio: [...stdio]});
      child.on('error', () => {}).unref();
      if (child.pid === undefined) return `${shell.file} could not be started`;
      const pipe = child.stdio[3] as Socket;
      pipe.on('error', () => {}).unref();
      pipe.on('close', () => {
        if (this.#pipe === pipe) this.#pipe = undefined;
      });
      this.#pipe = pipe;
      for (const token of this.#wards.keys()) this.#tell(token);
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }
}

/** In the program that the guardian starts: what the dead host left to it. */
export function inheritedWards(): Ward[] {
  const entries = Object.entries(process.env).filter(([name]) => name.startsWith(WARD));
  return entries.map(([, ward]) => JSON.parse(ward as string) as Ward);
}
