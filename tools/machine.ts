// The one view of the machine that tests and tools judge the bridge by. It shares no code with the bridge, and knows
// processes by their working folder, which the bridge never signals by.
import {spawnSync} from 'node:child_process';
import {existsSync, readdirSync, readFileSync, readlinkSync} from 'node:fs';
import {join} from 'node:path';

export type Found = {pid: number; command: string};

/** The second is where the imitation of macOS keeps it. A real one has none, and is asked through `ps` and `lsof`. */
export const PROCFS = ['/proc', '/mnt/proc'].find(root => existsSync(`${root}/self/stat`));

function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

function outputOf(program: string, ...args: string[]): string {
  const {error, stdout} = spawnSync(program, args, {encoding: 'utf8'});
  if (error) throw error;
  return stdout.trim();
}

const ps = (pid: number, ...columns: string[]): string =>
  outputOf('/bin/ps', ...columns.flatMap(column => ['-o', `${column}=`]), '-p', String(pid));

export const textOf = (...path: string[]): string => unlessGone(() => readFileSync(join(...path), 'utf8')) ?? '';
export const commandOf = (pid: number): string =>
  PROCFS ? textOf(`${PROCFS}/${pid}/cmdline`).replaceAll('\0', ' ').trim() : ps(pid, 'command');
/** A zombie has none. */
export const folderOf = (pid: number): string | undefined => unlessGone(() => readlinkSync(`${PROCFS}/${pid}/cwd`));

/** `ticks` is its start time. One that has gone has neither that nor a `state`. */
export function statOf(pid: number): {state?: string; parent: number; ticks?: string} {
  if (process.platform === 'win32') return {state: unlessGone(() => process.kill(pid, 0)) ? 'R' : undefined, parent: 0};
  if (!PROCFS) {
    const [, state, parent, ticks] = /^(\w)\S* +(\d+) +(.+)/.exec(ps(pid, 'stat', 'ppid', 'lstart')) ?? [];
    return {state, parent: Number(parent), ticks};
  }
  const stat = textOf(`${PROCFS}/${pid}/stat`);
  const fields = stat.slice(stat.lastIndexOf(') ') + 2).split(' ');
  return {state: fields[0] || undefined, parent: Number(fields[1]), ticks: fields[19]};
}

/** A zombie is dead. */
export const isAlive = (pid: number): boolean => /^[^ZX]/.test(statOf(pid).state ?? '');

export function processesThat(matches: (pid: number) => boolean): Found[] {
  if (!PROCFS) throw new Error('This needs procfs.');
  const pids = readdirSync(PROCFS).map(Number).filter(Number.isInteger);
  return pids.filter(matches).map(pid => ({pid, command: commandOf(pid)}));
}

/** The live processes that work in this folder or below it. */
export function processesIn(folder: string): Found[] {
  const isInside = (path?: string): boolean => `${path}/`.startsWith(`${folder}/`);
  if (PROCFS) return processesThat(pid => isInside(folderOf(pid)));
  const all = [...outputOf('/usr/sbin/lsof', '-w', '-d', 'cwd', '-Fpn').matchAll(/^p(\d+)\nfcwd\nn(.*)/gm)];
  return all.flatMap(([, pid, path]) => (isInside(path) ? {pid: Number(pid), command: commandOf(Number(pid))} : []));
}

/** The live processes that were started with this `NAME=value`. */
export function processesWith(entry: string): Found[] {
  return processesThat(pid => textOf(`${PROCFS}/${pid}/environ`).split('\0').includes(entry));
}

/** Gives a function that signals this very process, and says whether it was still there. */
export function handleOn(pid: number): (signal: NodeJS.Signals) => boolean {
  const {ticks} = statOf(pid);
  return signal => Boolean(ticks && statOf(pid).ticks === ticks && unlessGone(() => process.kill(pid, signal)));
}
