import type {Socket} from 'node:net';
import {ownProgram} from '../../own-files.js';
import {messageOf} from '../../settlement/errors.js';
import {type Clock, onceASecond} from '../../time/clock.js';
import {gatherWrites} from '../../time/gather.js';
import type {Guarded, Guardian} from '../platform.js';
import type {Marker} from './marker.js';
import {FROM_INPUT, RUNTIME, startOutside} from './outside.js';

const PREFIX = 'SUBAGENT_BRIDGE_WARD_';
/** Calls that follow each other share one guardian. */
const LINGER_MS = 30_000;

// Each line from the host is "<how many are left> <variable> <JSON>", and the shell keeps what is guarded as exported
// variables. It starts the reaper only if the pipe closes while one is left. It holds that program open, since the package
// may be gone by then.
const SCRIPT = `reaper=$1; shift; exec 4<"$reaper"; (
  left=0
  while read -r count name json; do
    left=$count
    if [ -n "$json" ]; then export "$name=$json"; else unset "$name"; fi
  done <&3
  [ "$left" = 0 ] && exit
  [ -e "$reaper" ] && exec "$@" "$reaper" 3<&- 4<&-
  exec "$@" ${FROM_INPUT} <&4 3<&- 4<&-
) &`;

/** A shell outside the host and outside every range, which blocks on a pipe that only the host holds open. */
export class ShellGuardian implements Guardian {
  readonly #marker: Marker;
  readonly #clock: Clock;
  readonly #replacing: (replace: () => unknown) => void;
  #pipe: Socket | undefined;
  #stopLingering: (() => void) | undefined;
  readonly #guarded = new Map<string, Guarded>();

  constructor(marker: Marker, clock: Clock) {
    this.#marker = marker;
    this.#clock = clock;
    this.#replacing = onceASecond(clock);
  }

  watch(guarded: Guarded): string | undefined {
    this.#stopLingering?.();
    this.#guarded.set(guarded.token, guarded);
    if (!this.#pipe) return this.#start();
    this.#tell(guarded.token);
    // The spawn follows at once.
    this.#pipe.uncork();
    return undefined;
  }

  release(token: string): void {
    if (!this.#guarded.delete(token)) return;
    if (this.#pipe) gatherWrites(this.#pipe);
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

  #replace(): void {
    this.#replacing(() => {
      if (!this.#pipe && this.#guarded.size > 0 && this.#start() !== undefined) this.#replace();
    });
  }

  #start(): string | undefined {
    try {
      const args = ['subagent-bridge-guardian', ownProgram('reaper'), ...RUNTIME];
      const [pipe, unused] = startOutside({script: SCRIPT, args}, this.#marker);
      unused.destroy();
      pipe.resume().on('close', () => {
        if (this.#pipe !== pipe) return;
        this.#pipe = undefined;
        this.#replace();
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
