import type {Evidence} from '../outcome.js';

/** Agents report a command a moment after they start it. */
const REPORT_LAG_MS = 1000;
/** Codex takes about 155 ms. A call that is reported this soon after another's end may have run beside it. */
const USUAL_REPORT_LAG_MS = 250;

/** A live member of the range. `startedAt` is on the process table's clock. */
export type LiveProcess = {pid: number; session: number; startedAt: number; command: string};

/** One moment, on the watchdog's clock and on the process table's. */
export type Moment = {awake: number; table: number};

/** On the process table's clock. What began before the turn, such as an MCP server, is the agent's own. */
export type Before = {turnBegan: number; lastCallEnded: number};

/** One unbroken stretch of shelter. */
export type Stretch = {since: number; sessions: Set<number>; wasNoticed: boolean};

/** A shell call in flight. While a process of it lives, the agent's silence is excused: that is its shelter. */
export class ShellCall {
  readonly id: string;
  readonly #title: string;
  readonly #opened: Moment;
  readonly #earliest: number;
  /** What began before this is taken for a leftover of an earlier call. */
  readonly #leftoversUntil: number;
  #stretch: Stretch | undefined;

  constructor({id, title}: {id: string; title: string}, opened: Moment, {turnBegan, lastCallEnded}: Before) {
    this.id = id;
    this.#title = title;
    this.#opened = opened;
    this.#earliest = Math.max(opened.table - REPORT_LAG_MS, turnBegan);
    this.#leftoversUntil =
      opened.table - lastCallEnded > USUAL_REPORT_LAG_MS ? lastCallEnded : Number.NEGATIVE_INFINITY;
  }

  /** Takes the oldest live process of each session. With `isWhole`, no other process is alive. */
  shelter(oldest: LiveProcess[], isWhole: boolean, now: Moment): {stretch: Stretch; evidence: Evidence} | undefined {
    const own = oldest.filter(each => this.#owns(each)).sort((a, b) => a.startedAt - b.startedAt);
    const [first] = own;
    if (!first) {
      if (isWhole) this.#stretch = undefined;
      return undefined;
    }
    const sessions = new Set(own.map(({session}) => session));
    // Only a session that was there at both looks proves that the shelter had no gap between them.
    const goesOn = own.some(({session}) => this.#stretch?.sessions.has(session));
    // Counted from the call's opening, since the table's clock also runs while the host sleeps.
    const since = Math.min(now.awake, this.#opened.awake + Math.max(0, first.startedAt - this.#opened.table));
    this.#stretch = goesOn && this.#stretch ? {...this.#stretch, sessions} : {since, sessions, wasNoticed: false};
    const {pid, command, startedAt} = first;
    const evidence = {pid, command, ageMs: Math.round(now.table - startedAt), tool: {id: this.id, title: this.#title}};
    return {stretch: this.#stretch, evidence};
  }

  #owns({startedAt, command}: LiveProcess): boolean {
    if (startedAt < this.#earliest) return false;
    // On a busy machine a report can be late, and a command that is named in it must not be killed for that.
    return startedAt > this.#leftoversUntil || unquoted(this.#title).includes(unquoted(command));
  }
}

function unquoted(command: string): string {
  return command.replace(/["'\\]/g, '');
}

/** The oldest process of each session, which dates it. The agent's own session is no shell call's. */
export function oldestBySession(processes: LiveProcess[], agentSession: number): LiveProcess[] {
  const oldest = new Map<number, LiveProcess>();
  for (const each of processes) {
    const isOlder = each.startedAt < (oldest.get(each.session)?.startedAt ?? Number.POSITIVE_INFINITY);
    if (isOlder && each.session !== agentSession) oldest.set(each.session, each);
  }
  return [...oldest.values()];
}
