import type {Fact} from './facts.js';
import type {CheckReport, Verdict} from './outcome.js';
import {checkFailed} from './verdicts.js';

/** The request's `check` in one attempt. From its beginning, what is told of a process is told of it and not of the agent. */
export class CheckRun {
  readonly report: CheckReport;
  /** What to say if it fails. */
  readonly #hint: string | undefined;

  constructor({command, hint}: {command: string; hint?: string}) {
    this.#hint = hint;
    this.report = {command, ok: false, exit: null, outputTail: ''};
  }

  /** The verdict that this fact gives, if any. `isOpen`: there is none yet, so an exit is the command's own. */
  add(fact: Fact, isOpen: boolean): Verdict | undefined {
    const {report} = this;
    if (fact.type === 'stderr') report.outputTail = fact.tail;
    if (fact.type === 'spawn-failed') return checkFailed(report.command, `did not run: ${fact.message}`);
    if (fact.type !== 'exit') return undefined;
    report.exit = {code: fact.code, signal: fact.signal};
    report.ok = isOpen && fact.code === 0;
    return report.ok
      ? {turn: 'completed'}
      : checkFailed(
          report.command,
          `ended with ${fact.signal ?? `exit code ${fact.code}`}${this.#hint ? `. ${this.#hint}` : ''}`,
        );
  }
}
