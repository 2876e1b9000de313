import {excerpt} from '../base/text.js';
import {type Row, readRows} from './rows.js';
import {type LoggedTurn, Turns} from './turns.js';

/** `count` equal messages in a row; `at` is the time of the last. */
export type LoggedEvent = {at: number; kind: 'event' | 'request'; method: string; count: number};

/** One run of `codex app-server`. Times are milliseconds since 1970. */
export type LoggedProcess = {
  /** Codex's own name for it, `pid:<n>:<uuid>`. */
  process: string;
  pid: number | null;
  clients: string[];
  threads: string[];
  firstAt: number;
  lastAt: number;
  rows: number;
  lastEvents: LoggedEvent[];
  turns: LoggedTurn[];
};

/** Chooses whole processes: those of this client that have rows both from `since` on and up to `until`. */
export type LogFilter = {client?: string; since?: number; until?: number};

const KEPT_EVENTS = 6;
const CLIENT = /^app_server\.request\{[^}]*?app_server\.client_name="((?:[^"\\]|\\.)*)"/;
const MESSAGE = /(?:^|: )app-server (event|request): (\S+)/;
const MESSAGE_TARGETS = ['codex_app_server::outgoing_message', 'codex_app_server::message_processor'];
const TURN_ID = /\bturn\.id="?([\w-]+)/;
const TURN_ERROR = /(?:^|\}: )Turn error: (.*)/s;

/** The app-server processes in a Codex log, oldest first. Throws `INVALID_REQUEST` for any other file. */
export function readCodexLog(path: string, {client, since = 0, until = Infinity}: LogFilter = {}): LoggedProcess[] {
  return readRows(path, gather)
    .filter(
      run => run.lastAt >= since && run.firstAt <= until && (client === undefined || run.clients.includes(client)),
    )
    .sort((one, other) => one.firstAt - other.firstAt);
}

function gather(rows: Iterable<Row>): LoggedProcess[] {
  const readers = new Map<string, ProcessReader>();
  for (const row of rows) {
    const reader = readers.get(row.process) ?? new ProcessReader();
    readers.set(row.process, reader);
    reader.add(row);
  }
  return [...readers].filter(([, reader]) => reader.isAppServer).map(([process, reader]) => reader.summary(process));
}

class ProcessReader {
  isAppServer = false;
  readonly #seen = {firstAt: Infinity, lastAt: 0, rows: 0};
  readonly #clients = new Set<string>();
  readonly #threads = new Set<string>();
  readonly #events: LoggedEvent[] = [];
  readonly #turns = new Turns();

  add({at, target, thread, body}: Row): void {
    this.#seen.rows++;
    this.#seen.firstAt = Math.min(this.#seen.firstAt, at);
    this.#seen.lastAt = Math.max(this.#seen.lastAt, at);
    if (thread) this.#threads.add(thread);
    const client = body?.match(CLIENT)?.[1];
    if (client !== undefined) this.#clients.add(client.replace(/\\(["\\])/g, '$1'));
    this.isAppServer ||= client !== undefined || target.startsWith('codex_app_server');
    if (!body) return;
    if (MESSAGE_TARGETS.includes(target)) this.#readMessage(body, at);
    const error = target === 'codex_core::session::turn' ? body.match(TURN_ERROR)?.[1] : undefined;
    if (error !== undefined) this.#turns.error(at, excerpt(error, 500));
    const turnId = thread && body.match(TURN_ID)?.[1];
    if (thread && turnId) this.#turns.identify(thread, turnId);
  }

  #readMessage(body: string, at: number): void {
    const [, word, method] = body.match(MESSAGE) ?? [];
    if (!method) return;
    const kind = word === 'event' ? 'event' : 'request';
    if (kind === 'event') this.#turns.event(method, at);
    const last = this.#events.at(-1);
    if (last?.method === method && last.kind === kind) Object.assign(last, {at, count: last.count + 1});
    else if (this.#events.push({at, kind, method, count: 1}) > KEPT_EVENTS) this.#events.shift();
  }

  summary(process: string): LoggedProcess {
    const pid = process.match(/^pid:(\d+):/)?.[1];
    return {
      process,
      pid: pid ? Number(pid) : null,
      clients: [...this.#clients],
      threads: [...this.#threads],
      ...this.#seen,
      lastEvents: this.#events,
      turns: this.#turns.all,
    };
  }
}
