import type {Budget} from '../base/budget.js';
import {messageOf} from '../base/errors.js';
import type {RangeIdentity, Untimed} from '../outcome/facts.js';
import {outcomeOf} from '../outcome/fold.js';
import type {Outcome} from '../outcome/outcome.js';
import type {System} from '../process/system.js';
import type {Validator} from '../request/schema.js';
import {checkAnswer} from './answer-check.js';
import type {CallLog} from './call-log.js';

export type EndRange = (range: RangeIdentity, budget: Budget) => Promise<Untimed[]>;

export type Settling = {
  /** Ranges that nobody else will end. */
  abandoned: RangeIdentity[];
  endRange: EndRange;
  validator: Validator | undefined;
  /** Notes what became of the call's files, once nothing writes them. Never rejects. */
  recordChanges: (() => Promise<void>) | undefined;
  /** Gives the outcome that counts, since another process may have stored one first. */
  store(outcome: Outcome, open: RangeIdentity[]): Promise<Outcome>;
};

/** The end of every call, in its own host and in recovery. Never rejects. */
export async function settle(log: CallLog, system: System, settling: Settling): Promise<Outcome> {
  const {abandoned, endRange, validator, recordChanges, store} = settling;
  const {history, budget} = log;
  const endings = await Promise.allSettled(abandoned.map(range => endRange(range, budget)));
  // A range whose ending failed stays unconfirmed, and the outcome says so.
  for (const ending of endings) if (ending.status === 'fulfilled') for (const fact of ending.value) log.add(fact);
  if (validator || recordChanges)
    await Promise.all([validator && checkAnswer(log, validator, system), recordChanges?.()]);
  log.add({type: 'settled'});
  const outcome = outcomeOf(history);
  const open = history.ranges.open.map(({identity}) => identity);
  return store(outcome, open).catch(error => ({
    ...outcome,
    warnings: [...outcome.warnings, `The outcome was not recorded. ${messageOf(error)}`],
  }));
}
