import {execa} from 'execa';
import {BY_MARKER, parseMarker} from './marks.js';
import {type Interest, type ProcessTable, type Reading, type Row, sendSignal} from './table.js';

const PS_LIMIT_MS = 3000;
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

/** The table of systems without procfs. Its start times are whole seconds, and it cannot see the tag. */
export function psTable(program = 'ps'): ProcessTable {
  async function run(flags: string): Promise<Row[]> {
    const env = {PATH: '/bin:/usr/bin', LC_ALL: 'C', TZ: 'UTC'};
    const options = {env, extendEnv: false, stdin: 'ignore', timeout: PS_LIMIT_MS, killSignal: 'SIGKILL'} as const;
    const ps = execa(program, [flags, ...COLUMNS], {...options, reject: false});
    const {stdout, failed, shortMessage} = await ps;
    // Only the short message: the full one quotes the output, which may hold environments.
    if (failed) throw new Error(shortMessage);
    return stdout
      .split('\n')
      .flatMap(line => parsePsRow(line) ?? [])
      .filter(row => row.pid !== ps.pid);
  }

  let listing: Row[] = [];

  async function list(): Promise<number[]> {
    // `ps` silently drops a process that exits while it runs, and misses the child that it left.
    const rows = [...(await run('axww')), ...(await run('axww'))];
    listing = [...new Map(rows.map(row => [row.pid, row])).values()];
    return listing.map(row => row.pid);
  }

  async function read(pids: number[], interest?: Interest): Promise<Reading> {
    const wanted = new Set(pids);
    // A scan reads what it has just listed. An identity is always read afresh.
    const rows = (interest ? listing : await run('axww')).filter(row => wanted.has(row.pid));
    if (interest && rows.some(row => row.startedAt >= interest.since)) {
      const withEnvironment = new Map((await run('axeww')).map(row => [row.pid, row.name]));
      // The environment follows the command. A token among the arguments is not a mark.
      for (const row of rows) row.marks = parseMarker((withEnvironment.get(row.pid) ?? '').replace(row.name, ''));
    }
    return {rows, unreadable: new Map()};
  }

  return {
    sees: [BY_MARKER],
    list,
    read,
    commandOf: async row => row.name,
    signal: sendSignal,
  };
}
