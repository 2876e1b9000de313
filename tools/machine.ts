// The one view of the machine that tests and tools judge the bridge by. It shares no code with the bridge, and knows
// processes by their working folder, which the bridge never reads. Linux only.
import {readdirSync, readFileSync, readlinkSync} from 'node:fs';
import {join} from 'node:path';

export type Found = {pid: number; command: string};

function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

export const textOf = (...path: string[]): string => unlessGone(() => readFileSync(join(...path), 'utf8')) ?? '';
export const commandOf = (pid: number): string => textOf(`/proc/${pid}/cmdline`).replaceAll('\0', ' ').trim();
/** A zombie has none. */
export const folderOf = (pid: number): string | undefined => unlessGone(() => readlinkSync(`/proc/${pid}/cwd`));

/** `ticks` is its start time. One that has gone has neither that nor a `state`. */
export function statOf(pid: number): {state?: string; parent: number; ticks?: string} {
  const stat = textOf(`/proc/${pid}/stat`);
  const fields = stat.slice(stat.lastIndexOf(') ') + 2).split(' ');
  return {state: fields[0] || undefined, parent: Number(fields[1]), ticks: fields[19]};
}

/** A zombie is dead. */
export const isAlive = (pid: number): boolean => /^[^ZX]/.test(statOf(pid).state ?? '');

export function processesThat(matches: (pid: number) => boolean): Found[] {
  const pids = readdirSync('/proc').map(Number).filter(Number.isInteger);
  return pids.filter(matches).map(pid => ({pid, command: commandOf(pid)}));
}

/** The live processes that work in this folder or below it. */
export function processesIn(folder: string): Found[] {
  return processesThat(pid => `${folderOf(pid)}/`.startsWith(`${folder}/`));
}

/** The live processes that were started with this `NAME=value`. */
export function processesWith(entry: string): Found[] {
  return processesThat(pid => textOf(`/proc/${pid}/environ`).split('\0').includes(entry));
}

/** Gives a function that signals this very process, and says whether it was still there. */
export function handleOn(pid: number): (signal: NodeJS.Signals) => boolean {
  const {ticks} = statOf(pid);
  return signal => Boolean(ticks && statOf(pid).ticks === ticks && unlessGone(() => process.kill(pid, signal)));
}
