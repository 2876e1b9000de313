import type {Candidate} from '../outcome/facts.js';
import {type Allowance, allowanceOf} from '../outcome/spending.js';
import {LANDING, type StageName, WORK} from '../outcome/stages.js';
import {roundsOf} from '../request/spec.js';
import type {Scope} from './scope.js';

/** The stages that the call wants, before its landing and in it. */
export function stagesOf({spec, call}: Scope): {stages: StageName[]; landing: StageName[]} {
  const isWanted = (name: StageName): boolean => call.shared.stages[name].isWanted(spec);
  // There, only a check has a use for what is prepared.
  const landing = LANDING.filter(name => isWanted(name) && (name !== 'prepare' || isWanted('check')));
  return {stages: WORK.filter(isWanted), landing: isWanted('land') ? landing : []};
}

/** Opens the call's log with its plan. */
export function accept(scope: Scope): void {
  const {call, spec, note} = scope;
  const {stages, landing} = stagesOf(scope);
  const {providers, validator} = call.task;
  const candidate = (own: Allowance & {provider: string}, index: number): Candidate => ({
    provider: own.provider,
    canResume: providers[index]?.supports.includes('resume'),
    ...allowanceOf(own),
  });
  const fallback = (spec.fallback ?? []).map((successor, index) => candidate(successor, index + 1));
  const {id, retries, ownBudget, failOn} = spec;
  const plan = {stages, ...(landing.length > 0 && {landing}), retries, rounds: roundsOf(spec), fallback};
  const waiting = spec.maxWaitMs !== undefined && {mayWait: true};
  note({type: 'accepted', id, ...candidate(spec, 0), hasSchema: !!validator, ...plan, ownBudget, failOn, ...waiting});
  for (const message of spec.warnings) note({type: 'caveat', message});
  const {stop} = call.beginning.queued ?? {};
  if (stop) for (const fact of [{type: 'queued'} as const, stop]) note(fact);
}
