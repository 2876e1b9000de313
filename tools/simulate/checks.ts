// Holds each call to the ten invariants, by what its agents, its caller and the kernel saw.

import {isDeepStrictEqual} from 'node:util';
import type {Outcome} from '../../src/index.js';
import type {Account} from './agent.js';
import type {Caller, Seen} from './caller.js';
import type {Folder} from './files.js';
import type {CallPlan} from './plan.js';
import {COMMAND} from './protocols.js';
import type {World} from './world.js';

const SLACK_MS = 250;
/** A crash may cost the last 100 ms of text. */
const UNSTORED_MS = 100 + SLACK_MS;
const LEVELS = ['read-only', 'workspace-write', 'full'];

/** `isOrphan`: its host crashed before it had settled, so `outcome` is the journal's. */
type Case = {
  world: World;
  plan: CallPlan;
  seen: Seen;
  outcome: Outcome;
  agent: Account;
  folder: Folder;
  isOrphan: boolean;
  crashedAt?: number;
};
type Check = (call: Case) => Iterable<string>;

export type Finding = {invariant: string; call?: string; what: string};

function* total({world, seen, outcome, isOrphan}: Case): Iterable<string> {
  if (!isOrphan && seen.outcomeEvents !== 1) yield `${seen.outcomeEvents} outcome events`;
  if (!isOrphan && world.facts.findLast(([, id]) => id === outcome.id)?.[2].type !== 'settled')
    yield 'a fact follows its end';
  const endingOf = ({kind, turn, text}: Outcome): unknown => ({kind, turn, text});
  const others = [world.stored.get(outcome.id) ?? [], world.told.filter(({id}) => id === outcome.id)].flat();
  const isUnrecorded = outcome.warnings.some(warning => warning.startsWith('The outcome was not recorded'));
  if (!isUnrecorded && others.some(other => !isDeepStrictEqual(endingOf(other), endingOf(outcome))))
    yield 'it has two outcomes';
}

function* bounded({world, plan, seen, agent: {conclusion}, isOrphan, crashedAt}: Case): Iterable<string> {
  const {timeoutMs, teardownMs, retries} = plan.request;
  const {crash, table} = world.plan;
  const isLast = !plan.check && (conclusion?.how !== 'gone' || !(retries || plan.fallback));
  const causes = [Number(seen.acceptedAt) + timeoutMs, seen.cancelledAt, isLast ? conclusion?.at : undefined];
  const from = isOrphan ? Number(crashedAt) : Math.min(...causes.map(at => at ?? Number.POSITIVE_INFINITY));
  const isGuarded = crash?.settledBy !== 'command' && !table;
  const end = isOrphan ? isGuarded && world.kernel.lastEnd.get(plan.id) : seen.settledAt;
  // A release that hangs is a bug, and the scope gives it up only once it has overrun by this much.
  const overrunMs = plan.bug === 'release-hangs' ? Math.max(teardownMs / 5, 256) + 0.6 * teardownMs : 0;
  if (end && end > from + teardownMs + SLACK_MS + overrunMs)
    yield `it ended ${end - from} ms after its cause, with ${teardownMs} to do so`;
}

function* answerSurvives({
  world,
  plan,
  seen,
  outcome: {text, turn},
  agent,
  isOrphan,
  crashedAt,
}: Case): Iterable<string> {
  const old = seen.heard.filter(({at}) => at < Number(crashedAt) - UNSTORED_MS);
  const isStored = !world.plan.journal && !plan.request.retries && !plan.fallback;
  const owed = isOrphan && turn !== 'completed' ? (isStored ? old : []).map(each => each.text).join('') : agent.said;
  if (turn === 'completed' ? text !== owed : !text.includes(owed))
    yield `${JSON.stringify(text)} lacks ${JSON.stringify(owed)}`;
}

function* firstVerdictWins({
  world,
  plan,
  seen,
  outcome: {turn},
  agent: {conclusion},
  isOrphan,
}: Case): Iterable<string> {
  if (seen.heardTurn && seen.heardTurn !== turn && !(isOrphan && world.plan.journal))
    yield `${seen.heardTurn} became ${turn}`;
  if (!conclusion || conclusion.how === 'gone' || isOrphan || plan.bug === 'observer-throws') return;
  const deadline = Number(seen.acceptedAt) + plan.request.timeoutMs;
  const {cancelledAt = Number.POSITIVE_INFINITY} = seen;
  const isFirst = conclusion.at < deadline && conclusion.at + 1 < cancelledAt;
  if (isFirst && !plan.check && turn !== conclusion.how)
    yield `the agent ${conclusion.how} first, and the turn is ${turn}`;
  if (conclusion.at > Math.min(deadline, cancelledAt) + 1 && turn === 'completed') yield 'a late completion counted';
}

