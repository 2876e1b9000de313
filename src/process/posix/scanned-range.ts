import {join} from 'node:path';
import {errnoOf, messageOf} from '../../base/errors.js';
import type {Identity} from '../../outcome/facts.js';
import type {Reaped} from '../../outcome/outcome.js';
import {BY_TAG, OUTSIDE} from '../marks.js';
import {type KnownRange, MAX_COMMAND_LENGTH, type Member, type Range, type ScanResult} from '../range.js';
import type {Row} from '../table.js';
import {foldersOf} from './folders.js';
import {stillOurs, wholeGroups} from './groups.js';
import type {Scan, Scanner} from './scanner.js';

/** A range whose members are picked from the whole process table, by what ties each to the root. */
export class ScannedRange implements Range {
  readonly token: string;
  #root: Identity | undefined;
  /** The root's pid, if this process has been its parent, so that the pid cannot have gone round unseen. */
  #ownPid: number | undefined;
  /** The process groups in which the last scan saw nothing but members. */
  #wholeGroups = new Set<number>();
  /** Kept only where marks can be hidden, since an orphan there may have nothing else. */
  #groups: KnownRange['groups'];
  #suspects: Row[] = [];
  readonly #folder: string | undefined;
  readonly #scanner: Scanner;
  /** A member stays one after it has lost its parent, its group and its marks. */
  #known = new Map<number, Member | Identity>();

  constructor({token, root, members = [], groups, folder}: KnownRange, scanner: Scanner) {
    this.token = token;
    this.#scanner = scanner;
    this.#root = root;
    this.#groups = groups;
    this.#folder = folder;
    for (const member of root ? [root, ...members] : members) this.#known.set(member.pid, member);
  }

  get evidence(): string[] {
    return ['ancestry', 'process-group', ...this.#scanner.table.sees];
  }

  get findsOrphans(): boolean {
    return this.#scanner.table.sees.includes(BY_TAG);
  }

  get known(): KnownRange {
    const members = [...this.#known.values()].map(({pid, startedAt}) => ({pid, startedAt}));
    return {token: this.token, root: this.#root, members, groups: this.#groups, folder: this.#folder};
  }

  async adopt(pid: number): Promise<Identity | undefined> {
    this.#scanner.ownTokens.add(this.token);
    // Its group counts even if it has ended before a slow table shows it.
    this.#ownPid = pid;
    const {table} = this.#scanner;
    if (table.hidesMarks) this.#groups = {ids: [pid], at: table.now()};
    const row = (await table.read([pid]).catch(() => undefined))?.rows[0];
    if (row?.parent !== process.pid) return undefined;
    this.#root = {pid, startedAt: row.startedAt};
    this.#known.set(pid, this.#root);
    return this.#root;
  }

  release(): void {
    this.#scanner.ownTokens.delete(this.token);
  }

  holds({pid, startedAt}: Identity): boolean {
    return this.#known.get(pid)?.startedAt === startedAt;
  }

  async look(): Promise<ScanResult> {
    try {
      const scan = await this.#scanner.scan(this.token, this.#root?.startedAt ?? 0);
      const members = await Promise.all(this.#select(scan).map(row => this.#describe(row)));
      const hidden = [...this.#known.values()].filter(({pid}) => scan.unreadable.has(pid));
      this.#known = new Map([...hidden, ...members].map(member => [member.pid, member]));
      this.#wholeGroups = wholeGroups(scan.rows, members);
      if (this.#scanner.table.hidesMarks) this.#noteWhatMayHide(scan.rows);
      const pid = hidden[0]?.pid;
      if (pid !== undefined) return {members, doubt: `member ${pid} is unreadable (${scan.unreadable.get(pid)})`};
      return scan.complete ? {members} : {members, doubt: 'new processes appeared faster than they could be read'};
    } catch (error) {
      return {members: [], doubt: messageOf(error)};
    }
  }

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

  async suspects(): Promise<Reaped[]> {
    const [folder, suspects] = [this.#folder, this.#suspects];
    if (folder === undefined || suspects.length === 0) return [];
    const folders = await foldersOf(suspects.map(({pid}) => pid)).catch(() => undefined);
    // If no folder can be read, none is cleared by it.
    const worksHere = ({pid}: Row): boolean =>
      !folders || (folders.has(pid) && join(folders.get(pid) as string, '/').startsWith(join(folder, '/')));
    return suspects.filter(worksHere).map(({pid, name}) => ({pid, command: name.slice(0, MAX_COMMAND_LENGTH)}));
  }

  #noteWhatMayHide(rows: Row[]): void {
    this.#groups = {ids: [...this.#wholeGroups], at: this.#scanner.table.now()};
    const began = this.#root?.startedAt ?? Number.POSITIVE_INFINITY;
    const orphans = rows.filter(row => row.alive && row.parent === 1 && row.startedAt >= began);
    this.#suspects = orphans.filter(row => row.hidesMarks && !this.holds(row));
  }

  #select({rows}: Scan): Row[] {
    const root = this.#root;
    const isMarked = (row: Row): boolean => row.marks.includes(this.token);
    // Such a program starts in a group of its own, so all that is in that group is its.
    const outside = new Set(rows.filter(row => row.marks.includes(OUTSIDE) && !isMarked(row)).map(row => row.group));
    const candidates = rows
      .filter(row => row.startedAt >= (root?.startedAt ?? 0) && row.pid !== process.pid)
      .filter(row => isMarked(row) || !outside.has(row.group));
    const leader = root?.pid ?? this.#ownPid;
    const shown = (row: Row): boolean => isMarked(row) || this.holds(row);
    const grouped = (row: Row): boolean => row.group === leader || row.session === leader;
    // A group is named by a pid, which may have been given to a stranger since the root ended.
    const reused = rows.some(row => row.pid === leader && (root ? row.startedAt !== root.startedAt : !shown(row)));
    const groupIsOurs = !reused && (this.#ownPid !== undefined || candidates.some(row => shown(row) && grouped(row)));
    const {table} = this.#scanner;
    const remembered = this.#groups && stillOurs(this.#groups, rows, table.now());

    const members = new Set(
      candidates.filter(row => shown(row) || (groupIsOurs && grouped(row)) || remembered?.has(row.group)),
    );
    for (const member of members) {
      // Only its descendants can have joined a group that a member made.
      const follows = (row: Row): boolean =>
        row.parent === member.pid || (table.hidesMarks && row.group === member.pid) === true;
      for (const row of candidates) if (follows(row) && row.startedAt >= member.startedAt) members.add(row);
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
