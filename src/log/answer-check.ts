import type {Validate} from '../request/schema.js';
import {messageOf} from '../settlement/errors.js';
import type {Check} from '../settlement/facts.js';
import {leftOf, shareOf} from '../time/budget.js';
import {within} from '../time/clock.js';
import type {CallLog} from './call-log.js';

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
