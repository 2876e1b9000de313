import {leftOf, shareOf, withinTicks} from '../base/budget.js';
import {within} from '../base/clock.js';
import {messageOf} from '../base/errors.js';
import type {AnswerCheck, Frame} from '../outcome/facts.js';
import {withoutFence} from '../outcome/findings.js';
import {ownProgram} from '../own-files.js';
import type {System} from '../process/system.js';
import type {Validator} from '../request/schema.js';
import {Peer} from '../wire/peer.js';
import type {CallLog} from './call-log.js';

/** A usual check takes a fraction of a millisecond. One that is not done by now goes to a process of its own. */
const HERE_MS = 20;
const UNFINISHED =
  "the schema's own check did not finish. Simplify the schema, its patterns above all, or give the call a longer `teardownMs`";

/**
 * Holds a completed turn's answer against the request's schema, whatever the agent claims to have checked.
 * `silence` resolves when the agent can say no more.
 */
export async function checkAnswer(
  log: CallLog,
  validator: Validator,
  system: System,
  silence?: Promise<void>,
): Promise<void> {
  const {history, budget} = log;
  if (!history.stage.isOver || history.stage.verdict) return;
  const checkWithin = (ms: number, text: string): Promise<AnswerCheck | undefined> => {
    const from = system.clock.now();
    return withinTicks({...budget, from, ms}, checkJson(withoutFence(text.trim()), validator, system, from + ms));
  };
  const {text} = history.transcript.details;
  let check = await checkWithin(shareOf(budget, 'check'), text);
  if (check?.problem !== undefined) {
    // The end of an answer can trail the verdict.
    await silence;
    const whole = history.transcript.details.text;
    if (whole !== text) check = await checkWithin(leftOf(budget), whole);
  }
  log.add({type: 'checked', ...(check ?? {problem: UNFINISHED})});
}

/** Gives nothing if the check is not done by the time `end`. */
export async function checkJson(
  json: string,
  validator: Validator,
  system: System,
  end: number,
): Promise<AnswerCheck | undefined> {
  await system.timeSlice.check();
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch (error) {
    return {problem: `it is not JSON (${messageOf(error)})`};
  }
  try {
    if ('standard' in validator) return await validator.standard(value);
    // Bun cannot break off a regular expression.
    const mayHang = 'bun' in process.versions && JSON.stringify(validator.json).includes('"pattern');
    const check = mayHang ? undefined : validator.within(validator.isSlow ? HERE_MS / 4 : HERE_MS, value);
    if (check) return check;
    validator.isSlow = true;
    const result = await checkElsewhere(validator.json, json, system, end - system.clock.now());
    validator.isSlow = !result;
    return result && (result.problem === undefined ? {value} : {problem: result.problem});
  } catch (error) {
    return {problem: `the schema's own check failed (${messageOf(error)})`};
  }
}

/** That process keeps the time limit itself, so it also ends if this one is killed. */
async function checkElsewhere(
  schema: Frame,
  json: string,
  {platform, clock}: System,
  ms: number,
): Promise<{problem?: string} | undefined> {
  if (ms <= 0) return undefined;
  const {input, output} = platform.startHelper(ownProgram('schema-check'));
  try {
    const reply = new Peer(output, input).ask('check', schema, json, clock.date() + ms);
    return (await within(clock, ms, reply)) as {problem?: string} | undefined;
  } finally {
    input.destroy();
    output.destroy();
  }
}
