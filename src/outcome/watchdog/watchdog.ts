import {formatDuration} from '../../base/duration.js';
import {excerpt} from '../../base/text.js';
import type {Fact, Observation} from '../facts.js';
import type {Evidence} from '../outcome.js';
import {type Before, type LiveProcess, oldestBySession, ShellCall, type Stretch} from './shell-call.js';

const MAX_TICK_MS = 15_000;
const MIN_TICK_MS = 20;
const TICKS_PER_LIMIT = 10;
/** Where a notice goes that was set at or past the ceiling. */
const LATEST_NOTICE_SHARE = 0.9;

/** Zero turns a clock off. */
export type WatchdogLimits = {
  stallAfterMs: number;
  stallGraceMs: number;
  childNoticeMs: number;
  childCeilingMs: number;
};

/** What a scan of the range showed. With a `doubt`, more may be alive. */
export type Look = {members: LiveProcess[]; doubt?: string};

export type Ruling = Extract<Observation, {type: 'notice' | 'timer'}>;

/**
 * Judges a silent turn by evidence. Pure: it is told the facts, and every `tickMs` the time and, if it wants one, a look.
 * All times are milliseconds since the call was accepted.
 */
export class Watchdog {
  /** Infinite when every clock is off. */
  readonly tickMs: number;
  readonly #limits: WatchdogLimits;
  /** After this much silence a shell call's children matter. */
  readonly #quietMs: number;
  readonly #agentPid: number;
  readonly #tableNow: () => number;
  /** The watchdog's own clock, which stands still while the host is suspended. */
  #awake = 0;
  #lastReading: number | undefined;
  readonly #before: Before = {turnBegan: 0, lastCallEnded: Number.NEGATIVE_INFINITY};
  #activeAt = 0;
  /** The last activity or the end of the last shelter. */
  #unexplainedSince = 0;
  #path: 'silence' | 'challenged' | 'sheltered' = 'silence';
  /** Approvals and functions that the agent is waiting for. Each has a limit of its own. */
  #awaitedOfHost = 0;
  readonly #shellCalls: ShellCall[] = [];

