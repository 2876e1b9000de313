// A call's outcome is a fold over its stages. Two things decide how it ended, and neither stands in for the other: the verdict,
// and the last scan of each range.
import {findingsText} from './findings.js';
import type {History} from './history.js';
import type {AttemptReport, Ending, Outcome, Verdict} from './outcome.js';
import {roundsOf} from './rounds.js';
import {RULES} from './rules/index.js';
import type {StageRecord} from './stage-record.js';
import {blankTurn, hostLost, NO_ANSWER, ofWaitAlone} from './verdicts.js';

export function outcomeOf(history: History): Outcome {
  const {stage, transcript, plan, task, usage} = history;
  const ofAttempt = history.stages.filter(({attempt}) => attempt === stage.attempt);
  // The outcome's exit status and timings are the agent's, if the call has come that far.
  const {process, times} = ofAttempt.find(({name}) => name === 'turn') ?? stage;
  const {details, isBlank, lacksAnswer} = transcript;
  const isCompleted = history.verdict?.turn === 'completed';
  // A review by itself has no turn, and a landing may have none.
  if (isCompleted && isBlank && task.past?.hasCompleted !== true && plan.stages.includes('turn'))
    details.warnings.push(blankTurn(process.lastLines('stderr lines')));
  if (isCompleted && lacksAnswer) details.warnings.push(NO_ANSWER);
  details.warnings.push(...history.spending.doubts(transcript.shares));
  const earlierCheck = stage.attempt.number === 1 && task.past?.check;
  const ofStages: Partial<Outcome> = Object.assign({}, ...ofAttempt.map(each => each.details));
  const hasRounds = plan.rounds !== undefined || history.stages.some(({attempt}) => attempt.files);
  return {
    id: history.accepted.id,
    provider: history.provider,
    ...endingOf(history, process),
    ...details,
    ...(!plan.stages.includes('turn') && {text: reviewText(ofStages, isCompleted)}),
    ...(usage && {usage}),
    ...(earlierCheck && {check: earlierCheck}),
    ...(ofStages as object),
    ...(hasRounds && {rounds: roundsOf(history)}),
    ...(task.landed && {landed: task.landed}),
    ...((plan.retries > 0 || plan.agents.length > 1) && {attempts: attemptsOf(history)}),
    timings: {
      totalMs: history.lastAt,
      ...span('startupMs', times.spawned, times.started),
      ...span('turnMs', times.started, times.verdict),
      ...span('teardownMs', times.verdict, times.range),
    },
  };
}

/** The answer of a call that only reviews. */
function reviewText({review}: Partial<Outcome>, isCompleted: boolean): string {
  if (review?.findings.length) return findingsText(review.findings);
  if (!isCompleted) return '';
  return review?.ok ? 'No findings.' : 'Nothing to review: there is no change, so no reviewer was asked.';
}

function endingOf(history: History, {exit, stderrTail}: StageRecord['process']): Ending {
  const verdict = verdictOf(history);
  const {range, evidence, reaped, survivors} = history.ranges.report;
  const report = {evidence, exit, reaped, survivors, stderrTail};
  if (range !== 'empty') {
    const cause = verdict.error && {cause: verdict.error};
    const error = {code: 'TEARDOWN_FAILED', message: history.ranges.diagnosis, ...cause} as const;
    return {kind: 'teardown-failure', ok: false, turn: verdict.turn, error, process: {range, ...report}};
  }
  if (verdict.turn === 'completed')
    return {kind: 'result', ok: true, ...verdict, process: {range: history.ranges.kept ? 'kept' : range, ...report}};
  // A joiner sees nothing of the processes of the call that it has waited for.
  const process = {range: history.isJoiner ? ('unobservable' as const) : range, ...report};
  if (verdict.turn === 'timed-out') return {kind: 'timeout', ok: false, ...verdict, process};
  return {kind: 'result', ok: false, ...verdict, process};
}

function verdictOf({stage, verdict, choices: [due], ranges, isJoiner, isRecovered, transcript}: History): Verdict {
  const reached = verdict ?? (stage.verdict?.error && stage.verdict);
  if (reached) return isJoiner ? ofWaitAlone(reached) : stage.explained(reached);
  // A living host leaves out a stage that is due only beside a range that is not confirmed empty.
  const notRun = due && (ranges.open.length > 0 || !isRecovered) ? RULES[due.name].notRun : undefined;
  // A living host always reaches a verdict, so facts without one are those of a host that died.
  return notRun ?? hostLost(transcript.doing);
}

function attemptsOf(history: History): AttemptReport[] {
  const lastOfEach = history.stages.filter(({attempt}, index, all) => attempt !== all[index + 1]?.attempt);
  return lastOfEach.flatMap(stage => {
    const {provider, transcript, hasLaunched} = stage.attempt;
    const isLast = stage === history.stage;
    if ((isLast || stage.retry?.kind === 'after-limit') && !hasLaunched) return [];
    const {sessionId, shares} = transcript;
    const usage = shares.at(-1)?.usage;
    return {
      // The first release had no `fallback`, and its outcomes do not say who made an attempt.
      ...(history.accepted.fallback && {provider}),
      ...(!isLast && stage.verdict ? stage.explained(stage.verdict) : verdictOf(history)),
      ...(sessionId !== undefined && {sessionId}),
      ...(usage && {usage}),
    };
  });
}

function span(name: string, from?: number, to?: number): Record<string, number> {
  return from === undefined || to === undefined || to < from ? {} : {[name]: to - from};
}
