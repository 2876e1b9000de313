import type {Clock} from '../base/clock.js';
import type {Outcome} from '../outcome/outcome.js';
import {type Asker, type Pause, type PauseChange, pauseAfter} from '../outcome/pause.js';
import type {PrivateFiles} from '../process/platform.js';
import {Reader} from './reader.js';

/** Calls that run inside `depth` other calls have a queue of their own, since those hold their places while they wait for them. */
export type PlaceRequest = Asker & {agent: string; depth: number; jobs: number};

type Queue = Pick<PlaceRequest, 'agent' | 'depth'>;

/** What the calls of all processes share of each agent: its pause, and the places among its `jobs`. */
export class AgentQueues extends Reader {
  protected readonly clock: Clock;

  constructor(folder: string, files: PrivateFiles, clock: Clock) {
    super(folder, files, clock);
    this.clock = clock;
  }

  pause(agent: string): Pause | undefined {
    const [row] = this.look([], () => this.sql.all<{json: string}>('SELECT json FROM pauses WHERE agent = ?', agent));
    return row && JSON.parse(row.json);
  }

  changePause(agent: string, change: PauseChange): Pause | undefined {
    return this.sql.write(() => {
      const pause = pauseAfter(this.pause(agent), change, this.clock.date());
      if (pause) this.sql.all('REPLACE INTO pauses VALUES (?, ?)', agent, JSON.stringify(pause));
      else this.sql.all('DELETE FROM pauses WHERE agent = ?', agent);
      return pause;
    });
  }

  /** Of every agent's places. */
  holders(): Asker[] {
    const sql = 'SELECT token, id AS call FROM places JOIN calls ON seq = call WHERE is_held = 1';
    return this.look([], () => this.sql.all<Asker>(sql));
  }

  /** These two give the `holders`. */
  joinQueue({token, call, agent, depth, jobs}: PlaceRequest): Asker[] {
    const sql = `INSERT OR IGNORE INTO places SELECT ?, seq, ?, ?, ?, 0 FROM calls WHERE id = ? AND state != 'settled'`;
    return this.sql.write(() => {
      this.sql.all(sql, token, agent, depth, jobs, call);
      this.#handOut([{agent, depth}]);
      return this.holders();
    });
  }

  leaveQueue(token: string): Asker[] {
    return this.sql.write(() => {
      this.#handOut(this.sql.all('DELETE FROM places WHERE token = ? RETURNING agent, depth', token));
      return this.holders();
    });
  }

  /** As a part of its settling, so also for a host that has died. One that began during a pause and was served shows that to be over. */
  protected releaseAgentsOf(seq: number, createdAt: number, {ok, provider, timings}: Outcome): void {
    this.#handOut(this.sql.all('DELETE FROM places WHERE call = ? RETURNING agent, depth', seq));
    if (ok && timings.turnMs !== undefined)
      this.sql.all("DELETE FROM pauses WHERE agent = ? AND json ->> 'since' < ?", provider, createdAt);
  }

  /** The oldest call first, so that a task's later rounds go before tasks that came after it. */
  #handOut(queues: Queue[]): void {
    const ofQueue = 'FROM places WHERE agent = ?1 AND depth = ?2';
    const sql = `UPDATE places SET is_held = 1 WHERE token = (SELECT token ${ofQueue} AND is_held = 0 ORDER BY call LIMIT 1)
                   AND jobs > (SELECT count(*) ${ofQueue} AND is_held = 1) RETURNING token`;
    for (const {agent, depth} of queues) while (this.sql.all(sql, agent, depth).length > 0);
  }
}
