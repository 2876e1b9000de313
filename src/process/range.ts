import {errnoOf, messageOf} from '../settlement/errors.js';
import type {Identity, RangeIdentity} from '../settlement/facts.js';
import type {Scan, Scanner} from './scanner.js';
import type {Row} from './table.js';

const MAX_COMMAND_LENGTH = 500;

export type Member = Row & {command: string};

/** The live members. With a `doubt`, there may be more. */
export type ScanResult = {members: Member[]; doubt?: string};

/** A program and all its descendants, wherever they moved. */
export class Range {
  readonly token: string;
  #root: Identity | undefined;
  /** The root's pid, if this process has been its parent, so that the pid cannot have gone round unseen. */
  #ownPid: number | undefined;
  /** The process groups in which the last scan saw nothing but members. */
  #wholeGroups = new Set<number>();
  readonly #scanner: Scanner;
  /** A member stays one after it has lost its parent, its group and its marks. */
  #known = new Map<number, Member | Identity>();

  constructor({token, root, members = []}: RangeIdentity, scanner: Scanner) {
    this.token = token;
    this.#scanner = scanner;
    this.#root = root;
    for (const member of root ? [root, ...members] : members) this.#known.set(member.pid, member);
  }

  get evidence(): string[] {
    return ['ancestry', 'process-group', ...this.#scanner.table.sees];
  }

  /** The members that no scan has shown to be gone. */
  get known(): Identity[] {
    return [...this.#known.values()].map(({pid, startedAt}) => ({pid, startedAt}));
  }

  /** Takes a child that was just spawned as the root. */
  async adopt(pid: number): Promise<Identity | undefined> {
    // Its group counts even if it has ended before a slow table shows it.
    this.#ownPid = pid;
    const row = (await this.#scanner.table.read([pid]).catch(() => undefined))?.rows[0];
    if (row?.parent !== process.pid) return undefined;
    this.#root = {pid, startedAt: row.startedAt};
    this.#known.set(pid, this.#root);
    return this.#root;
  }

  /** Whether it was a member, and no scan has since shown that it is gone. */
  holds({pid, startedAt}: Identity): boolean {
    return this.#known.get(pid)?.startedAt === startedAt;
  }

  /** Never rejects, but takes as long as the table does. */
  async look(): Promise<ScanResult> {
    try {
      const scan = await this.#scanner.scan(this.token, this.#root?.startedAt ?? 0);
      const members = await Promise.all(this.#select(scan).map(row => this.#describe(row)));
      const hidden = [...this.#known.values()].filter(({pid}) => scan.unreadable.has(pid));
      this.#known = new Map([...hidden, ...members].map(member => [member.pid, member]));
      this.#wholeGroups = wholeGroups(scan.rows, members);
      const pid = hidden[0]?.pid;
      if (pid !== undefined) return {members, doubt: `member ${pid} is unreadable (${scan.unreadable.get(pid)})`};
      return scan.complete ? {members} : {members, doubt: 'new processes appeared faster than they could be read'};
    } catch (error) {
      return {members: [], doubt: messageOf(error)};
    }
  }

  /** Signals those members whose identity still holds. Gives, by pid, `sent` or why not; one that has gone is absent. */
  async signal(members: Member[], signal: NodeJS.Signals): Promise<Map<number, string>> {
    const {table} = this.#scanner;
    const results = new Map<number, string>();
    const pids = new Set(members.flatMap(({pid, group}) => (this.#wholeGroups.has(group) ? [pid, group] : pid)));
    const reading = await table.read([...pids]).catch(() => undefined);
    if (!reading) return results;
    const rows = new Map(reading.rows.map(row => [row.pid, row]));
    const isDoubtful = (pid: number): boolean => {
      const row = rows.get(pid);
      return row ? row.alive && !this.holds(row) : reading.unreadable.has(pid);
    };
    const chased = new Set<number>();
    for (const {pid, startedAt, group} of members) {
      const row = rows.get(pid);
      if (row?.alive ? row.startedAt !== startedAt : isDoubtful(pid)) continue;
      // One that forks and exits can outrun every scan, but a signal to its group also meets its successor.
      if (!row?.alive) {
        if (!this.#wholeGroups.has(group) || isDoubtful(group) || chased.has(group) || signal !== 'SIGKILL') continue;
        chased.add(group);
      }
      try {
        table.signal(row?.alive ? pid : -group, signal);
        results.set(pid, 'sent');
      } catch (error) {
        if (errnoOf(error) !== 'ESRCH') results.set(pid, `${signal} was refused (${errnoOf(error)})`);
      }
    }
    return results;
  }

  #select({rows}: Scan): Row[] {
    const root = this.#root;
    const candidates = rows.filter(row => row.startedAt >= (root?.startedAt ?? 0) && row.pid !== process.pid);
    const leader = root?.pid ?? this.#ownPid;
    const shown = (row: Row): boolean => row.marks.includes(this.token) || this.holds(row);
    const grouped = (row: Row): boolean => row.group === leader || row.session === leader;
    // A group is named by a pid, which may have been given to a stranger since the root ended.
    const reused = rows.some(row => row.pid === leader && (root ? row.startedAt !== root.startedAt : !shown(row)));
    const groupIsOurs = !reused && (this.#ownPid !== undefined || candidates.some(row => shown(row) && grouped(row)));

    const members = new Set(candidates.filter(row => shown(row) || (groupIsOurs && grouped(row))));
    for (const member of members) {
      for (const row of candidates)
        if (row.parent === member.pid && row.startedAt >= member.startedAt) members.add(row);
    }
    return [...members].filter(row => row.alive);
  }

  async #describe(row: Row): Promise<Member> {
    const known = this.#known.get(row.pid);
    const isSame = known && 'command' in known && known.startedAt === row.startedAt && known.name === row.name;
    const command = isSame ? known.command : await this.#scanner.table.commandOf(row);
    return {...row, command: command.slice(0, MAX_COMMAND_LENGTH)};
  }
}

function wholeGroups(rows: Row[], members: Row[]): Set<number> {
  const pids = new Set(members.map(({pid}) => pid));
  // To kill(2), groups 0 and 1 mean the caller's own and everyone.
  const groups = new Set(members.map(({group}) => group).filter(group => group > 1));
  for (const row of rows) if (row.alive && !pids.has(row.pid)) groups.delete(row.group);
  return groups;
}
