import {afterTicks, type Budget, shareOf, withinTicks} from '../base/budget.js';
import {type Clock, Latch, within} from '../base/clock.js';
import {excerpt} from '../base/text.js';
import type {Identity, RangeFinding, TeardownStep, Untimed} from '../outcome/facts.js';
import type {KnownRange, Member, Range, ScanResult} from './range.js';
import type {System} from './system.js';

const MAX_POLL_MS = 50;
const MAX_SUSPECTS = 10;
/** The least that SIGKILL gets: ticks, not time, which passes for a frozen or starved host too. */
const LAST_TICKS = 32;

const UNSEEN: ScanResult = {members: [], doubt: 'reading the process table took too long'};

/** A step that asks the root to go. */
export type PoliteStep = {
  step: TeardownStep;
  /** Resolves when it has worked. */
  run(): Promise<unknown>;
  /** Read when its share of the budget is used up. It may then have that of SIGTERM too. */
  readonly isWorthMoreTime?: boolean;
  /** Called when its time is over, whether or not it has worked. */
  end?(): void;
};

export type Teardown = {
  range: Range;
  budget: Budget;
  polite?: PoliteStep[];
  /** Signals the root while it is still this process's child, which needs no process table. */
  signalRoot?(signal: NodeJS.Signals): void;
  onStep?(step: TeardownStep): void;
  /** Whether a member is the agent or one of its servers. */
  isOwn?(member: Identity): boolean;
  /** The pid of a sandbox that waits for the program. It gets no SIGTERM, so that it can tell how that has ended. */
  wrapper?: number;
};

/** Ends a range inside one budget. Each step stops the moment it has worked. Never rejects. */
export function tearDown(teardown: Teardown): Promise<RangeFinding> {
  return new Ladder(teardown).climb();
}

/** Ends a range that no `Child` here is ending, and gives the facts of that. */
export async function endRange(identity: KnownRange, budget: Budget, system: System): Promise<Untimed[]> {
  const facts: Untimed[] = [];
  const range = system.platform.rangeOf(identity);
  const finding = await tearDown({range, budget, onStep: step => facts.push({type: 'teardown', step})});
  system.platform.guardian.release(identity.token);
  return [...facts, ...(await warningOfSuspects(range, budget)), {type: 'range', token: identity.token, ...finding}];
}

/** Names what a teardown has left alone for want of proof. */
export async function warningOfSuspects(range: Range, budget: Budget): Promise<Untimed[]> {
  const suspects = (range.suspects && (await withinTicks(budget, range.suspects()))) ?? [];
  if (suspects.length === 0) return [];
  const named = suspects.slice(0, MAX_SUSPECTS).map(({pid, command}) => `pid ${pid} (${excerpt(command, 80)})`);
  const more = suspects.length > named.length ? ` and ${suspects.length - named.length} more` : '';
  const message = `Still running, and perhaps left by this call: ${named.join(', ')}${more}. Each began during the call, has lost its parent and hides its environment, so it is not shown to be the call's and was not signalled. End it by hand if it is.`;
  return [{type: 'caveat', message}];
}

class Ladder {
  readonly #teardown: Teardown;
  readonly #clock: Clock;
  #lastScan = UNSEEN;
  /** By identity. `result` is `sent`, or why the signal was not. */
  readonly #signalled = new Map<string, Member & {signal: NodeJS.Signals; result: string}>();

  constructor(teardown: Teardown) {
    this.#teardown = teardown;
    this.#clock = teardown.budget.clock;
  }

