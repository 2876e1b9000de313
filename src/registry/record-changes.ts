import {shareOf, withinTicks} from '../base/budget.js';
import {messageOf} from '../base/errors.js';
import type {CallLog} from '../log/call-log.js';
import {unrecorded} from '../outcome/verdicts.js';
import type {AgentWork} from '../workspace/authorship.js';
import type {Ending} from '../workspace/closing.js';
import type {StoredCalls} from './stored-calls.js';

const BESIDE_SURVIVORS =
  'Processes of the call were left when the second snapshot was taken, so it may lack what they wrote later.';

/** Takes the second snapshot, within the teardown's budget, and notes what it shows. Never rejects. */
export async function recordChanges(
  id: string,
  log: CallLog,
  calls: StoredCalls,
  ending: Omit<Ending, 'hasRun'>,
): Promise<void> {
  const {budget, history} = log;
  const {files, round} = history.stage.attempt;
  const closing = calls.lastingWorkspaces.close(id, {
    ...ending,
    hasRun: history.hasPrompted && history.launchedAt !== undefined,
    isInUse: history.ranges.kept !== undefined,
    round: files ? undefined : round,
    doubt: history.ranges.open.length > 0 ? BESIDE_SURVIVORS : undefined,
  });
  const failed = (cause: string): Awaited<typeof closing> => ({warnings: [unrecorded(cause)]});
  const inTime = await withinTicks(
    {...budget, ms: shareOf(budget, 'snapshot')},
    closing.catch(error => failed(messageOf(error))),
  );
  const {changes, landed, warnings} = inTime ?? failed('it did not fit into --teardown (`teardownMs`)');
  if (landed && !history.task.landed) log.add({type: 'landed', ...landed});
  if (changes) log.add({type: 'changes', ...changes});
  for (const message of warnings) log.add({type: 'caveat', message});
}

/**
 * When the agent's tools ran, as dates. A call's own time stands still while the machine sleeps, so each is counted both from
 * the call's start and back from now.
 */
export function agentWorkIn({history: {transcript}, elapsedMs}: CallLog, acceptedAt: number, now: number): AgentWork {
  // A sub-agent is a tool that lasts all of its life, and reports its own tools.
  const runs = transcript.toolRuns.filter(
    ({kind, from, to = elapsedMs}, _, all) =>
      kind !== 'other' || !all.some(inner => inner.kind !== 'other' && from < inner.from && inner.from < to),
  );
  const tools = [...new Set([acceptedAt, Math.round(now - elapsedMs)])].flatMap(start =>
    runs.map(({title, from, to = elapsedMs + 60_000}) => ({title, from: start + from, to: start + to})),
  );
  return {tools, edited: transcript.changedFiles};
}
