import {mkdirSync, statSync} from 'node:fs';
import type {CallLog} from '../call/log.js';
import type {Plan} from '../call/plan.js';
import type {Readiness, Workspace} from '../call/surroundings.js';
import {type Clock, sleep} from '../process/clock.js';
import {BridgeError, messageOf} from '../settlement/errors.js';
import type {Archive} from './archive.js';
import type {Store} from './store.js';

const POLL_MS = 100;
const FINISH_MS = 150;

type Row = {command: string; state: Readiness | 'preparing'; callId: string; folder: string};
type Standing = {is: 'ready' | 'due'} | {is: 'busy' | 'interrupted'; callId: string};

/** Readiness by real path and command. A folder's existence alone proves nothing. */
export class RecordedWorkspace implements Workspace {
  readonly #archive: Archive;
  readonly #clock: Clock;
  readonly #plan: Plan;
  readonly #log: CallLog;
  readonly #confirmRoom: () => Promise<void>;
  readonly #key: [path: string, command: string];

  constructor(archive: Archive, clock: Clock, plan: Plan, log: CallLog, confirmRoom: () => Promise<void>) {
    this.#confirmRoom = confirmRoom;
    this.#archive = archive;
    this.#clock = clock;
    this.#plan = plan;
    this.#log = log;
    this.#key = [plan.setup.cwd, plan.prepare ?? ''];
  }

  async look(): Promise<'ready' | 'due' | 'stop'> {
    const {decided} = this.#log;
    try {
      for (let polls = 0; !decided.isOpen; polls++) {
        const standing = await this.#archive.journal.use(store => this.#standing(store), {until: decided});
        if (polls > 0 && standing.is !== 'busy') await this.#confirmRoom();
        if (decided.isOpen) break;
        if (!('callId' in standing)) return standing.is;
        const {callId} = standing;
        if (standing.is === 'interrupted') {
          const message = `The call ${callId} was interrupted while it prepared ${this.#key[0]}, which may be half made. Check the folder, then pass --reprepare ${callId} (\`reprepare\`).`;
          this.#log.add({type: 'fault', code: 'PREPARE_FAILED', reason: 'interrupted', message});
          break;
        }
        if (polls === 0) this.#log.add({type: 'queued', waitsFor: `the call ${callId} to prepare the folder`});
        // This settles that call if its host has died.
        await decided.unless(this.#archive.get(callId));
        await sleep(this.#clock, POLL_MS);
      }
    } catch (error) {
      this.#fail(error);
    }
    return 'stop';
  }

  async begin(): Promise<'begun' | 'again' | 'stop'> {
    const {decided} = this.#log;
    const claim = (store: Store): 'begun' | 'again' | 'stop' => {
      if (decided.isOpen) return 'stop';
      if (this.#standing(store).is !== 'due') return 'again';
      store.run(
        "INSERT OR REPLACE INTO workspaces VALUES (?, ?, 'preparing', ?, ?)",
        ...this.#key,
        this.#plan.id,
        this.#folder(),
      );
      return 'begun';
    };
    try {
      mkdirSync(this.#key[0], {recursive: true});
      return await this.#archive.journal.use(store => store.transaction(() => claim(store)), {until: decided});
    } catch (error) {
      this.#fail(error);
      return 'stop';
    }
  }

  async finish(readiness: Readiness): Promise<void> {
    // The folder again, since the command may have replaced it. A call that was taken over changes nothing.
    const sql = "UPDATE workspaces SET state = ?, folder = ? WHERE call_id = ? AND state = 'preparing'";
    const patience = readiness === 'ready' ? {until: this.#log.decided} : {ms: FINISH_MS};
    await this.#archive.journal
      .use(store => store.run(sql, readiness, this.#folder(), this.#plan.id), patience)
      .catch(error =>
        this.#log.add({type: 'caveat', message: `The folder will count as interrupted. ${messageOf(error)}`}),
      );
  }

  #standing(store: Store): Standing {
    const [path, command] = this.#key;
    const rows = store.all<Row>(
      'SELECT command, state, call_id AS callId, folder FROM workspaces WHERE path = ?',
      path,
    );
    const busy = rows.find(({state}) => state === 'preparing');
    if (busy) return {is: 'busy', callId: busy.callId};
    const folder = this.#folder();
    const row = rows.find(each => each.command === command && each.folder === folder && folder !== '');
    if (row?.state === 'ready') return {is: 'ready'};
    if (!row || row.state === 'failed' || row.callId === this.#plan.reprepare) return {is: 'due'};
    return {is: 'interrupted', callId: row.callId};
  }

  /** Tells this folder from a later one at the same path, which may well be given the same inode. */
  #folder(): string {
    const stats = statSync(this.#key[0], {bigint: true, throwIfNoEntry: false});
    return stats ? `${stats.ino}:${stats.birthtimeNs}` : '';
  }

  #fail(error: unknown): void {
    const code = error instanceof BridgeError ? 'JOURNAL_UNAVAILABLE' : 'PREPARE_FAILED';
    this.#log.add({type: 'fault', code, message: `The prepare command was not run. ${messageOf(error)}`});
  }
}
