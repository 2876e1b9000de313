/** What the rows prove about one turn. Times are milliseconds since 1970. */
export type LoggedTurn = {
  /** Its place among the turns of its process, from 1. */
  number: number;
  finding: 'ended' | 'error-logged' | 'nothing-recorded';
  firstAt: number;
  /** False where Codex has pruned the `turn/started` row. */
  startLogged: boolean;
  /** For a turn that overlapped others, when the last of them ended. */
  endedAt?: number;
  threadId?: string;
  turnId?: string;
  error?: {at: number; message?: string};
  /** Events name no thread, so the ends and errors of turns that ran at once can only be counted. */
  overlap?: {turns: number; ended: number; errors: string[]};
};

/** The core may log a turn's error just before the app-server announces that turn. */
const ANNOUNCEMENT_LAG_MS = 1000;

/** Pairs the starts, errors and ends in one process's rows. */
export class Turns {
  readonly all: LoggedTurn[] = [];
  /** The turns since the process was last known to have none running. */
  #open: LoggedTurn[] = [];
  #tally = {turns: 0, ended: 0, errors: [] as string[]};

  event(method: string, at: number): void {
    if (method === 'turn/started') this.#start(at);
    else if (method === 'turn/completed') this.#end(at);
    else if (method === 'error' && this.#open.length > 0) this.error(at);
    else if (method === 'item/agentMessage/delta' && this.#open.length === 0) this.#begin(at);
  }

  /** A row that names its thread and turn. */
  identify(threadId: string, turnId: string): void {
    const turn = this.#open[0];
    if (!turn || turn.overlap || turn.turnId || this.all.at(-2)?.turnId === turnId) return;
    Object.assign(turn, {threadId, turnId});
  }

  error(at: number, message?: string): void {
    this.#dropLoneError(at);
    const turn = this.#open[0] ?? this.#begin(at);
    if (turn.overlap) {
      if (message !== undefined) turn.overlap.errors.push(message);
      return;
    }
    turn.finding = 'error-logged';
    if (message !== undefined) turn.error = {at, message};
    else turn.error ??= {at};
  }

  #start(at: number): void {
    this.#dropLoneError(at);
    const turn = this.#loneError ?? this.#begin(at);
    turn.startLogged = true;
  }

  #end(at: number): void {
    this.#dropLoneError(at);
    if (this.#open.length === 0) this.#begin(at);
    if (++this.#tally.ended < this.#open.length) return;
    for (const turn of this.#open) {
      turn.endedAt = at;
      if (!turn.error) turn.finding = 'ended';
    }
    this.#open = [];
  }

  #begin(at: number): LoggedTurn {
    const turn: LoggedTurn = {
      number: this.all.length + 1,
      finding: 'nothing-recorded',
      firstAt: at,
      startLogged: false,
    };
    const [first] = this.#open;
    if (first) first.overlap = turn.overlap = this.#tally;
    else this.#tally = {turns: 0, ended: 0, errors: []};
    this.#tally.turns++;
    this.#open.push(turn);
    this.all.push(turn);
    return turn;
  }

  /** A turn that is known from nothing but its error. */
  get #loneError(): LoggedTurn | undefined {
    const turn = this.#open[0];
    return turn && !turn.overlap && !turn.startLogged && turn.error?.at === turn.firstAt ? turn : undefined;
  }

  /** Codex prunes events sooner than a thread's own rows, so an old error must not claim a later turn's events. */
  #dropLoneError(at: number): void {
    if (at - (this.#loneError?.firstAt ?? at) > ANNOUNCEMENT_LAG_MS) this.#open = [];
  }
}
