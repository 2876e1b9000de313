import type {Socket} from 'node:net';
import {ownProgram} from '../../own-files.js';
import {GUARDED_PREFIX, type Guarded, type LeftBehind} from '../guardian.js';
import type {Marker} from './marker.js';
import {FROM_INPUT, RUNTIME, startOutside} from './outside.js';

/** What its command line shows. */
const GUARDIAN = 'subagent-bridge-guardian';

// The shell keeps what is guarded as exported variables. It starts the reaper only if the pipe closes while one is left.
// It holds that program open, since the package may be gone by then.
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

/** For a system that hides a shell's environment. */
export function isGuardian(command: string): boolean {
  return command.startsWith(`/bin/sh -c ${SCRIPT.slice(0, SCRIPT.indexOf('\n'))}`);
}

/** A shell outside the host and outside every range. */
export function startGuardian(marker: Marker): Socket {
  const args = [GUARDIAN, ownProgram('reaper'), ...RUNTIME];
  const [pipe, unused] = startOutside({script: SCRIPT, args}, marker);
  unused.destroy();
  return pipe.resume();
}

/** The shell started this process when the host died. */
export async function leftToGuardian(): Promise<LeftBehind> {
  const entries = Object.entries(process.env).filter(([name]) => name.startsWith(GUARDED_PREFIX));
  return {guarded: entries.map(([, guarded]) => JSON.parse(guarded as string) as Guarded), since: 0};
}
