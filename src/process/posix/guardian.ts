import {spawn} from 'node:child_process';
import {createRequire} from 'node:module';
import type {Socket} from 'node:net';
import {messageOf} from '../../settlement/errors.js';
import type {Clock} from '../../time/clock.js';
import type {Guarded, Guardian} from '../platform.js';
import type {Marker} from './marker.js';

const PREFIX = 'SUBAGENT_BRIDGE_WARD_';
/** Calls that follow each other share one guardian. */
const LINGER_MS = 30_000;

// Each line from the host is "<how many are left> <variable> <JSON>", and the shell keeps what is guarded as exported
// variables. It starts Node only if the pipe closes while one is left. The outer shell exits at once, so
// that the loop is nobody's descendant.
const SCRIPT = `(
  left=0
  while read -r count name json; do
    left=$count
    if [ -n "$json" ]; then export "$name=$json"; else unset "$name"; fi
  done <&3
  [ "$left" = 0 ] || exec "$1" "$2" 3<&-
) &`;

/** A shell outside the host and outside every range, which blocks on a pipe that only the host holds open. */
export class ShellGuardian implements Guardian {
  readonly #marker: Marker;
  readonly #clock: Clock;
  #pipe: Socket | undefined;
  #stopLingering: (() => void) | undefined;
  readonly #guarded = new Map<string, Guarded>();

  constructor(marker: Marker, clock: Clock) {
    this.#marker = marker;
    this.#clock = clock;
  }

  watch(guarded: Guarded): string | undefined {
    this.#stopLingering?.();
    this.#guarded.set(guarded.token, guarded);
    if (!this.#pipe) return this.#start();
    this.#tell(guarded.token);
    return undefined;
  }

  release(token: string): void {
    if (!this.#guarded.delete(token)) return;
    this.#tell(token);
    if (this.#guarded.size === 0)
      this.#stopLingering = this.#clock.after(LINGER_MS, () => this.dismiss(), {unref: true});
  }

  dismiss(): void {
    this.#stopLingering?.();
    const pipe = this.#pipe;
    this.#pipe = undefined;
    pipe?.end();
  }

  #tell(token: string): void {
    const guarded = this.#guarded.get(token);
    this.#pipe?.write(`${this.#guarded.size} ${PREFIX}${token} ${guarded ? JSON.stringify(guarded) : ''}\n`);
  }

  #start(): string | undefined {
    try {
      const reaper = createRequire(import.meta.url).resolve('#reaper');
      // The host's Node options could preload anything, or wait for a debugger.
      const env = {...process.env, NODE_OPTIONS: undefined};
      const shell = this.#marker.outside({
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
      for (const token of this.#guarded.keys()) this.#tell(token);
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }
}

/** In the program that the guardian starts: what the dead host left to it. */
export function leftToGuardian(): Guarded[] {
  const entries = Object.entries(process.env).filter(([name]) => name.startsWith(PREFIX));
  return entries.map(([, guarded]) => JSON.parse(guarded as string) as Guarded);
}
