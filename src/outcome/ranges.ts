import {excerpt} from '../base/text.js';
import type {Fact, RangeFinding, RangeIdentity, TeardownStep} from './facts.js';
import type {ProcessReport, RangeState} from './outcome.js';

const UNCONFIRMED: RangeFinding = {
  range: 'unobservable',
  evidence: [],
  reaped: [],
  survivors: [],
  doubt: 'no scan confirmed that it was empty',
};

/** What became of a call's processes. A range counts as occupied until a scan says otherwise. */
export class Ranges {
  /** How far the latest teardown has gone. */
  #step: TeardownStep | undefined;
  readonly #ranges = new Map<string, RangeFinding & Pick<RangeIdentity, 'root'>>();
  #kept: string | undefined;

  add(fact: Fact): void {
    const known = 'token' in fact ? this.#ranges.get(fact.token) : undefined;
    switch (fact.type) {
      case 'launch':
      case 'spawned':
        if (fact.type === 'launch') this.#step = undefined;
        this.#ranges.set(fact.token, known ?? UNCONFIRMED);
        break;
      case 'identified':
        if (known) this.#ranges.set(fact.token, {...known, root: {pid: fact.pid, startedAt: fact.startedAt}});
        break;
      case 'spawn-failed':
        if (known === UNCONFIRMED) this.#ranges.delete(fact.token);
        break;
      case 'range':
        if (this.#kept === fact.token) this.#kept = undefined;
        this.#ranges.set(fact.token, {...fact, root: known?.root});
        break;
      case 'kept':
        this.#kept = fact.token;
        break;
      case 'host-lost':
        this.#kept = undefined;
        break;
      case 'teardown':
        this.#step = fact.step;
        break;
    }
  }

  /** Those that are neither confirmed empty nor kept. `wasTried`: a teardown has run, and did not empty it. */
  get open(): {identity: RangeIdentity; wasTried: boolean}[] {
    return this.#unkept.flatMap(([token, {range, root, left, doubt}]) =>
      range === 'empty' ? [] : {identity: {token, root, members: left}, wasTried: doubt !== UNCONFIRMED.doubt},
    );
  }

  get kept(): RangeIdentity | undefined {
    return this.#kept === undefined ? undefined : {token: this.#kept, root: this.#ranges.get(this.#kept)?.root};
  }

  get #unkept(): [string, RangeFinding & Pick<RangeIdentity, 'root'>][] {
    return [...this.#ranges].filter(([token]) => token !== this.#kept);
  }

  get report(): Omit<ProcessReport<RangeState>, 'exit' | 'stderrTail'> {
    const findings = this.#unkept.map(([, finding]) => finding);
    return {
      range: findings.find(finding => finding.range !== 'empty')?.range ?? 'empty',
      evidence: [...new Set(findings.flatMap(finding => finding.evidence))],
      reaped: findings.flatMap(finding => finding.reaped),
      survivors: findings.flatMap(finding => finding.survivors),
    };
  }

  /** Why the range is not known to be empty. */
  get diagnosis(): string {
    const problems = this.#unkept.flatMap(([, {survivors, doubt}]) => [
      ...survivors.map(({pid, command, why}) => `pid ${pid} (${excerpt(command, 80)}) is still alive: ${why}`),
      ...(doubt === undefined ? [] : [`the range could not be read: ${doubt}`]),
    ]);
    const progress = this.#step ? `reached ${this.#step}` : 'took no step';
    return `Teardown ${progress}, and ${problems.join('; ')}. Look for what is left and end it by hand.`;
  }
}
