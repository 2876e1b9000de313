// Whether the reviewers can run is found out before the first turn, and not after a night's work.
import {inspecting} from '../../agent/inspecting.js';
import {invocationOf} from '../../agent/invocation.js';
import {CallFailure, messageOf} from '../../base/errors.js';
import type {Inspection, Provider} from '../../contract.js';
import type {Fact} from '../../outcome/facts.js';
import {unreviewed} from '../../outcome/verdicts.js';
import type {Spec} from '../../request/spec.js';
import {findSandbox} from '../sandbox/confinement.js';
import {inScope, type Scope} from '../scope.js';
import {launchPlanOf} from '../turn/launch-plan.js';
import {InnerCalls, specOfReviewer} from './inner-call.js';

const WITHOUT_SANDBOX =
  'To let reviewers run with your rights, in a copy that is thrown away, pass --review-permissions full (`reviewPermissions`).';

/** It spends no tokens, and starts a reviewer only where there is reason to doubt its sandbox. */
export async function tryReviewers(scope: Scope): Promise<void> {
  const {call, spec} = scope;
  const given = {platform: call.system.platform, stateDir: call.shared.stateDir};
  for (const [place, reviewer] of (spec.reviewOf ? [] : (spec.review ?? [])).entries()) {
    const provider = call.task.reviewers[place] as Provider;
    // It asks no model, so it waits for neither a reset nor a place.
    const own = {...specOfReviewer(scope, reviewer, 'unsent', {}), maxWaitMs: undefined, jobs: undefined};
    const invocation = invocationOf(provider, own.setup);
    if ('problem' in invocation)
      return scope.note({
        type: 'fault',
        ...unreviewed(provider.name, {code: 'SPAWN_FAILED', message: invocation.problem}),
      });
    const planning = provider.folders && launchPlanOf(provider, own, given);
    const refusal = await scope.until(Promise.resolve(planning).then(() => undefined, messageOf));
    const problem = refusal ?? (await sandboxProblemOf(scope, provider, own));
    if (problem)
      throw new CallFailure(
        'SANDBOX_UNAVAILABLE',
        `The reviewer ${provider.name} could not run. ${problem} ${WITHOUT_SANDBOX}`,
        'review',
      );
  }
}

/** Codex reads files only with commands, and where the bridge's sandbox starts, so does its own. */
async function sandboxProblemOf(scope: Scope, provider: Provider, spec: Spec): Promise<string | undefined> {
  const {call} = scope;
  if (provider.protocol !== 'codex' || spec.setup.permissions === 'full') return undefined;
  const ours = await scope.until(findSandbox(call.system.platform, [spec.setup.cwd]));
  if (!ours || 'wrap' in ours) return undefined;
  const found: Inspection = {};
  const isOfRange = (fact: Fact): boolean => ['accepted', 'settled'].includes(fact.type) || 'token' in fact;
  let problem: string | undefined;
  await inScope(call, scope.spec, async own => {
    const {error} = (await new InnerCalls(own).run(inspecting(provider, found), spec, isOfRange))?.outcome ?? {};
    problem = error?.code === 'SANDBOX_UNAVAILABLE' ? error.message : found.sandbox?.problem;
  });
  return problem;
}
