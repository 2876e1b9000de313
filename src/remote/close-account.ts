import type {Ending} from '../changes/ledger.js';
import type {CallLog} from '../log/call-log.js';
import {messageOf} from '../settlement/errors.js';
import {unaccounted} from '../settlement/verdicts.js';
import {shareOf, withinTicks} from '../time/budget.js';
import type {StoredCalls} from './stored-calls.js';

const BESIDE_SURVIVORS =
  'Processes of the call were left when the second snapshot was taken, so it may lack what they wrote later.';

/** Takes the second snapshot, within the teardown's budget, and notes what it shows. Never rejects. */
export async function closeAccount(id: string, log: CallLog, calls: StoredCalls, ending: Ending): Promise<void> {
  const {budget, arbiter} = log;
  const closing = calls.lastingLedger.close(id, {
    ...ending,
    doubt: arbiter.ranges.open.length > 0 ? BESIDE_SURVIVORS : undefined,
  });
  const failed = (cause: string): Awaited<typeof closing> => ({warnings: [unaccounted(cause)]});
  const inTime = await withinTicks(
    {...budget, ms: shareOf(budget, 'snapshot')},
    closing.catch(error => failed(messageOf(error))),
  );
  const {changes, warnings} = inTime ?? failed('it did not fit into --teardown (`teardownMs`)');
  if (changes) log.add({type: 'changes', ...changes});
  for (const message of warnings) log.add({type: 'caveat', message});
}
