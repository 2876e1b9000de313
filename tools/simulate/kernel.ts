// Processes, their table and their signals. Nothing here reaches a real process.

import {type Clock, sleep} from '../../src/base/clock.js';
import {BY_MARKER, BY_TAG} from '../../src/process/marks.js';
import type {ProcessTable, Row} from '../../src/process/table.js';
import type {Dice} from '../dice.js';
import {type ChildPlan, isUnderWay, type Nature, type Plan} from './plan.js';

/** Above every pid that a real system gives, so that the bridge's own is never among them. */
const FIRST_PID = 10_000_000;

export type Process = Row & {
  /** The call that it came from. A bystander has none. */
  owner?: string;
  nature: Nature;
  onEnd?(code: number | null, signal: string | null): void;
};

export class Kernel {
  /** The signals that met a bystander. */
  readonly harm: string[] = [];
  /** When each call last had a process. */
  readonly lastEnd = new Map<string | undefined, number>();
  /** The pids of those that collect their own children. */
  readonly hosts = new Set([process.pid]);
  readonly #processes = new Map<number, Process>();
  readonly #clock: Clock;
  readonly #dice: Dice;
  readonly #trouble: Plan['table'];
  #nextPid = FIRST_PID;
  #lastMoment = 0;

  constructor(clock: Clock, dice: Dice, trouble: Plan['table']) {
    this.#clock = clock;
    this.#dice = dice;
    this.#trouble = trouble;
  }

  /** By default it leads a session of its own. */
  start(traits: Partial<Process>): Process {
    const pid = traits.pid ?? this.#nextPid++;
    const usual = {pid, parent: 1, group: pid, session: pid, name: 'program', marks: [], nature: 'mortal' as const};
    const started = {...usual, ...traits, alive: true, startedAt: this.#moment()};
    this.#processes.set(pid, started);
    return started;
  }

  fork({pid, group, session, marks, owner}: Process, {kind, nature}: Pick<ChildPlan, 'kind' | 'nature'>): Process {
    const place = (kind === 'plain' || kind === 'unmarked') && {group, session};
    return this.start({
      ...place,
      owner,
      nature,
      parent: kind === 'daemon' ? 1 : pid,
      marks: kind === 'unmarked' ? [] : marks,
    });
  }

  /** It stays as a zombie until it is collected. */
  end(ending: Process, code: number | null, signal: string | null = null): void {
    if (!ending.alive) return;
    ending.alive = false;
    this.lastEnd.set(ending.owner, this.#clock.now());
    for (const child of this.#processes.values()) if (child.parent === ending.pid) child.parent = 1;
    ending.onEnd?.(code, signal);
    if (!this.hosts.has(ending.parent)) this.collect(ending);
  }

  /** Its pid may go to a bystander at once, whose mark then only resembles its own. */
  collect({pid, marks}: Process): void {
    this.#processes.delete(pid);
    const namesAGroup = [...this.#processes.values()].some(({session}) => session === pid);
    if (pid !== process.pid && !namesAGroup && this.#dice.chance(0.3))
      this.start({pid, marks: marks.map(mark => `${mark}0`)});
  }

  livingOf(owner: string): Process[] {
    return [...this.#processes.values()].filter(each => each.alive && each.owner === owner);
  }

  /** As a process with that clock sees it. */
  tableOn(clock: Clock): ProcessTable {
    const answer = async <Value>(read: () => Value): Promise<Value> => {
      const [trouble, now] = [this.#trouble, clock.now()];
      if (isUnderWay(trouble, 'hung', now)) await sleep(clock, trouble.to - now);
      else if (isUnderWay(trouble, 'slow', now)) await sleep(clock, this.#dice.between(20, 200));
      else if (isUnderWay(trouble, 'unreadable', now)) throw new Error('the table cannot be read');
      else if (this.#dice.chance(0.1)) await sleep(clock, 1);
      return read();
    };
    const rowOf = (pid: number): Row[] => {
      const found = this.#processes.get(pid);
      if (!found) return [];
      const {startedAt, parent, group, session, alive, name, marks} = found;
      return [{pid, startedAt, parent, group, session, alive, name, marks}];
    };
    return {
      proves: 'the simulated table shows no member',
      sees: [BY_MARKER, BY_TAG],
      now: () => this.#moment(),
      list: () => answer(() => [...this.#processes.keys()]),
      read: pids => answer(() => ({rows: pids.flatMap(rowOf), unreadable: new Map()})),
      commandOf: async ({name}) => name,
      signal: (pid, signal) => this.#signal(pid, signal),
    };
  }

  #signal(pid: number, signal: string): void {
    const targets = [...this.#processes.values()].filter(each => each.pid === pid || each.group === -pid);
    if (targets.length === 0) throw Object.assign(new Error('no such process'), {code: 'ESRCH'});
    for (const target of targets.filter(({alive}) => alive)) {
      const {owner, nature} = target;
      if (owner === undefined) this.harm.push(`${signal} met the bystander ${target.pid}`);
      if (nature === 'unkillable' || (nature === 'ignores-term' && signal !== 'SIGKILL')) continue;
      if (nature === 'forks-at-term' && signal !== 'SIGKILL') {
        // One that has shed its marks, its group and its parent is beyond the promise.
        const kind = target.marks.length > 0 ? 'daemon' : 'unmarked';
        this.fork(target, {kind, nature: this.#dice.chance(0.7) ? nature : 'ignores-term'});
        target.nature = 'mortal';
      }
      this.#clock.after(this.#dice.between(0, 3), () => this.end(target, null, signal));
    }
  }

  /** No two processes start at the same moment. */
  #moment(): number {
    this.#lastMoment = Math.max(this.#clock.now(), this.#lastMoment + 0.0001);
    return this.#lastMoment;
  }
}
