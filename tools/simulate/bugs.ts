// Faults in the bridge itself, which no call may hang on or pass to its host.
import {STAGES} from '../../src/call/stages/index.js';
import type {Stage, Stages} from '../../src/call/stages/stage.js';
import type {Fact} from '../../src/outcome/facts.js';
import type {Range} from '../../src/process/range.js';
import type {CallPlan} from './plan.js';

type Bug = CallPlan['bug'];

function fail(): never {
  throw new Error('A simulated bug.');
}

/** Each call has its bug in its last stage. */
export function buggyStages(bugOf: (id: string) => Bug): Stages {
  const withBug = (stage: Stage): Stage => ({
    ...stage,
    run(scope) {
      const {plan, stage: record} = scope.log.history;
      const bug = record.name === plan.stages.at(-1) && bugOf(scope.spec.id);
      if (bug === 'stage-throws') fail();
      if (bug === 'release-hangs') scope.defer(() => new Promise(() => {}));
      return stage.run(scope);
    },
  });
  return Object.fromEntries(Object.entries(STAGES).map(([name, stage]) => [name, withBug(stage)])) as Stages;
}

export function observeBuggily(fact: Fact, bug: Bug): void {
  if (bug === 'observer-throws' && fact.type === 'text') fail();
}

export function withBuggyScan(range: Range, bug: Bug): Range {
  return bug === 'scan-throws' ? Object.assign(range, {look: fail}) : range;
}
