// Stands in for the agents and their vendors, whose usage limits come and go. It keeps its own account of who has worked when.
import type {Scope} from '../../../src/call/scope.js';
import type {Dice} from '../../dice.js';
import type {Time} from '../time.js';

export const AGENTS = ['a', 'b'];
const MINUTE = 60_000;
/** For a host to store what it has learnt, and for the others to see that. */
const NEWS_MS = 1000;

type Limit = {from: number; to: number; isReported: boolean; metAt?: number};
type Worker = {scope: Scope; beganAt: number};

export class Accounts {
  readonly troubles: string[] = [];
  /** How many turns have completed, by their call. */
  readonly completed = new Map<string, number>();
  readonly jobs: Record<string, number | undefined> = {};
  hits = 0;
  readonly #limits = new Map<string, Limit[]>();
  readonly #working = new Map<string, Set<Worker>>();
  readonly #sessions = new Map<string, string>();
  readonly #time: Time;
  readonly #dice: Dice;
  readonly #isAlive: (scope: Scope) => boolean;

  constructor(time: Time, dice: Dice, isAlive: (scope: Scope) => boolean) {
    [this.#time, this.#dice, this.#isAlive] = [time, dice, isAlive];
    for (const agent of AGENTS) {
      let to = time.date() - MINUTE;
      const limits = Array.from({length: dice.between(0, 2)}, (): Limit => {
        const from = to + dice.between(0, 10 * MINUTE);
        to = from + dice.between(MINUTE, 90 * MINUTE);
        return {from, to, isReported: dice.chance(0.7)};
      });
      this.#limits.set(agent, limits);
      this.#working.set(agent, new Set());
      this.jobs[agent] = dice.pick([undefined, 1, 2]);
    }
  }

  /** The stage `turn`. */
  readonly work = async (scope: Scope): Promise<void> => {
    const {spec, note} = scope;
    const {id, provider: agent} = spec;
    const working = this.#working.get(agent) as Set<Worker>;
    const worker = {scope, beganAt: this.#time.now()};
    if (!this.#isAlive(scope)) return void (await scope.decided.opened);
    working.add(worker);
    scope.defer(() => working.delete(worker));
    this.#judgeStart(scope, [...working].filter(each => this.#isAlive(each.scope)).length);
    const sessionId = spec.setup.resume ?? `${id} ${agent}`;
    note({type: 'launch', token: 'agent'});
    note({type: 'range', token: 'agent', range: 'empty', evidence: [], reaped: [], survivors: []});
    note({type: 'session', sessionId});
    note({type: 'started'});
    this.#sessions.set(id, sessionId);
    for (let steps = this.#dice.between(1, 3); steps > 0; steps--) {
      await scope.sleep(this.#dice.between(2 * NEWS_MS, MINUTE));
      if (scope.decided.isOpen) return;
      const limit = this.#limitOf(agent);
      if (limit) return this.#refuse(scope, limit);
      note({type: 'tool-start', id: String(steps), kind: 'other', title: 'work'});
    }
    this.completed.set(id, (this.completed.get(id) ?? 0) + 1);
    note({type: 'text', text: 'Done.'});
    note({type: 'completed'});
  };

  /** A host that dies may take its news with it. */
  forgetNews(): void {
    for (const limit of [...this.#limits.values()].flat()) limit.metAt = undefined;
  }

  #judgeStart({spec, log}: Scope, atWork: number): void {
    const {id, provider: agent, maxWaitMs, setup} = spec;
    const limit = this.#limitOf(agent);
    const isKnown = limit?.metAt !== undefined && this.#time.now() - limit.metAt > NEWS_MS && maxWaitMs !== undefined;
    const testers = [...(this.#working.get(agent) ?? [])].filter(
      ({scope, beganAt}) => this.#isAlive(scope) && scope.spec.maxWaitMs && beganAt - (limit?.metAt ?? 0) > NEWS_MS,
    );
    if (atWork > (this.jobs[agent] ?? atWork)) this.troubles.push(`${atWork} calls work with ${agent} at once`);
    if (isKnown && limit.isReported) this.troubles.push(`${id} began before the reset of ${agent}`);
    if (isKnown && testers.length > 1) this.troubles.push(`${testers.length} calls test the limit of ${agent} at once`);
    if (log.history.stage.retry?.kind === 'after-limit' && setup.resume !== this.#sessions.get(id))
      this.troubles.push(`${id} did not go on in its session`);
  }

  #limitOf(agent: string): Limit | undefined {
    const now = this.#time.date();
    return this.#limits.get(agent)?.find(({from, to}) => from <= now && now < to);
  }

  #refuse({note}: Scope, limit: Limit): void {
    this.hits++;
    limit.metAt ??= this.#time.now();
    const retryAt = limit.isReported ? new Date(limit.to).toISOString() : undefined;
    note({type: 'failed', code: 'RATE_LIMITED', reason: 'quota', message: 'It is used up.', retryAt});
  }
}
