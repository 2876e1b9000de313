import {isObject} from '../wire/shape.js';
import type {CallRequest, Reviewer} from './request.js';
import {effort, text, type ValueType, word} from './value-types.js';

const name = text('PROVIDER');
const FIELDS: Record<string, ValueType> = {provider: name, model: word(''), effort, instructions: text('')};

function isReviewer(value: unknown): boolean {
  if (!isObject(value)) return name.accepts(value);
  const isKnown = ([key, field]: [string, unknown]): boolean =>
    field === undefined || (Object.hasOwn(FIELDS, key) && FIELDS[key]?.accepts(field) === true);
  return value.provider !== undefined && Object.entries(value).every(isKnown);
}

const reviewer: ValueType<string> = {
  ...name,
  expects: "a provider's name, or an object with `provider` and perhaps `model`, `effort` and `instructions`",
  accepts: isReviewer,
};

export const reviewers: ValueType<NonNullable<CallRequest['review']>> = {
  expects: `a list, in which each item is ${reviewer.expects}; or false`,
  accepts: value => value === false || [value].flat().every(isReviewer),
  each: reviewer,
};

/** The option in one form. */
export function reviewersIn(review: CallRequest['review']): Reviewer[] {
  return [review || []].flat().map(each => (typeof each === 'string' ? {provider: each} : each));
}
