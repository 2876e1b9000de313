import {createHash} from 'node:crypto';
import {readFileSync, readlinkSync} from 'node:fs';
import {hostname} from 'node:os';
import {within} from './clock.js';
import type {System} from './system.js';
import type {Identity, ProcessTable} from './table.js';

/** Where pids mean something. A part that the system does not show is empty. */
export type Place = {machine: string; boot: string; pidNamespace: string};

/** A process that hosts calls. */
export type Host = Place & Identity;

/** `rebooted`: all its processes are gone, and its pids are strangers'. `unknown`: it cannot be judged from here. */
export type Fate = 'alive' | 'dead' | 'rebooted' | 'unknown';

let ownPlace: Place | undefined;

export function here(): Place {
  ownPlace ??= {
    // Hashed, because a machine id is meant to stay private. Clones of one image differ in name alone.
    machine: createHash('sha256')
      .update(`${shown(readFileSync, '/etc/machine-id')} ${hostname()}`)
      .digest('hex')
      .slice(0, 16),
    boot: shown(readFileSync, '/proc/sys/kernel/random/boot_id'),
    pidNamespace: shown(readlinkSync, '/proc/self/ns/pid'),
  };
  return ownPlace;
}

/** A start time of -1 stands for one that could not be read. */
export async function hostOf(pid: number, {census, clock}: System, withinMs: number): Promise<Host> {
  const reading = await within(clock, withinMs, census.table.read([pid])).catch(() => undefined);
  return {...here(), pid, startedAt: reading?.rows[0]?.startedAt ?? -1};
}

/** Whether the pids of that place can be looked up from here. */
export function reachOf(place: Place): 'here' | 'rebooted' | 'unknown' {
  const {machine, boot, pidNamespace} = here();
  if (place.boot !== boot) return place.machine === machine && place.boot && boot ? 'rebooted' : 'unknown';
  return place.pidNamespace === pidNamespace && (boot !== '' || place.machine === machine) ? 'here' : 'unknown';
}

export async function fateOf(host: Host, table: ProcessTable): Promise<Fate> {
  const reach = reachOf(host);
  if (reach !== 'here') return reach;
  const reading = await table.read([host.pid, process.pid]).catch(() => undefined);
  // A table that does not show this process proves nothing about another.
  if (!reading?.rows.some(row => row.pid === process.pid) || reading.unreadable.has(host.pid)) return 'unknown';
  const row = reading.rows.find(({pid}) => pid === host.pid);
  return row?.alive && (row.startedAt === host.startedAt || host.startedAt === -1) ? 'alive' : 'dead';
}

function shown(read: (path: string, encoding: 'utf8') => string, path: string): string {
  try {
    return read(path, 'utf8').trim();
  } catch {
    return '';
  }
}
