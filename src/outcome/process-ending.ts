import {excerpt} from '../base/text.js';
import {brokenInstallIn} from './broken-install.js';
import type {Fact} from './facts.js';
import type {Exit, Verdict} from './outcome.js';
import {failure} from './verdicts.js';

/** The ways in which an agent fails that a sandbox keeps from its own files. */
const MAY_BE_OF_SANDBOX = ['AGENT_EXITED', 'TURN_FAILED', 'PROTOCOL_ERROR', 'AUTH_FAILED'];

/** How the program of one stage ended. */
export class ProcessEnding {
  exit: Exit | null = null;
  stderrTail = '';
  /** It is a shell command, and no agent. */
  isCommand = false;
  #hasAcceptedTurn = false;
  /** What may help an agent that does not come as far as its turn. */
  #hint: string | undefined;

  add(fact: Fact): void {
    // Earlier releases ran `prepare` and the agent in one stage. How the first ended must not pass for the second.
    if (fact.type === 'launch' || (fact.type === 'spawn-failed' && this.isCommand))
      [this.exit, this.stderrTail, this.#hasAcceptedTurn] = [null, '', false];
    if (fact.type === 'launch') [this.isCommand, this.#hint] = [fact.isCommand === true, fact.hint];
    if (fact.type === 'started') this.#hasAcceptedTurn = true;
    if (fact.type === 'exit') this.exit = {code: fact.code, signal: fact.signal};
    if (fact.type === 'stderr') this.stderrTail = fact.tail;
  }

  /** The exit status and the last output are known only after the verdict that the exit gave. */
  explain(given: Verdict): Verdict {
    const verdict = this.#withHint(given);
    if (verdict.turn !== 'failed') return verdict;
    const {code, reason, message} = verdict.error;
    if (code !== 'AGENT_EXITED' && !(code === 'PREPARE_FAILED' && reason === 'exit')) return verdict;
    const {exit} = this;
    const status = exit ? ` It ended with ${exit.signal ?? `exit code ${exit.code}`}.` : '';
    const broken = this.#hasAcceptedTurn || this.isCommand ? undefined : brokenInstallIn(this.stderrTail);
    const lastWords = status + (broken ? ` ${broken}` : '') + this.lastLines('stderr lines');
    return failure({code, reason, message: message + lastWords});
  }

  lastLines(what: string): string {
    const lines = this.stderrTail.split('\n').filter(line => line.trim() !== '');
    const quoted = lines.slice(-5).map(line => `\n  ${excerpt(line.slice(-400), 400)}`);
    return quoted.length > 0 ? ` Its last ${what}:${quoted.join('')}` : '';
  }

  #withHint(verdict: Verdict): Verdict {
    const {code = '', reason, message = ''} = verdict.error ?? {};
    const fits = reason === 'startup' || MAY_BE_OF_SANDBOX.includes(code);
    if (this.#hint === undefined || this.#hasAcceptedTurn || !fits) return verdict;
    return {...verdict, error: {...verdict.error, message: `${message.replace(/\.?$/, '.')} ${this.#hint}`}} as Verdict;
  }
}
