import type {Validate} from '../request/schema.js';
import {messageOf} from '../settlement/errors.js';
import type {Check, RangeIdentity, Untimed} from '../settlement/facts.js';
import type {Outcome} from '../settlement/outcome.js';
import {type Budget, leftOf, shareOf} from '../time/budget.js';
import {within} from '../time/clock.js';
import type {CallLog} from './call-log.js';

export type EndRange = (range: RangeIdentity, budget: Budget) => Promise<Untimed[]>;

export type Settling = {
  /** Ranges that nobody else will end. */
  abandoned: RangeIdentity[];
  endRange: EndRange;
  validate: Validate | undefined;
  /** Gives the outcome that counts, since another process may have stored one first. */
  store(outcome: Outcome, open: RangeIdentity[]): Promise<Outcome>;
};

/** The end of every call, in its own host and in recovery. Never rejects. */
export async function settle(log: CallLog, {abandoned, endRange, validate, store}: Settling): Promise<Outcome> {
  const {arbiter, budget} = log;
  const endings = await Promise.allSettled(abandoned.map(range => endRange(range, budget)));
  // A range whose ending failed stays unconfirmed, and the outcome says so.
  for (const ending of endings) if (ending.status === 'fulfilled') for (const fact of ending.value) log.add(fact);
  if (validate) await checkAnswer(log, validate);
  log.add({type: 'settled'});
  const {outcome} = arbiter;
  const open = arbiter.ranges.open.map(({identity}) => identity);
  return store(outcome, open).catch(error => ({
    ...outcome,
    warnings: [...outcome.warnings, `The outcome was not recorded. ${messageOf(error)}`],
  }));
}

/**
 * Holds a completed turn's answer against the request's schema, whatever the agent claims to have checked.
 * `silence` resolves when the agent can say no more.
 */
export async function checkAnswer(log: CallLog, validate: Validate, silence?: Promise<void>): Promise<void> {
  const {arbiter, budget} = log;
  if (!arbiter.awaitsCheck) return;
  const {text} = arbiter.transcript.details;
  let check = await within(budget.clock, shareOf(budget, 'check'), checkText(text, validate));
  if (check?.problem !== undefined) {
    // The end of an answer can trail the verdict.
    await silence;
    const whole = arbiter.transcript.details.text;
    if (whole !== text) check = await within(budget.clock, leftOf(budget), checkText(whole, validate));
  }
  log.add({type: 'checked', ...(check ?? {problem: "the schema's own check did not finish"})});
}

async function checkText(text: string, validate: Validate): Promise<Check> {
  let value: unknown;
  try {
    value = JSON.parse(withoutFence(text.trim()));
  } catch (error) {
    return {problem: `it is not JSON (${messageOf(error)})`};
  }
  try {
    return await validate(value);
  } catch (error) {
    return {problem: `the schema's own check failed (${messageOf(error)})`};
  }
}

/** Models that are merely asked for JSON tend to put it in a code block. */
function withoutFence(text: string): string {
  return text.startsWith('```') && text.endsWith('```') ? text.slice(text.indexOf('\n') + 1, -3) : text;
}
