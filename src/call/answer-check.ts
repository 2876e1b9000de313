import {messageOf} from '../settlement/errors.js';
import type {Check} from '../settlement/facts.js';

export type Validate = (value: unknown) => Check | Promise<Check>;

/** Holds an answer against the request's schema, whatever the agent claims to have checked. Never rejects. */
export async function checkAnswer(text: string, validate: Validate): Promise<Check> {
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
