import {excerpt} from '../../base/text.js';
import type {Rules} from '../arbiter.js';
import type {Fact} from '../facts.js';
import type {CheckReport, Outcome, Verdict} from '../outcome.js';
import type {ProcessEnding} from '../process-ending.js';
import {COMPLETED, failure, STUCK} from '../verdicts.js';
import type {Context} from './context.js';

/** The request's `check`. Its exit status is the verdict. */
export class CheckRules implements Rules {
  static readonly NOT_RUN = failure({
    code: 'CHECK_FAILED',
    message: 'The check was not run beside what is left of the agent.',
  });

  readonly #report: CheckReport = {command: '', ok: false, exit: null, outputTail: ''};
  /** What to add if it fails. */
  #hint: string | undefined;
  #hasObstacle = false;
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  judge(fact: Fact, isOver: boolean): Verdict | undefined {
    const report = this.#report;
    if (fact.type === 'command') [report.command, this.#hint] = [fact.command, fact.hint];
    if (fact.type === 'obstacle') this.#hasObstacle = true;
    if (fact.type === 'stderr') report.outputTail = fact.tail;
    if (fact.type === 'spawn-failed') return this.#failed(`did not run: ${fact.message}`);
    if (fact.type !== 'exit' || report.exit) return undefined;
    report.exit = {code: fact.code, signal: fact.signal};
    // A command that exits with 0 because it was told to stop has not passed.
    report.ok = !isOver && fact.code === 0;
    if (report.ok) return COMPLETED;
    return this.#failed(`ended with ${fact.signal ?? `exit code ${fact.code}`}${this.#hint ? `. ${this.#hint}` : ''}`);
  }

  isMendable({error}: Verdict): boolean {
    return error?.code === 'CHECK_FAILED' && error.reason !== 'stuck' && !this.#hasObstacle;
  }

  explain(verdict: Verdict, process: ProcessEnding): Verdict {
    if (verdict.error?.code !== 'CHECK_FAILED') return verdict;
    return failure({...verdict.error, message: verdict.error.message + process.lastLines('lines')});
  }

  get details(): Partial<Outcome> {
    // The stage may end before it has come to its command.
    return this.#report.command === '' && !this.#report.exit ? {} : {check: {...this.#report}};
  }

  #failed(how: string): Verdict {
    const message = `The agent completed, but the check "${excerpt(this.#report.command)}" ${how.replace(/\.$/, '')}.`;
    if (!this.#context.hasFailedBefore()) return failure({code: 'CHECK_FAILED', message});
    return failure({code: 'CHECK_FAILED', reason: 'stuck', message: `${message} ${STUCK}`});
  }
}
