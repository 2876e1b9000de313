import {shareOf, withinTicks} from '../../base/budget.js';
import {CallFailure, messageOf} from '../../base/errors.js';
import type {Review} from '../../outcome/facts.js';
import type {History} from '../../outcome/history.js';
import type {CheckReport, Finding} from '../../outcome/outcome.js';
import {keyOf} from '../../request/spec.js';
import type {WorkToReview} from '../../workspace/review/index.js';
import {askHost} from '../authorize.js';
import {consult} from '../review/consult.js';
import {InnerCalls} from '../review/inner-call.js';
import {findingsFeedback} from '../review/prompt.js';
import {tryReviewers} from '../review/trial.js';
import type {Scope} from '../scope.js';
import {endRound} from './end-round.js';
import type {Stage} from './stage.js';
import {earlierWorkersOf, promptsOf} from './tasks.js';

const MOST_EARLIER_FINDINGS = 50;

/** The reviewers judge the whole patch, side by side. None is asked twice about one patch, in the hope of another answer. */
export const review: Stage = {
  isWanted: spec => spec.review !== undefined,

  requireRunnable: tryReviewers,

  async run(scope) {
    const {call, spec, log} = scope;
    await endRound(scope);
    const keys = (spec.review ?? []).map(keyOf);
    const found = scope.decided.isOpen ? undefined : await scope.until(workOf(scope, keys).catch(refuse));
    if (!found) return;
    const {work} = found;
    for (const gap of work.gaps) call.warn(`The review does not cover all of the work. ${gap}`);
    // A task is judged even if nothing was changed, since it may then not be done.
    const isNothing = spec.reviewOf !== undefined && work.files.length === 0;
    const answers = keys.map(key => answerTo(work.id, key, log.history.task.reviews));
    if (!isNothing && answers.includes(undefined)) await askHost(scope, 'review');
    if (scope.decided.isOpen) return;
    const briefing = {...found, earlier: earlierFindings(log.history.task.reviews, work.id)};
    scope.note({
      type: 'reviewing',
      patch: work.id,
      reviewers: isNothing ? [] : call.task.reviewers.map(({name}) => name),
    });
    if (isNothing) return;
    const calls = new InnerCalls(scope);
    const asking = answers.map((answer, place) =>
      answer
        ? scope.note({type: 'reviewed', place, key: answer.key, findings: answer.findings})
        : consult(scope, calls, place, briefing),
    );
    await Promise.all(asking);
  },

  feedback: ({stage, accepted}) => findingsFeedback(stage.details.review?.findings ?? [], accepted.failOn),
};

type Found = {work: WorkToReview; tasks: string[]; check: CheckReport | undefined};

async function workOf(scope: Scope, keys: string[]): Promise<Found> {
  const {call, spec, log} = scope;
  const {workspaces} = call.stored;
  const {reviews} = log.history.task;
  scope.defer(budget => {
    const closing = workspaces.closeReview(spec.id).catch(() => {});
    return withinTicks({...budget, from: budget.clock.now(), ms: shareOf(budget, 'tidyUp')}, closing);
  });
  const {earlier, tasks, check} = await backgroundOf(scope);
  const isAnswered = (patch: string): boolean => keys.every(key => answerTo(patch, key, reviews));
  const work = await workspaces.openReview(spec.id, {
    ...{cwd: spec.setup.cwd, origin: call.task.spec.setup.cwd, subject: spec.reviewOf, earlier},
    isToLand: spec.land === true,
    check: check?.command ?? '',
    known: reviews.map(({patch}) => patch).filter(isAnswered),
    reviewers: call.task.reviewers.map(({supports}) => ({
      mayWrite: spec.reviewPermissions === 'full',
      skipsInstructionFiles: supports.includes('skipInstructionFiles'),
    })),
  });
  return {work, tasks, check};
}

/** Which other calls have done the work, what they were asked, and how its check went. */
async function backgroundOf(scope: Scope): Promise<Omit<Found, 'work'> & {earlier: string[]}> {
  const {call, spec, log} = scope;
  if (!spec.reviewOf) {
    const earlier = earlierWorkersOf(scope);
    const tasks = await promptsOf(scope, earlier, spec.prompt, ...call.steers.texts);
    return {earlier, tasks, check: lastCheckIn(log.history)};
  }
  const given = spec.reviewOf.hasTask ? [spec.prompt] : [];
  if (spec.reviewOf.call === undefined) return {earlier: [], tasks: given, check: undefined};
  const {stored} = call;
  const {conversation, seq} = await stored.entry(spec.reviewOf.call);
  const members = await stored.store.conversation(conversation);
  // A copy has the work of the later calls too.
  const isCopy = (await stored.store.spec(spec.reviewOf.call))?.worktree;
  const ids = members.filter(each => isCopy || each.seq <= seq).map(({id}) => id);
  const check = (await stored.outcome(ids.at(-1) ?? ''))?.check;
  return {earlier: ids.slice(0, -1), tasks: await promptsOf(scope, ids, ...given), check};
}

function lastCheckIn({stages, task}: History): CheckReport | undefined {
  return stages.findLast(({name}) => name === 'check')?.details.check ?? task.past?.check;
}

function answerTo(patch: string, key: string, reviews: Review[]): Review | undefined {
  return reviews.findLast(each => each.patch === patch && each.key === key);
}

/** The newest, each once. */
function earlierFindings(reviews: Review[], patch: string): Finding[] {
  const findings = reviews.flatMap(each => (each.patch === patch ? [] : each.findings));
  return [...new Map(findings.map(each => [`${each.path} ${each.title}`, each])).values()].slice(
    -MOST_EARLIER_FINDINGS,
  );
}

function refuse(error: unknown): never {
  const message = `The work was not reviewed, since its patch could not be made: ${messageOf(error).replace(/\.$/, '')}.`;
  throw new CallFailure('REVIEW_FAILED', message, 'unreviewed');
}
