import {closeSync, openSync, readdirSync, readFileSync, readSync} from 'node:fs';
import {readFile} from 'node:fs/promises';
import {uptime} from 'node:os';
import {setImmediate as nextTurn} from 'node:timers/promises';
import {systemClock, within} from '../../base/clock.js';
import {errnoOf, messageOf} from '../../base/errors.js';
import {BY_MARKER, BY_TAG, parseMarker} from '../marks.js';
import type {Interest, ProcessTable, Reading, Row} from '../table.js';
import {RecentRows} from './recent-rows.js';

const MS_PER_TICK = 10;
const ROWS_PER_TURN = 256;
const MEMORY_READ_MS = 250;
const GONE = new Set(['ENOENT', 'ESRCH']);
/** These say that this host cannot read now, not that one process is private. */
const EXHAUSTED = new Set(['EMFILE', 'ENFILE', 'ENOMEM']);
/** CAP_SYS_PTRACE. */
const MAY_TRACE = 1n << 19n;
const HIDDEN =
  "/proc is mounted with hidepid, so members of the range may be hidden and outlive the call, as ssh-agent does. Add this user to the mount's gid= group, or mount /proc without hidepid.";

/** One line of `/proc/<pid>/stat`. The name may hold any character, so the fields are counted from its last `)`. */
export function parseStat(stat: string): Row | undefined {
  const open = stat.indexOf(' (');
  const close = stat.lastIndexOf(') ');
  if (open < 1 || close < open) return undefined;
  const fields = stat.slice(close + 2).split(' ');
  const numbers = [stat.slice(0, open), fields[1], fields[2], fields[3], fields[17], fields[19]];
  if (!numbers.every(text => /^-?\d{1,15}$/.test(text ?? ''))) return undefined;
  const [pid = 0, parent = 0, group = 0, session = 0, threads = 0, ticks = 0] = numbers.map(Number);
  // A process whose first thread has ended shows as a zombie while its other threads run.
  const alive = !['Z', 'X', 'x'].includes(fields[0] ?? '') || threads > 1;
  const name = stat.slice(open + 2, close);
  const row = {pid, parent, group, session, startedAt: ticks * MS_PER_TICK, alive, name, marks: []};
  return fields[0] === 'D' ? {...row, isStuck: true} : row;
}

export function parseLockLimits(limits: string): {soft?: string; hard?: string} {
  const [, soft, hard] = /^Max file locks +(\S+) +(\S+)/m.exec(limits) ?? [];
  return {soft, hard};
}

/** What the system shows at this path. It is empty if that is missing, or another user's. */
export function shown(path: string, read: (path: string, encoding: 'utf8') => string = readFileSync): string {
  try {
    return read(path, 'utf8');
  } catch {
    return '';
  }
}

/** With `hidepid`, even a user's own process is hidden once it forbids tracing, as ssh-agent and setuid programs do. */
function hidesOwnProcesses(root: string): boolean {
  const mounts = shown(`${root}/self/mounts`).split('\n');
  const options = mounts.findLast(line => line.split(' ')[1] === root)?.split(' ')[3] ?? '';
  if (!/\bhidepid=(?!0|off)/.test(options)) return false;
  const capabilities = BigInt(`0x${/^CapEff:\s*(\w+)/m.exec(shown(`${root}/self/status`))?.[1] ?? 0}`);
  const exemptGroup = /\bhidepid=(4|ptraceable)/.test(options) ? -1 : Number(/\bgid=(\d+)/.exec(options)?.[1] ?? 0);
  return (capabilities & MAY_TRACE) === 0n && !process.getgroups?.().includes(exemptGroup);
}

/** `isTagged`: this host can give its ranges a tag. */
export function procfsTable(root = '/proc', isTagged = true): ProcessTable {
  const recentRows = new RecentRows(root);
  const scratch = Buffer.allocUnsafe(4096);

  /** For files that the kernel answers from its own tables, at once. */
  function readNow(pid: number, name: string): string {
    const file = openSync(`${root}/${pid}/${name}`, 'r');
    try {
      return scratch.toString('utf8', 0, readSync(file, scratch));
    } finally {
      closeSync(file);
    }
  }

  /**
   * For files that are read from the process's memory, which can block while it is stuck in the kernel. Only then is the
   * thread pool used, since the host may have filled that. Gives `undefined` if the read hangs.
   */
  function readMemory({pid, isStuck}: Row, name: string): string | Promise<string | undefined> {
    const path = `${root}/${pid}/${name}`;
    if (isStuck) return within(systemClock, MEMORY_READ_MS, readFile(path, 'utf8').catch(emptyUnlessExhausted));
    try {
      return readFileSync(path, 'utf8');
    } catch (error) {
      return emptyUnlessExhausted(error);
    }
  }

  function tagOf(pid: number): string[] {
    try {
      return [parseLockLimits(readNow(pid, 'limits')).soft ?? ''];
    } catch (error) {
      return [emptyUnlessExhausted(error)];
    }
  }

  async function read(pids: number[], interest?: Interest): Promise<Reading> {
    const rows: Row[] = [];
    const unreadable = new Map<number, string>();
    const stuck: [Row, Promise<string | undefined>][] = [];
    // Only a scan's first listing, the one that shows this process. A read for a signal is always fresh.
    const recent = interest && pids.includes(process.pid) ? recentRows.begin() : undefined;
    for (const [index, pid] of pids.entries()) {
      if (index % ROWS_PER_TURN === ROWS_PER_TURN - 1) await nextTurn();
      try {
        const recalled = recent?.recall(pid);
        const row =
          interest && recalled && recalled.startedAt < interest.since ? recalled : parseStat(readNow(pid, 'stat'));
        if (!row) throw new Error(`${root}/${pid}/stat is malformed`);
        rows.push(row);
        recent?.keep(row);
        if (!interest || !row.alive || row.startedAt < interest.since) continue;
        row.marks = tagOf(pid);
        if (row.marks.some(tag => interest.tokens.has(tag))) continue;
        const environment = readMemory(row, 'environ');
        if (typeof environment === 'string') row.marks.push(...parseMarker(environment));
        else stuck.push([row, environment.catch(() => undefined)]);
      } catch (error) {
        emptyUnlessExhausted(error);
        if (!GONE.has(errnoOf(error) ?? '')) unreadable.set(pid, messageOf(error));
      }
    }
    await Promise.all(
      stuck.map(async ([row, reading]) => {
        const environment = await reading;
        if (environment === undefined) unreadable.set(row.pid, 'reading its environment hangs');
        else row.marks.push(...parseMarker(environment));
      }),
    );
    return {rows, unreadable};
  }

  return {
    proves: isTagged
      ? 'Every process that an agent starts is found and ended, unless it hides on purpose.'
      : 'An empty range can miss a descendant that has left its session, lost its parent and emptied its environment.',
    sees: isTagged ? [BY_MARKER, BY_TAG] : [BY_MARKER],
    blindSpot: hidesOwnProcesses(root) ? HIDDEN : undefined,
    now: () => Math.round(uptime() * 1000),
    list: async () => readdirSync(root).map(Number).filter(Number.isInteger),
    read,
    commandOf: async row => (await readMemory(row, 'cmdline'))?.replaceAll('\0', ' ').trim() || row.name,
    signal: (pid, signal) => void process.kill(pid, signal),
  };
}

function emptyUnlessExhausted(error: unknown): string {
  if (EXHAUSTED.has(errnoOf(error) ?? '')) throw error;
  return '';
}
