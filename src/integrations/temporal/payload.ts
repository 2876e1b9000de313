import {isObject} from '../../wire/shape.js';
import type {AgentOutcome} from './types.js';

/** Temporal warns at twice this, and fails the activity at 2 MiB. */
const MAX_BYTES = 256 * 1024;
const KEPT = {text: 16_000, words: 500, items: 20};

/** The outcome, cut to what a workflow's history should carry. `reference` is where the whole is stored, if it is. */
export function forPayload(whole: AgentOutcome, reference: string | undefined): AgentOutcome {
  if (fits(whole)) return whole;
  const marked = (outcome: AgentOutcome, what: string): AgentOutcome => {
    const rest = reference ? 'readOutcome gives the whole' : `The worker's journal has the whole, under ${whole.id}`;
    return {
      ...outcome,
      ...(reference && {reference}),
      warnings: [...outcome.warnings, `For its size, this outcome has ${what}. ${rest}.`],
    };
  };
  const {patch: _patch, ...patchless} = whole;
  if (fits(patchless as AgentOutcome)) return marked(patchless as AgentOutcome, 'no patch');
  const {structured: _structured, text, ...others} = patchless;
  const short = {...(cut(others) as AgentOutcome), text: text.slice(0, KEPT.text).toWellFormed()};
  return marked(short, 'only the start of its text and lists, no patch and no `structured`');
}

function fits(outcome: AgentOutcome): boolean {
  return Buffer.byteLength(JSON.stringify(outcome)) <= MAX_BYTES;
}

function cut(value: unknown): unknown {
  if (typeof value === 'string') return value.slice(0, KEPT.words).toWellFormed();
  if (Array.isArray(value)) return value.slice(0, KEPT.items).map(cut);
  return isObject(value) ? Object.fromEntries(Object.entries(value).map(([key, part]) => [key, cut(part)])) : value;
}
