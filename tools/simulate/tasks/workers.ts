// Stands in for the processes of a task: its agent, its reviewers and its check. They keep their own account of what they did.
import type {Scope} from '../../../src/call/scope.js';
import {endRound} from '../../../src/call/stages/end-round.js';
import {STAGES} from '../../../src/call/stages/index.js';
import type {Stages} from '../../../src/call/stages/stage.js';
import {beginTurn} from '../../../src/call/stages/turn.js';
import type {Spec} from '../../../src/request/spec.js';
import type {Dice} from '../../dice.js';
import type {Repository} from './repository.js';

const FINDING = {severity: 'high', path: 'a', line: 1, title: 'FAULT', detail: ''};
const USAGE = {inputTokens: 1, outputTokens: 1};

export class Workers {
  readonly troubles: string[] = [];
  /** The trees that have passed the check, each with whether nothing else was in the copy. */
  readonly passed = new Set<string>();
  /** By the reviewer and the work: whether its stored answer approves. */
  readonly answers = new Map<string, boolean>();
  /** From now on nothing fails. */
  isCalm = false;
  /** The agent's last turn is stored as completed, and nothing has found fault with the work since. */
  #isDone = false;
  #hasCompleted = false;
  readonly #dice: Dice;
  readonly #repository: Repository;
  readonly #isAlive: (scope: Scope) => boolean;

  constructor(dice: Dice, repository: Repository, isAlive: (scope: Scope) => boolean) {
    this.#dice = dice;
    this.#repository = repository;
    this.#isAlive = isAlive;
  }

  readonly stages: Stages = {
    ...STAGES,
    turn: {...STAGES.turn, run: scope => this.#turn(scope)},
    check: {...STAGES.check, requireRunnable: undefined, run: scope => this.#check(scope)},
    review: {...STAGES.review, requireRunnable: undefined},
  };

  /** A stored fact of the task's own call. */
  stored({type, ...fact}: {type: string; findings?: unknown[]; code?: unknown}, stage: string): void {
    if (type === 'completed' && stage === 'turn') [this.#isDone, this.#hasCompleted] = [true, true];
    if (type === 'conflict' || fact.findings?.length || (type === 'exit' && fact.code !== 0)) this.#isDone = false;
  }

  #fails(share: number): boolean {
    return !this.isCalm && this.#dice.chance(share);
  }

  async #turn(scope: Scope): Promise<void> {
    const spec = await beginTurn(scope);
    await scope.until(Promise.resolve(scope.call.snapshots?.taken));
    if (!spec || scope.decided.isOpen || !this.#isAlive(scope)) return;
    const {note} = scope;
    note({type: 'launch', token: 'agent'});
    note({type: 'range', token: 'agent', range: 'empty', evidence: [], reaped: [], survivors: []});
    note({type: 'session', sessionId: spec.setup.resume ?? `of ${spec.provider}`});
    note({type: 'ask', action: 'start', text: ''});
    if (scope.decided.isOpen || !this.#isAlive(scope)) return;
    const text = scope.call.beginning.parent ? this.#review(spec) : this.#work(spec);
    note({type: 'tool-start', id: 'tool', kind: 'edit', title: 'a'});
    note({type: 'usage', usage: USAGE});
    if (this.#fails(0.08))
      return note({type: 'failed', code: 'RATE_LIMITED', message: '', reason: this.#dice.pick(['quota', undefined])});
    note({type: 'text', text});
    note({type: 'completed'});
  }

  #work({prompt}: Spec): string {
    const repository = this.#repository;
    if (this.#isDone) this.troubles.push('a turn was done twice');
    if (this.#hasCompleted && !/The check of|FAULT|conflicts with/.test(prompt))
      this.troubles.push('a turn was not told what to mend');
    repository.isClean = false;
    if (this.#fails(0.1)) return 'No change.';
    repository.edit();
    repository.hasMarkers &&= this.#fails(0.2);
    return 'Done.';
  }

  #review({prompt, provider}: Spec): string {
    const {work} = this.#repository;
    if (prompt.includes('The patch:') && !prompt.includes(`work ${work}.`))
      this.troubles.push('a reviewer saw old work');
    if (this.answers.has(`${provider} ${work}`)) this.troubles.push('a reviewer was asked twice about one change');
    return this.#fails(0.08) ? 'Fine.' : JSON.stringify({findings: this.#fails(0.25) ? [FINDING] : []});
  }

  async #check(scope: Scope): Promise<void> {
    const repository = this.#repository;
    await scope.run(
      endRound,
      () => scope.note({type: 'command', stage: 'check', command: 'test'}),
      () => scope.call.snapshots?.beforeCheck(scope),
    );
    if (scope.decided.isOpen || !this.#isAlive(scope)) return;
    const passes = !repository.hasMarkers && !this.#fails(0.25);
    if (passes) this.passed.add(`${repository.tree} ${repository.isClean}`);
    if (scope.spec.land && repository.work > 0 && this.#fails(0.08)) repository.edit();
    scope.note({type: 'exit', code: passes ? 0 : 1, signal: null});
  }
}
