import {closeSync, openSync, readdirSync, read as readLater, readSync} from 'node:fs';
import {uptime} from 'node:os';
import {setImmediate as nextTurn} from 'node:timers/promises';
import {promisify} from 'node:util';
import {errnoOf, messageOf} from '../settlement/errors.js';
import {systemClock, within} from './clock.js';
import {BY_MARKER, BY_TAG, parseLockLimits, parseMarker} from './marks.js';
import {type Interest, type ProcessTable, type Reading, type Row, sendSignal} from './table.js';

const MS_PER_TICK = 10;
const ROWS_PER_TURN = 256;
const MEMORY_READ_MS = 250;
const CHUNK_BYTES = 32 * 1024;
/** The kernel's PF_EXITING. */
const EXITING = 4;
const GONE = new Set(['ENOENT', 'ESRCH']);
/** These say that this host cannot read now, not that one process is private. */
const EXHAUSTED = new Set(['EMFILE', 'ENFILE', 'ENOMEM']);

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
  return {pid, parent, group, session, startedAt: ticks * MS_PER_TICK, alive, name, marks: []};
}

export function procfsTable(root = '/proc'): ProcessTable {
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

  /** For files that are read from the process's memory, which blocks while the process is stuck in the kernel. */
  async function readMemory(pid: number, name: string): Promise<string> {
    const text = readOffThread(`${root}/${pid}/${name}`).catch(emptyUnlessExhausted);
    return (await within(systemClock, MEMORY_READ_MS, text)) ?? '';
  }

  function tagOf(pid: number): string[] {
    try {
      return [parseLockLimits(readNow(pid, 'limits')).soft ?? ''];
    } catch (error) {
      return [emptyUnlessExhausted(error)];
    }
  }

  async function read(pids: number[], interest?: Interest): Promise<Reading> {
    const reading: Reading = {rows: [], unreadable: new Map()};
    const untagged: Row[] = [];
    for (const [index, pid] of pids.entries()) {
      if (index % ROWS_PER_TURN === ROWS_PER_TURN - 1) await nextTurn();
      try {
        const stat = readNow(pid, 'stat');
        const row = parseStat(stat);
        if (!row) throw new Error(`${root}/${pid}/stat is malformed`);
        reading.rows.push(row);
        if (!interest || !row.alive || row.startedAt < interest.since) continue;
        row.marks = tagOf(pid);
        if (!row.marks.some(tag => interest.tokens.has(tag))) untagged.push(row);
      } catch (error) {
        emptyUnlessExhausted(error);
        if (!GONE.has(errnoOf(error) ?? '')) reading.unreadable.set(pid, messageOf(error));
      }
    }
    return untagged.length > 0 ? {...reading, marking: addMarkers(untagged)} : reading;
  }

  async function addMarkers(rows: Row[]): Promise<boolean> {
    let haveLasted = true;
    const add = async (row: Row): Promise<void> => {
      const environment = await readMemory(row.pid, 'environ');
      row.marks.push(...parseMarker(environment));
      if (environment === '' && !isRunning(row)) haveLasted = false;
    };
    // In batches, to hold few descriptors at a time.
    while (rows.length > 0) await Promise.all(rows.splice(0, 32).map(add));
    return haveLasted;
  }

  /** A process that is exiting has given up its memory before its state says so. */
  function isRunning({pid, startedAt}: Row): boolean {
    try {
      const stat = readNow(pid, 'stat');
      const flags = Number(stat.slice(stat.lastIndexOf(') ') + 2).split(' ')[6]);
      return parseStat(stat)?.startedAt === startedAt && (flags & EXITING) === 0;
    } catch {
      return false;
    }
  }

  return {
    sees: [BY_MARKER, BY_TAG],
    now: () => Math.round(uptime() * 1000),
    list: async () => readdirSync(root).map(Number).filter(Number.isInteger),
    read,
    commandOf: async row => (await readMemory(row.pid, 'cmdline')).replaceAll('\0', ' ').trim() || row.name,
    signal: sendSignal,
  };
}

/** As a rule it takes one turn of the event loop. `readFile` takes five, and a busy host's turns are long. */
async function readOffThread(path: string): Promise<string> {
  const file = openSync(path, 'r');
  try {
    const chunks: Buffer[] = [];
    for (;;) {
      const {buffer, bytesRead} = await promisify(readLater)(
        file,
        Buffer.allocUnsafe(CHUNK_BYTES),
        0,
        CHUNK_BYTES,
        null,
      );
      chunks.push(buffer.subarray(0, bytesRead));
      if (bytesRead < CHUNK_BYTES) return Buffer.concat(chunks).toString();
    }
  } finally {
    closeSync(file);
  }
}

function emptyUnlessExhausted(error: unknown): string {
  if (EXHAUSTED.has(errnoOf(error) ?? '')) throw error;
  return '';
}
