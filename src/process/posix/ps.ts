import {execFile, spawn} from 'node:child_process';
import {once} from 'node:events';
import {setImmediate as nextTurn} from 'node:timers/promises';
import {errnoOf, messageOf} from '../../base/errors.js';
import {BY_MARKER, DEPTH, MARKER, OUTSIDE, parseMarker} from '../marks.js';
import type {Interest, ProcessTable, Reading, Row} from '../table.js';
import {isGuardian} from './guardian.js';

const PS_LIMIT_MS = 3000;
const OPTIONS = {
  env: {PATH: '/bin:/usr/bin', LC_ALL: 'C', TZ: 'UTC'},
  timeout: PS_LIMIT_MS,
  killSignal: 'SIGKILL',
  maxBuffer: Number.POSITIVE_INFINITY,
} as const;
const COLUMNS = ['pid', 'ppid', 'pgid', 'stat', 'lstart', 'command'].flatMap(column => ['-o', `${column}=`]);
const ROW = /^ *(\d+) +(\d+) +(\d+) +(\S+) +\w{3} (\w{3} +\d+ \d\d:\d\d:\d\d \d{4})(?: +(.*))?$/s;

/** One row of `ps`. It shows no session id on every system, so the group stands in for that. */
export function parsePsRow(line: string): Row | undefined {
  const [, pid, parent, group, state = '', start, name = ''] = ROW.exec(line) ?? [];
  const startedAt = Date.parse(`${start} UTC`);
  if (pid === undefined || Number.isNaN(startedAt)) return undefined;
  const ids = {pid: Number(pid), parent: Number(parent), group: Number(group), session: Number(group)};
  return {...ids, startedAt, alive: !/^[ZX]/.test(state), name, marks: []};
}

/** Splits a row whose environment follows its command. A token among the arguments is not a mark. */
function withMarks(row: Row, command: string | undefined): Row {
  const line = row.name;
  if (isGuardian(line)) return {...row, name: command ?? 'sh', marks: [OUTSIDE]};
  if (command && line.startsWith(command))
    return {...row, name: command, marks: parseMarker(line.slice(command.length)), hidesMarks: line === command};
  // Too young for its command to be known. A real marker comes last, and never without the depth.
  const marker = line.includes(` ${DEPTH}=`) ? line.slice(line.lastIndexOf(` ${MARKER}=`)) : '';
  return {...row, name: line.split(/[ =]/, 1)[0] ?? '', marks: parseMarker(marker), hidesMarks: !line.includes('=')};
}

/** The table of systems without procfs. Its start times are whole seconds, and it cannot see the tag. */
export function psTable(program = 'ps'): ProcessTable {
  function run(flags: string): Promise<Row[]> {
    return new Promise<Row[]>((resolve, reject) => {
      const ps = execFile(program, [flags, ...COLUMNS], OPTIONS, (error, stdout) => {
        if (error) return reject(error.killed ? new Error(`ps did not answer within ${PS_LIMIT_MS} ms`) : error);
        const rows = stdout.split('\n').flatMap(line => parsePsRow(line) ?? []);
        resolve(rows.filter(row => row.pid !== ps.pid));
      });
    }).catch(error => {
      throw new Error(forbidden(errnoOf(error)) ?? messageOf(error).trim());
    });
  }

  let running: Promise<unknown> = Promise.resolve();
  let nextRun: Promise<Row[]> | undefined;

  /** A run that begins after this request, and serves all who ask until then. */
  function identities(): Promise<Row[]> {
    nextRun ??= running.then(nextTurn).then(() => {
      nextRun = undefined;
      const rows = run('axww');
      running = rows.catch(() => {});
      return rows;
    });
    return nextRun;
  }

  let isAllowed = false;

  /** The refusal comes with the start, so this does not wait for a table. */
  async function obstacle(): Promise<string | undefined> {
    if (isAllowed) return undefined;
    try {
      const ps = spawn(program, ['-o', 'pid=', '-p', String(process.pid)], {...OPTIONS, stdio: 'ignore'});
      isAllowed = ps.pid !== undefined;
      ps.unref();
      await once(ps, 'spawn');
      return undefined;
    } catch (error) {
      return forbidden(errnoOf(error));
    }
  }

  let latest: Row[] = [];
  /** Also those of the run before. */
  let listed = new Map<number, Row>();

  /** The process groups in which a marked process has been seen, for as long as they exist. */
  const markedGroups = new Set<number>();

  /** Marks are read with the listing, since a short-lived member would be gone by the next `ps`. */
  async function list(triesLeft = 3): Promise<number[]> {
    const earlier = new Map((await run('axww')).map(row => [row.pid, row]));
    latest = (await run('axeww')).map(row => withMarks(row, earlier.get(row.pid)?.name));
    listed = new Map([...earlier.values(), ...latest].map(row => [row.pid, row]));
    // One that exits while `ps` runs may leave no row at all, and its child none either. The kernel still knows their group.
    const whole = latest.filter(row => !row.alive || row.marks.length > 0 || earlier.has(row.pid));
    for (const group of markedGroups) if (!hasProcesses(group)) markedGroups.delete(group);
    const missed = [...markedGroups].find(group => !whole.some(row => row.group === group));
    if (missed === undefined) return [...listed.keys()];
    if (triesLeft === 1) throw new Error(`ps keeps missing a process of the group ${missed}`);
    return list(triesLeft - 1);
  }

  async function read(pids: number[], interest?: Interest): Promise<Reading> {
    const wanted = new Set(pids);
    // A scan reads what it has just listed. An identity is always read afresh.
    const rows = (interest ? latest : await identities()).filter(row => wanted.has(row.pid));
    if (!interest) return {rows, unreadable: new Map()};
    for (const {group, marks} of rows) if (marks.some(mark => interest.tokens.has(mark))) markedGroups.add(group);
    // `ps` drops a process that exits while it runs, and misses the child that it left. So one that
    // has gone is accounted for only by a live process of its group.
    const liveGroups = new Set(latest.filter(row => row.alive).map(row => row.group));
    const cameWithListing = pids.every(pid => liveGroups.has(listed.get(pid)?.group ?? -1));
    return {rows, unreadable: new Map(), cameWithListing};
  }

  return {
    proves:
      "An empty range can miss a system program, such as sh or sleep, that is orphaned in a group of its own too quickly to be seen. If it works in the call's folder, a warning names it.",
    sees: [BY_MARKER],
    hidesMarks: true,
    obstacle,
    now: () => Math.floor(Date.now() / 1000) * 1000,
    // Linux's ps adds to a boot time that it has rounded down.
    startErrorMs: process.platform === 'linux' ? 1000 : 0,
    list,
    read,
    commandOf: async row => row.name,
    signal: (pid, signal) => void process.kill(pid, signal),
  };
}

function forbidden(code: string | undefined): string | undefined {
  if (code !== 'EPERM' && code !== 'EACCES') return undefined;
  return `this process may not run ps (${code}), so it could not find and end what a call starts. On macOS, ps is setuid, and a sandbox such as a coding agent's forbids it. Run subagent-bridge outside the sandbox, for example as that agent's MCP server.`;
}

function hasProcesses(group: number): boolean {
  try {
    return process.kill(-group, 0);
  } catch (error) {
    return errnoOf(error) === 'EPERM';
  }
}
