import {messageOf} from '../../base/errors.js';
import type {Identity} from '../../outcome/facts.js';
import {type KnownRange, MAX_COMMAND_LENGTH, type Member, type Range, type ScanResult} from '../range.js';
import type {Jobs} from './jobs.js';
import {describe} from './processes.js';
import {systemProgram} from './program.js';
import type {Win32} from './win32.js';

/** A range that is a job object. Nothing has to be searched for, and no signal can meet a stranger. */
export class JobRange implements Range {
  readonly token: string;
  readonly evidence = ['job-object'];
  readonly findsOrphans = true;
  readonly #jobs: Jobs;
  readonly #win32: Win32;
  #root: Identity | undefined;
  #members: Identity[];

  constructor({token, root, members = []}: KnownRange, jobs: Jobs, win32: Win32) {
    this.token = token;
    this.#root = root;
    this.#members = root ? [root, ...members] : members;
    this.#jobs = jobs;
    this.#win32 = win32;
  }

  get known(): KnownRange {
    return {token: this.token, root: this.#root, members: this.#members.map(({pid, startedAt}) => ({pid, startedAt}))};
  }

  async adopt(pid: number): Promise<Identity | undefined> {
    const {members} = await this.look();
    const root = members.find(member => member.pid === pid);
    this.#root = root && {pid, startedAt: root.startedAt};
    return this.#root;
  }

  release(): void {
    this.#jobs.close(this.token);
  }

  holds({pid, startedAt}: Identity): boolean {
    return this.#members.some(member => member.pid === pid && member.startedAt === startedAt);
  }

  async look(): Promise<ScanResult> {
    try {
      const pids = this.#jobs.pidsIn(this.token);
      const members = pids ? pids.flatMap(pid => this.#read(pid) ?? []) : this.#dying();
      this.#members = members.filter(member => !isConsole(member));
      // One that has ended since the listing may have left a child.
      const doubt = pids && members.length < pids.length && 'processes ended faster than they could be read';
      return {members: this.#members as Member[], ...(doubt && this.#members.length === 0 && {doubt})};
    } catch (error) {
      return {members: [], doubt: messageOf(error)};
    }
  }

  /** Windows cannot ask a process to end, so every signal ends the job. */
  async signal(members: Member[]): Promise<Map<number, string>> {
    let result = 'sent';
    try {
      this.#jobs.terminate(this.token);
    } catch (error) {
      result = `its job could not be ended: ${messageOf(error)}`;
    }
    return new Map(members.map(({pid}) => [pid, result]));
  }

  /** The job was closed with its host, which ended its processes. One may be slow to go. */
  #dying(): Member[] {
    const pids = new Set(this.#members.map(({pid}) => pid));
    const there = [...pids].flatMap(pid => this.#read(pid) ?? []);
    return there.filter(member => this.holds(member));
  }

  #read(pid: number): Member | undefined {
    const found = describe(this.#win32, pid);
    return found?.alive ? {...found, command: found.command.slice(0, MAX_COMMAND_LENGTH)} : undefined;
  }
}

/** Windows starts one in the job for each hidden console. It is no stray: it goes with its last client, or with the job. */
function isConsole({name}: Member): boolean {
  return name.toLowerCase() === systemProgram('conhost.exe').toLowerCase();
}
