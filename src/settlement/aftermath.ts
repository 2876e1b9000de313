import type {Fact, RangeFinding, TeardownStep} from './facts.js';
import type {Exit, ProcessReport} from './outcome.js';
import {excerpt} from './text.js';

const UNCONFIRMED: RangeFinding = {
  range: 'unobservable',
  evidence: [],
  reaped: [],
  survivors: [],
  doubt: 'no scan confirmed that it was empty',
};

/** What became of a call's processes. A range counts as occupied until a scan says otherwise. */
export class Aftermath {
  #step: TeardownStep | undefined;
  /** The command, while the latest launch is a prepare. */
  #prepare: string | undefined;
  #exit: Exit | null = null;
  #stderrTail = '';
  readonly #ranges = new Map<string, RangeFinding>();

  add(fact: Fact): void {
    const wasPrepared = this.#prepare !== undefined && (fact.type === 'launch' || fact.type === 'spawn-failed');
    // How one process ended must not pass for the next one's.
    if (fact.type === 'retry' || wasPrepared) this.#forgetEnding();
    if (fact.type === 'launch') this.#prepare = fact.prepare;
    switch (fact.type) {
      case 'launch':
      case 'spawned':
        if (!this.#ranges.has(fact.token)) this.#ranges.set(fact.token, UNCONFIRMED);
        break;
      case 'spawn-failed':
        if (this.#ranges.get(fact.token) === UNCONFIRMED) this.#ranges.delete(fact.token);
        break;
      case 'range':
        this.#ranges.set(fact.token, fact);
        break;
      case 'teardown':
        this.#step = fact.step;
        break;
      case 'exit':
        this.#exit = {code: fact.code, signal: fact.signal};
        break;
      case 'stderr':
        this.#stderrTail = fact.tail;
        break;
    }
  }

  #forgetEnding(): void {
    this.#step = undefined;
    this.#exit = null;
    this.#stderrTail = '';
  }

  get report(): ProcessReport {
    const findings = [...this.#ranges.values()];
    return {
      range: findings.find(finding => finding.range !== 'empty')?.range ?? 'empty',
      evidence: [...new Set(findings.flatMap(finding => finding.evidence))],
      exit: this.#exit,
      reaped: findings.flatMap(finding => finding.reaped),
      survivors: findings.flatMap(finding => finding.survivors),
      stderrTail: this.#stderrTail,
    };
  }

  /** The exit status and the last lines of stderr, as far as they are known. */
  get lastWords(): string {
    const exit = this.#exit;
    const status = exit ? ` It ended with ${exit.signal ?? `exit code ${exit.code}`}.` : '';
    return status + this.lastLines;
  }

  get lastLines(): string {
    const lines = this.#stderrTail.split('\n').filter(line => line.trim() !== '');
    const quoted = lines.slice(-5).map(line => `\n  ${excerpt(line.slice(-400), 400)}`);
    return quoted.length > 0 ? ` Its last stderr lines:${quoted.join('')}` : '';
  }

  /** Why the range is not known to be empty. */
  get diagnosis(): string {
    const problems = [...this.#ranges.values()].flatMap(({survivors, doubt}) => [
      ...survivors.map(({pid, command, why}) => `pid ${pid} (${excerpt(command, 80)}) is still alive: ${why}`),
      ...(doubt === undefined ? [] : [`the range could not be read: ${doubt}`]),
    ]);
    const stage = this.#step ? `reached ${this.#step}` : 'took no step';
    return `Teardown ${stage}, and ${problems.join('; ')}. Look for what is left and end it by hand.`;
  }
}