function* noGuessing({world, plan, seen, outcome, agent, isOrphan}: Case): Iterable<string> {
  if (outcome.turn === 'completed' && agent.conclusion?.how !== 'completed') yield 'the agent never completed';
  if (outcome.error?.code === 'HOST_LOST' && !isOrphan) yield 'its host is called lost, and lives';
  // Only its parent can know that a group is still the agent's, once nobody in it has a mark.
  const living = isOrphan ? world.kernel.livingOf(plan.id).filter(({marks}) => marks.length > 0) : seen.living;
  if (outcome.process.range === 'empty' && living.length > 0)
    yield `the range is called empty, and has ${living.length}`;
  if (seen.hasOverlap) yield 'a stage began beside a process of the one before';
  const hasCause =
    world.plan.table ||
    plan.bug === 'scan-throws' ||
    world.kernel.livingOf(plan.id).some(({nature}) => nature === 'unkillable');
  if (outcome.kind === 'teardown-failure' && !hasCause) yield `a needless failure: ${outcome.error.message}`;
}

function* hostUnharmed({seen}: Case): Iterable<string> {
  if (seen.abortListeners > 0) yield 'a listener stays on its signal';
}

function* okIsEarned({world, plan, seen, outcome, agent, isOrphan}: Case): Iterable<string> {
  const {ok, turn, warnings, denials, error} = outcome;
  if (ok && (turn !== 'completed' || outcome.process.range !== 'empty')) yield 'it is ok, and not over';
  if (ok && plan.check && !seen.hasPassedCheck) yield 'it is ok, and its check has not passed';
  if (!ok && !error?.message) yield 'it has no error';
  if (new Set(warnings).size < warnings.length) yield 'a warning stands twice';
  const listed = denials.filter(({detail}) => detail === COMMAND).length;
  if (ok && !isOrphan && agent.wasAllowed === false && (listed === 0 || listed > seen.agents.length))
    yield `a denial is listed ${listed} times`;
  const isCalm = !(world.plan.table || world.plan.journal || isOrphan || world.plan.maxConcurrent);
  if (plan.isHealthy && isCalm && (!ok || warnings.length > 0))
    yield `a healthy call: ${error?.message ?? warnings[0]}`;
}

function* neverLooser({plan, seen}: Case): Iterable<string> {
  const {permissions} = plan.request;
  for (const {level = permissions, wasAllowed} of seen.agents) {
    if (LEVELS.indexOf(level.replace('-access', '')) > LEVELS.indexOf(permissions))
      yield `${permissions} ran as ${level}`;
    if (wasAllowed && permissions !== 'full' && plan.approver !== 'allows') yield 'a command was allowed by nobody';
  }
}

function* workIsKept({world, plan, outcome: {changes, warnings}, folder, isOrphan}: Case): Iterable<string> {
  // A crash, or a journal that is out of order, may cost the warning.
  const mayBeUntold = plan.files?.trouble || world.plan.journal;
  if (warnings.some(warning => warning.includes('snapshot failed')) || (isOrphan && mayBeUntold)) return;
  const listed = changes?.files.map(({path}) => path) ?? [];
  const written = folder.written.filter(name => name.startsWith('agent'));
  // An agent that could not be ended may write after the last snapshot, and the call has to say so.
  const isInDoubt = warnings.some(warning => warning.includes('may lack what they wrote later'));
  const ofAgent = isInDoubt ? written.slice(0, Math.max(listed.length, written.length - 1)) : written;
  if (!isDeepStrictEqual(listed, ofAgent)) yield `its changes are [${listed}], and its agents wrote [${ofAgent}]`;
  if (folder.isOpen && !world.plan.journal) yield 'its workspace was never closed';
}

const CHECKS = {
  Total: total,
  Bounded: bounded,
  'The answer survives': answerSurvives,
  'First verdict wins': firstVerdictWins,
  'No guessing': noGuessing,
  'The host is unharmed': hostUnharmed,
  'ok is earned': okIsEarned,
  'A lower level is never looser': neverLooser,
  "The user's work is never lost": workIsKept,
} satisfies Record<string, Check>;

export function outcomeOf({id, seen}: Caller, {stored}: World): Outcome | undefined {
  return seen.outcome ?? stored.get(id) ?? undefined;
}

function* findingsOfCall(caller: Caller, world: World): Iterable<Finding> {
  const {plan, seen, id, folder} = caller;
  const outcome = outcomeOf(caller, world);
  const {crashedAt} = caller.host ?? world.host;
  // A worker that was never handed its call leaves the same behind as one that died.
  const isOrphan = !seen.outcome && (crashedAt !== undefined || !caller.host);
  const call = plan.id;
  if (world.stored.get(id) === null) yield {invariant: 'Total', call, what: 'the journal has it as unsettled'};
  // A call is on its way to the journal before its agent starts.
  const mayBeUnknown = isOrphan && (seen.agents.length === 0 || world.plan.journal);
  if (!outcome && !mayBeUnknown) yield {invariant: 'Total', call, what: 'it has no outcome'};
  if (!outcome) return;
  const each = {world, plan, seen, outcome, isOrphan, crashedAt, folder, agent: seen.agents.at(-1) ?? {said: ''}};
  for (const [invariant, check] of Object.entries<Check>(CHECKS))
    for (const what of check(each)) yield {invariant, call, what};
}

export function findingsOf(world: World): Finding[] {
  return [
    ...world.kernel.harm.map(what => ({invariant: 'No bystanders', what})),
    ...world.troubles.map(what => ({invariant: 'The host is unharmed', what})),
    ...world.callers.flatMap(caller => [...findingsOfCall(caller, world)]),
  ];
}
