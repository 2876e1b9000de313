import {brokenInstallIn} from './broken-install.js';
import type {Fact, RangeFinding, RangeIdentity, TeardownStep} from './facts.js';
import type {Exit, ProcessReport} from './outcome.js';
import {excerpt} from './text.js';

const UNCONFIRMED: RangeFinding = {
  range: 'unobservable',
  evidence: [],
  reaped: [],
  survivors: [],
  doubt: 'no scan confirmed that it was empty',
};

/** How one process ended. `prepare` is its command, if it was a prepare. `hasTurn`: it was an agent, and accepted the turn. */
type Ending = {
  prepare?: string;
  hint?: string;
  hasTurn?: boolean;
  step?: TeardownStep;
  exit?: Exit;
  stderrTail?: string;
};

/** What became of a call's processes. A range counts as occupied until a scan says otherwise. */
export class Ranges {
  /** The latest process's. How an earlier one ended must not pass for that. */
  #ending: Ending = {};
  /** The agent's, while `#ending` is a check's. */
  #ofAgent: Ending | undefined;
  readonly #ranges = new Map<string, RangeFinding & Pick<RangeIdentity, 'root'>>();

  add(fact: Fact): void {
    const known = 'token' in fact ? this.#ranges.get(fact.token) : undefined;
    switch (fact.type) {
      case 'retry':
      case 'checking':
        this.#ofAgent = fact.type === 'checking' ? this.#ending : undefined;
        this.#ending = {};
        break;
      case 'launch':
      case 'spawned':
        if (fact.type === 'launch') this.#ending = {prepare: fact.prepare, hint: fact.hint};
        this.#ranges.set(fact.token, known ?? UNCONFIRMED);
        break;
      case 'identified':
        if (known) this.#ranges.set(fact.token, {...known, root: {pid: fact.pid, startedAt: fact.startedAt}});
        break;
      case 'spawn-failed':
        if (this.#ending.prepare !== undefined) this.#ending = {};
        if (known === UNCONFIRMED) this.#ranges.delete(fact.token);
        break;
      case 'range':
        this.#ranges.set(fact.token, {...fact, root: known?.root});
        break;
      case 'started':
        this.#ending.hasTurn = true;
        break;
      case 'teardown':
        this.#ending.step = fact.step;
        break;
      case 'exit':
        this.#ending.exit = {code: fact.code, signal: fact.signal};
        break;
      case 'stderr':
        this.#ending.stderrTail = fact.tail;
        break;
    }
  }

  /** Those that are not confirmed empty. `wasTried`: a teardown has run, and did not empty it. */
  get open(): {identity: RangeIdentity; wasTried: boolean}[] {
    return [...this.#ranges].flatMap(([token, {range, root, left, doubt}]) =>
      range === 'empty' ? [] : {identity: {token, root, members: left}, wasTried: doubt !== UNCONFIRMED.doubt},
    );
  }

  get report(): ProcessReport {
    const findings = [...this.#ranges.values()];
    const {exit = null, stderrTail = ''} = this.#ofAgent ?? this.#ending;
    return {
      range: findings.find(finding => finding.range !== 'empty')?.range ?? 'empty',
      evidence: [...new Set(findings.flatMap(finding => finding.evidence))],
      exit,
      reaped: findings.flatMap(finding => finding.reaped),
      survivors: findings.flatMap(finding => finding.survivors),
      stderrTail,
    };
  }

  /** The exit status, what is wrong with the install, and the last lines of stderr, as far as they are known. */
  get lastWords(): string {
    const {exit, prepare, hasTurn, stderrTail = ''} = this.#ending;
    const status = exit ? ` It ended with ${exit.signal ?? `exit code ${exit.code}`}.` : '';
    const broken = hasTurn || prepare !== undefined ? undefined : brokenInstallIn(stderrTail);
    return status + (broken ? ` ${broken}` : '') + this.lastLines;
  }

  /** What may help an agent that has not come as far as its turn. */
  get hint(): string | undefined {
    return this.#ending.hasTurn ? undefined : this.#ending.hint;
  }

  get lastLines(): string {
    return lastLinesOf(this.#ofAgent ?? this.#ending, 'stderr lines');
  }

  get lastLinesOfCheck(): string {
    return lastLinesOf(this.#ending, 'lines');
  }

  /** Why the range is not known to be empty. */
  get diagnosis(): string {
    const problems = [...this.#ranges.values()].flatMap(({survivors, doubt}) => [
      ...survivors.map(({pid, command, why}) => `pid ${pid} (${excerpt(command, 80)}) is still alive: ${why}`),
      ...(doubt === undefined ? [] : [`the range could not be read: ${doubt}`]),
    ]);
    const {step} = this.#ending;
    const stage = step ? `reached ${step}` : 'took no step';
    return `Teardown ${stage}, and ${problems.join('; ')}. Look for what is left and end it by hand.`;
  }
}

function lastLinesOf({stderrTail = ''}: Ending, what: string): string {
  const lines = stderrTail.split('\n').filter(line => line.trim() !== '');
  const quoted = lines.slice(-5).map(line => `\n  ${excerpt(line.slice(-400), 400)}`);
  return quoted.length > 0 ? ` Its last ${what}:${quoted.join('')}` : '';
}
