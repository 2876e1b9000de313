import {asObject, type Frame} from '../../src/provider.js';
import {withoutAddedNulls} from './nulls.js';
import {hasObjectRoot, VALUE, wrapped} from './object-root.js';
import {strictOf} from './strict.js';

/** The caller's schema in a form that a vendor's service takes. */
export type AdaptedSchema = {
  /** For the agent. There is none if the service could not express it. */
  schema?: Frame;
  /** To follow the prompt, where there is no `schema`. */
  request?: string;
  /** The whole answer as the caller's schema has it. Any other text comes back as it is. */
  restore(answer: string): string;
};

/** For an agent that is only told of the schema. */
export function requestFor(schema: Frame): string {
  return `Make your last message nothing but JSON that fits this schema:\n${JSON.stringify(schema)}`;
}

/** For Anthropic, where the schema is a tool's input: its root must be a plain object. */
export function asToolInput(schema: Frame): AdaptedSchema {
  if (hasObjectRoot(schema)) return {schema, restore: answer => answer};
  return {schema: wrapped(schema), restore: answer => rewritten(answer, unwrapped)};
}

/** For OpenAI, where the root must be an object, and every object is closed and has no optional field. */
export function asStrictOutput(schema: Frame): AdaptedSchema {
  const isWrapped = !hasObjectRoot(schema);
  const strict = strictOf(isWrapped ? wrapped(schema) : schema);
  if (!strict) return {request: requestFor(schema), restore: answer => answer};
  const restore = (value: unknown): unknown => withoutAddedNulls(isWrapped ? unwrapped(value) : value, schema);
  return {schema: strict, restore: answer => rewritten(answer, restore)};
}

function unwrapped(value: unknown): unknown {
  const keys = Object.keys(asObject(value));
  return keys.length === 1 && keys[0] === VALUE ? asObject(value)[VALUE] : value;
}

function rewritten(answer: string, change: (value: unknown) => unknown): string {
  try {
    const value: unknown = JSON.parse(answer);
    const changed = JSON.stringify(change(value));
    return changed === JSON.stringify(value) ? answer : changed;
  } catch {
    // The bridge's own check says what is wrong with it.
    return answer;
  }
}