  async climb(): Promise<RangeFinding> {
    const {range, budget, polite = [], onStep} = this.#teardown;
    // Ancestry can be seen only while the parents live. Where orphans are found anyway, the look need not delay them.
    const glance = polite.length > 0 ? range.look() : undefined;
    if (glance && !range.findsOrphans) await within(this.#clock, shareOf(budget, 'glance'), glance);
    for (const each of polite) {
      onStep?.(each.step);
      // A step that fails has not worked, and the next one follows.
      const running = each.run().catch(() => {});
      await within(this.#clock, this.#stepEnd() - this.#clock.now(), running);
      if (each.isWorthMoreTime) await within(this.#clock, this.#lastPoliteMoment - this.#clock.now(), running);
      each.end?.();
    }
    await this.#sweep('sigterm', 'SIGTERM', this.#stepEnd());
    if (!this.#isEmpty) await this.#sweep('sigkill', 'SIGKILL', budget.from + budget.ms, LAST_TICKS);
    return this.#finding();
  }

  get #isEmpty(): boolean {
    return this.#lastScan.members.length === 0 && this.#lastScan.doubt === undefined;
  }

  #stepEnd(): number {
    const {budget} = this.#teardown;
    return Math.min(this.#clock.now() + shareOf(budget, 'rung'), this.#lastPoliteMoment);
  }

  get #lastPoliteMoment(): number {
    const {budget} = this.#teardown;
    return budget.from + shareOf(budget, 'beforeKill');
  }

  /** Signals each member once, newcomers too, until the range is empty, or both the time and the ticks are up. */
  async #sweep(step: TeardownStep, signal: NodeJS.Signals, end: number, ticks = 0): Promise<void> {
    const over = new Latch();
    const callOff = afterTicks(this.#clock, ticks, end, () => over.open());
    const {range, budget, signalRoot, onStep} = this.#teardown;
    if (signal === 'SIGKILL') {
      onStep?.(step);
      // A table that hangs must not hold back the signal that needs no table.
      await within(this.#clock, shareOf(budget, 'glance'), this.#signal(signal));
      signalRoot?.(signal);
      // What was seen before SIGKILL says nothing of what outlived it.
      this.#lastScan = UNSEEN;
    }
    for (let round = 0; round === 0 || !over.isOpen; round++) {
      const scanned = await over.unless(range.look());
      if (!scanned) break;
      this.#lastScan = scanned;
      if (this.#isEmpty) break;
      if (round === 0 && signal === 'SIGTERM') {
        onStep?.(step);
        if (scanned.members.length === 0) signalRoot?.(signal);
      }
      const metNewcomers = await over.unless(this.#signal(signal));
      await within(this.#clock, Math.min(metNewcomers ? 1 : 2 ** round, MAX_POLL_MS), over.opened);
    }
    callOff();
  }

  async #signal(signal: NodeJS.Signals): Promise<boolean> {
    const spared = signal === 'SIGTERM' ? this.#teardown.wrapper : undefined;
    const due = this.#lastScan.members.filter(
      member => member.pid !== spared && this.#signalled.get(keyOf(member))?.signal !== signal,
    );
    if (due.length === 0) return false;
    const results = await this.#teardown.range.signal(due, signal);
    for (const member of due) {
      const result = results.get(member.pid);
      if (result) this.#signalled.set(keyOf(member), {...member, signal, result});
    }
    return true;
  }

  #finding(): RangeFinding {
    const {members, doubt} = this.#lastScan;
    const survivors = members.map(member => {
      const result = this.#signalled.get(keyOf(member))?.result ?? 'it was found too late to be signalled';
      return {pid: member.pid, command: member.command, why: result === 'sent' ? 'it outlived SIGKILL' : result};
    });
    const left = new Set(members.map(keyOf));
    const reaped = [...this.#signalled.values()]
      .filter(member => member.result === 'sent' && !left.has(keyOf(member)) && !this.#teardown.range.holds(member))
      .map(member => ({pid: member.pid, command: member.command, ...(this.#teardown.isOwn?.(member) && {own: true})}));
    const range = survivors.length > 0 ? 'survivors' : this.#isEmpty ? 'empty' : 'unobservable';
    const {evidence, known} = this.#teardown.range;
    const unconfirmed = range !== 'empty' && {left: known.members};
    return {range, evidence, reaped, survivors, ...unconfirmed, ...(doubt !== undefined && {doubt})};
  }
}

function keyOf({pid, startedAt}: Member): string {
  return `${pid}@${startedAt}`;
}
