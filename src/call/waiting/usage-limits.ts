import {formatDuration} from '../../base/duration.js';
import type {Fact} from '../../outcome/facts.js';
import {agentsAfter} from '../../outcome/next.js';
import {type Asker, freeAt, isUsageLimit, type Pause, type PauseChange} from '../../outcome/pause.js';
import type {LocalCall} from '../local-call.js';
import type {Scope} from '../scope.js';

/** A timer stands still while the machine sleeps, so the date is read this often. Another process may also have ended the pause. */
const LOOK_MS = 10_000;
/** While a call of another process tests the limit. */
const TEST_LOOK_MS = 250;

/** One call's part in its agents' pauses. Every call tells of a limit that it meets, and one with `maxWaitMs` also waits. */
export class UsageLimits {
  readonly #call: LocalCall;
  /** The agent whose limit this call has asked to test. */
  #tested: string | undefined;
  #asker: Asker | undefined;

  constructor(call: LocalCall) {
    this.#call = call;
  }

  /**
   * Waits until the present agent may be tried, and gives true. It gives false if another of the call's agents is free first, or
   * the call has its verdict. `letGo` gives up what the call must not hold while it waits.
   */
  async awaitReset(scope: Scope, letGo: () => void): Promise<boolean> {
    const {log, shared, system, time} = this.#call;
    const {plan, stages, stage} = log.history;
    const {present, others} = agentsAfter(plan, stages);
    const places = [present, ...others];
    const names = places.map(place => plan.agents[place]?.provider ?? '');
    for (let told: string | undefined; ; ) {
      const pauses = await scope.until(Promise.all(names.map(name => shared.pauses.look(name))));
      if (!pauses) return false;
      const now = system.clock.date();
      const dates = pauses.map(pause => freeAt(pause, now));
      const first = dates.indexOf(Math.min(...dates));
      const [agent = '', pause, waitMs] = [names[first], pauses[first], (dates[first] ?? now) - now];
      if (first > 0 && waitMs === 0) {
        // Only a turn hands over, so the stages before it just go on.
        if (stage.name === 'turn') scope.note({...usedUp(names[0], pauses[0], ''), freeAgent: places[first]});
        return false;
      }
      if (!pause || (waitMs === 0 && (!pause.tester || this.#isTester(pause)))) return true;
      if (pause.isReported && waitMs > time.leftOf('wait')) {
        const advice = ` That is ${formatDuration(waitMs)} from now, and beyond --max-wait (\`maxWaitMs\`). Retry it then. If the limit is gone already, one call without --each and --max-wait ends the pause, such as "subagent-bridge run ${agent} hello".`;
        scope.note(usedUp(agent, pause, advice));
        return false;
      }
      const until = waitMs > 0 ? new Date(pause.until).toISOString() : undefined;
      const waitsFor = until
        ? `the usage limit of ${agent} to reset`
        : `another call to test the usage limit of ${agent}`;
      if (told !== waitsFor + until) scope.note({type: 'queued', waitsFor, until});
      told = waitsFor + until;
      letGo();
      await time.waiting(shared.pauses.wait(until ? Math.min(waitMs, LOOK_MS) : TEST_LOOK_MS, scope.decided));
    }
  }

  /** For a call that holds its places: whether its agent is still free, or this is the one call to test that. */
  async mayGo(scope: Scope): Promise<boolean> {
    const {log, shared, recorder} = this.#call;
    const agent = log.history.provider;
    const seen = await scope.until(shared.pauses.look(agent));
    if (!seen || seen.tester) return !seen || this.#isTester(seen);
    // The others go by its row to tell whether it is alive.
    recorder?.announce();
    this.#tested = agent;
    const pause = await scope.until(this.#change(agent, 'test'));
    return !pause || this.#isTester(pause);
  }

  /** Tells the other calls what the turn's model answers. */
  watchTurn(scope: Scope): void {
    const {stage, provider} = scope.log.history;
    void scope.decided.opened.then(() => {
      const error = stage.verdict?.error;
      if (isUsageLimit(error) && stage.attempt.hasLaunched) void this.#change(provider, 'limit', error?.retryAt);
    });
    if (this.#tested === undefined) return;
    const watch = (fact: Fact): void => {
      if (this.#tested === undefined || stage.verdict?.error || !showsService(fact)) return;
      this.#tested = undefined;
      void this.#change(provider, 'served');
    };
    scope.defer(scope.log.observe(watch));
  }

  giveUpTest(): void {
    if (this.#tested !== undefined) void this.#change(this.#tested, 'left');
    this.#tested = undefined;
  }

  #isTester({tester}: Pause): boolean {
    return tester !== undefined && tester.token === this.#asker?.token;
  }

  #change(agent: string, type: PauseChange['type'], retryAt?: string): Promise<Pause | undefined> {
    const {shared, system, task} = this.#call;
    this.#asker ??= {call: task.spec.id, token: system.random.uuid()};
    return shared.pauses.change(agent, {type, by: this.#asker, retryAt});
  }
}

/** Text does not, since some agents stream the refusal as their answer. */
function showsService(fact: Fact): boolean {
  return (
    fact.type === 'tool-start' || fact.type === 'completed' || (fact.type === 'usage' && fact.usage.outputTokens > 0)
  );
}

function usedUp(agent = '', pause: Pause | undefined, advice: string): Omit<Extract<Fact, {type: 'fault'}>, 'at'> {
  const retryAt = pause?.isReported ? new Date(pause.until).toISOString() : undefined;
  const message = `The usage limit of ${agent} is reached${retryAt ? `, and resets at ${retryAt}` : ''}.${advice}`;
  return {type: 'fault', code: 'RATE_LIMITED', reason: 'quota', message, retryAt};
}
