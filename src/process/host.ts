import type {Identity} from '../settlement/facts.js';
import {within} from '../time/clock.js';
import type {Place, Platform} from './platform.js';
import type {System} from './system.js';

/** A process that hosts calls. */
export type Host = Place & Identity;

/** `rebooted`: all its processes are gone, and its pids are strangers'. `unknown`: it cannot be judged from here. */
export type Fate = 'alive' | 'dead' | 'rebooted' | 'unknown';

/** A start time of -1 stands for one that could not be read. */
export async function hostOf(pid: number, {platform, clock}: System, withinMs: number): Promise<Host> {
  const reading = await within(clock, withinMs, platform.table.read([pid])).catch(() => undefined);
  return {...platform.place(), pid, startedAt: reading?.rows[0]?.startedAt ?? -1};
}

/** Whether the pids of that place can be looked up from here. */
export function reachOf(place: Place, platform: Platform): 'here' | 'rebooted' | 'unknown' {
  const {machine, boot, pidNamespace} = platform.place();
  if (place.boot !== boot) return place.machine === machine && place.boot && boot ? 'rebooted' : 'unknown';
  return place.pidNamespace === pidNamespace && (boot !== '' || place.machine === machine) ? 'here' : 'unknown';
}

export async function fateOf(host: Host, platform: Platform): Promise<Fate> {
  const reach = reachOf(host, platform);
  if (reach !== 'here') return reach;
  const reading = await platform.table.read([host.pid, process.pid]).catch(() => undefined);
  // A table that does not show this process proves nothing about another.
  if (!reading?.rows.some(row => row.pid === process.pid) || reading.unreadable.has(host.pid)) return 'unknown';
  const row = reading.rows.find(({pid}) => pid === host.pid);
  return row?.alive && (row.startedAt === host.startedAt || host.startedAt === -1) ? 'alive' : 'dead';
}

/** Kills a host, if its pid is still its own. */
export async function kill({pid, startedAt}: Host, {table}: Platform): Promise<void> {
  const row = (await table.read([pid]).catch(() => undefined))?.rows[0];
  try {
    if (row?.startedAt === startedAt) table.signal(pid, 'SIGKILL');
  } catch {
    // It has just gone.
  }
}
