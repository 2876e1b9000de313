// The harness's own view of the machine. It knows a call's processes by their working folder, which the bridge never reads.
import {readdirSync, readFileSync, readlinkSync, statSync} from 'node:fs';
import {join} from 'node:path';

function unlessGone(read) {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES'].includes(error.code)) return undefined;
    throw error;
  }
}

export const textOf = (...path) => unlessGone(() => readFileSync(join(...path), 'utf8')) ?? '';
export const writtenAt = (...path) => statSync(join(...path), {throwIfNoEntry: false})?.mtimeMs;
export const commandOf = pid => textOf(`/proc/${pid}/cmdline`).replaceAll('\0', ' ').trim();
/** A zombie has none. */
const folderOf = pid => unlessGone(() => readlinkSync(`/proc/${pid}/cwd`));

export function statOf(pid) {
  const stat = textOf(`/proc/${pid}/stat`);
  const fields = stat.slice(stat.lastIndexOf(') ') + 2).split(' ');
  return {state: fields[0], parent: Number(fields[1]), ticks: fields[19]};
}

export function processesIn(folder) {
  const isInside = path => path === folder || path?.startsWith(`${folder}/`);
  return readdirSync('/proc').filter(name => /^\d/.test(name) && isInside(folderOf(name)));
}

/** The pids that a call's processes wrote to `file`, and that still work in its folder. */
export const reported = (folder, file) =>
  textOf(folder, file)
    .split('\n')
    .map(Number)
    .filter(pid => pid > 1 && folderOf(pid) === folder);

/** Gives a function that signals this very process, and says whether it was still there. */
export function handleOn(pid, ticks = statOf(pid).ticks) {
  return signal => Boolean(ticks && statOf(pid).ticks === ticks && unlessGone(() => process.kill(pid, signal)));
}
