import {createHash} from 'node:crypto';
import {within} from '../base/clock.js';
import type {Identity} from '../outcome/facts.js';
import type {Place, Platform} from './platform.js';
import type {System} from './system.js';

/** A process that hosts calls. If its start could not be read, `startedAt` is -1, and it began no later than `startedBy`. */
export type Host = Place & Identity & {startedBy?: number};

/** `rebooted`: all its processes are gone, and its pids are strangers'. `unknown`: it cannot be judged from here. */
export type Fate = 'alive' | 'dead' | 'rebooted' | 'unknown';

type Reach = 'here' | 'rebooted' | 'unknown';

/** Hashed, because what names a machine is meant to stay private. */
export function machineOf(name: string): string {
  return createHash('sha256').update(name).digest('hex').slice(0, 16);
}

export async function hostOf(pid: number, {platform, clock}: System, withinMs: number): Promise<Host> {
  const reading = await within(clock, withinMs, platform.table.read([pid])).catch(() => undefined);
  const startedAt = reading?.rows[0]?.startedAt;
  const start = startedAt === undefined ? {startedAt: -1, startedBy: platform.table.now()} : {startedAt};
  return {...platform.places()[0], pid, ...start};
}

/** Whether the pids of that place can be looked up from here. */
export function reachOf(place: Place, platform: Platform): Reach {
  const reaches = platform.places().map(own => reachFrom(own, place));
  return reaches.find(reach => reach !== 'unknown') ?? 'unknown';
}

function reachFrom({machine, boot, pidNamespace}: Place, place: Place): Reach {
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
  return row?.alive && canBe(host, row) ? 'alive' : 'dead';
}

function canBe({startedAt, startedBy = Number.POSITIVE_INFINITY}: Host, holderOfPid: Identity): boolean {
  return startedAt === -1 ? holderOfPid.startedAt <= startedBy : holderOfPid.startedAt === startedAt;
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
