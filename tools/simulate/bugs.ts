// Faults in the bridge itself, which no call may hang on or pass to its host.
import type {Step} from '../../src/call/scope.js';
import type {Range} from '../../src/process/range.js';
import type {Fact} from '../../src/settlement/facts.js';
import type {CallPlan} from './plan.js';

type Bug = CallPlan['bug'];

function fail(): never {
  throw new Error('A simulated bug.');
}

/** Puts a step before the agent's. A call is known to it by its provider. */
export function withBuggyStep(steps: Step[], bugOf: (provider: string) => Bug): Step[] {
  return steps.toSpliced(-1, 0, async (scope, next) => {
    const bug = bugOf(scope.spec.provider);
    if (bug === 'step-throws') fail();
    if (bug === 'release-hangs') scope.defer(() => new Promise(() => {}));
    await next();
  });
}

export function observeBuggily(fact: Fact, bug: Bug): void {
  if (bug === 'observer-throws' && fact.type === 'text') fail();
}

export function withBuggyScan(range: Range, bug: Bug): Range {
  return bug === 'scan-throws' ? Object.assign(range, {look: fail}) : range;
}