  constructor(limits: WatchdogLimits, agentPid: number, tableNow: () => number) {
    const {stallAfterMs, stallGraceMs, childNoticeMs: notice, childCeilingMs} = limits;
    const childNoticeMs =
      childCeilingMs > 0 && notice >= childCeilingMs ? childCeilingMs * LATEST_NOTICE_SHARE : notice;
    this.#limits = {...limits, childNoticeMs};
    this.#agentPid = agentPid;
    this.#tableNow = tableNow;
    this.#quietMs = Math.min(...[stallAfterMs, childNoticeMs, childCeilingMs].filter(ms => ms > 0));
    const tickMs = Math.min(this.#quietMs, stallGraceMs || this.#quietMs) / TICKS_PER_LIMIT;
    this.tickMs = Number.isFinite(this.#quietMs) ? Math.max(MIN_TICK_MS, Math.min(tickMs, MAX_TICK_MS)) : this.#quietMs;
  }

  observe(fact: Fact): void {
    switch (fact.type) {
      case 'ask':
        if (fact.action === 'start') this.#before.turnBegan = this.#tableNow();
        break;
      case 'approval-asked':
      case 'approval-answered':
      case 'function-called':
      case 'function-returned':
        this.#advance(fact.at);
        this.#awaitedOfHost += fact.type === 'approval-asked' || fact.type === 'function-called' ? 1 : -1;
        break;
      case 'tool-start':
        this.#act(fact.at);
        if (fact.kind !== 'shell') break;
        this.#shellCalls.push(new ShellCall(fact, {awake: this.#awake, table: this.#tableNow()}, this.#before));
        break;
      case 'tool-end': {
        this.#act(fact.at);
        // One at a time, for a provider that gives every call the same id. The newest: a long call outlasts its siblings.
        const index = this.#shellCalls.findLastIndex(({id}) => id === fact.id);
        if (index === -1) break;
        this.#shellCalls.splice(index, 1);
        this.#before.lastCallEnded = this.#tableNow();
        break;
      }
      case 'started':
      case 'text':
      case 'progress':
        this.#act(fact.at);
        break;
    }
  }

  /** Whether `judge` needs a look now. It never does while the agent is talking. */
  wantsLook(now: number): boolean {
    this.#advance(now);
    return this.#shellCalls.length > 0 && this.#awaitedOfHost === 0 && this.#awake - this.#activeAt >= this.#quietMs;
  }

  judge(now: number, look?: Look): Ruling[] {
    const isLookDue = this.wantsLook(now);
    // The silence may have come of age since the look was asked for. The next tick has one.
    if (this.#awaitedOfHost > 0 || (isLookDue && !look)) return [];
    if (!isLookDue || !look) return this.#judgeSilence('');

    const oldest = oldestBySession(look.members, this.#agentPid);
    const moment = {awake: this.#awake, table: this.#tableNow()};
    const shelters = this.#shellCalls.flatMap(call => call.shelter(oldest, look.doubt === undefined, moment) ?? []);
    if (shelters.length > 0) {
      this.#path = 'sheltered';
      const rest = look.doubt === undefined ? '' : ` The rest of the range is unavailable: ${look.doubt}.`;
      return shelters.flatMap(({stretch, evidence}) => this.#judgeShelter(stretch, evidence, rest));
    }
    if (this.#path === 'sheltered') this.#restartSilence();
    return this.#judgeSilence(
      look.doubt === undefined
        ? ' No live process belongs to that command.'
        : ` The probe for that command's processes could not answer: ${look.doubt}.`,
    );
  }

  #judgeSilence(finding: string): Ruling[] {
    const {stallAfterMs, stallGraceMs} = this.#limits;
    const silentMs = this.#awake - this.#unexplainedSince;
    if (stallAfterMs === 0 || silentMs < stallAfterMs) return [];
    if (this.#path !== 'challenged') {
      this.#path = 'challenged';
      const threat = stallGraceMs === 0 ? '' : ` The call ends after ${formatDuration(stallGraceMs)} more.`;
      const message = `The agent has made no progress for ${formatDuration(silentMs)}.${finding}${threat}`;
      return [{type: 'notice', code: 'stall-challenge', message}];
    }
    if (stallGraceMs === 0 || silentMs < stallAfterMs + stallGraceMs) return [];
    return [{type: 'timer', reason: 'stall', afterMs: silentMs, detail: finding}];
  }

  #judgeShelter(stretch: Stretch, evidence: Evidence, rest: string): Ruling[] {
    const {childNoticeMs, childCeilingMs} = this.#limits;
    const {pid, command, ageMs, tool} = evidence;
    const shelteredMs = this.#awake - stretch.since;
    const detail = ` Its process ${pid} (${excerpt(command, 100)}) has lived for ${formatDuration(ageMs)}.${rest}`;
    const rulings: Ruling[] = [];
    if (childNoticeMs > 0 && shelteredMs >= childNoticeMs && !stretch.wasNoticed) {
      stretch.wasNoticed = true;
      const message = `The agent is still waiting for ${excerpt(tool.title, 100)}.${detail}`;
      rulings.push({type: 'notice', code: 'child-running', message, evidence});
    }
    if (childCeilingMs > 0 && shelteredMs >= childCeilingMs) {
      rulings.push({type: 'timer', reason: 'child-ceiling', afterMs: shelteredMs, detail, evidence});
    }
    return rulings;
  }

  #act(now: number): void {
    this.#advance(now);
    this.#activeAt = this.#awake;
    this.#restartSilence();
  }

  #restartSilence(): void {
    this.#unexplainedSince = this.#awake;
    this.#path = 'silence';
  }

  /** Readings come at least every tick, so a longer gap is the host's sleep. Time on an approval or a function is the host's too. */
  #advance(now: number): void {
    const gap = Math.max(0, now - (this.#lastReading ?? now));
    this.#lastReading = now;
    const elapsed = gap > 2 * this.tickMs + 1000 ? 0 : gap;
    this.#awake += elapsed;
    if (this.#awaitedOfHost === 0) return;
    this.#activeAt += elapsed;
    this.#unexplainedSince += elapsed;
  }
}
