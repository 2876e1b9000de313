import {formatDuration, parseDuration} from '../base/duration.js';
import {invalid} from '../base/errors.js';
import {excerpt} from '../base/text.js';
import {isObject} from '../wire/shape.js';

/** A type of value: how the library checks it, and how it is read from and shown as text. */
export type ValueType<Value = unknown> = {
  /** What the library takes. */
  expects: string;
  accepts(value: unknown): boolean;
  /** What a flag, a variable or the config file takes, where that differs. */
  expectsText?: string;
  parse?(text: string): Value | undefined;
  show?(value: never): string;
  placeholder?: string;
  /** Of a list: its items. Its flag is repeatable. */
  each?: ValueType;
};

export const text = (placeholder: string): ValueType<string> => ({
  expects: 'a string that is not empty and has no NUL',
  expectsText: 'some text',
  accepts: value => typeof value === 'string' && value.trim() !== '' && !value.includes('\0'),
  placeholder,
});

export const duration: ValueType<number> = {
  expects: 'a positive, finite number of milliseconds',
  expectsText: 'a positive duration with a unit, such as 500ms, 90s or 1h30m',
  accepts: value => typeof value === 'number' && Number.isFinite(value) && value > 0,
  parse: parseDuration,
  show: formatDuration,
  placeholder: 'TIME',
};

export const durationOrZero: ValueType<number> = {
  ...duration,
  expects: 'a finite number of milliseconds, or 0',
  expectsText: 'a duration with a unit, such as 90s or 1h30m, or 0',
  accepts: value => value === 0 || duration.accepts(value),
};

export const identifier = (placeholder: string): ValueType<string> => ({
  expects: 'up to 200 characters with no control character, not starting with "-"',
  accepts: value => typeof value === 'string' && /^(?!-)[^\p{Cc}\p{Cs}]{1,200}$/u.test(value),
  placeholder,
});

export const count = (least: number): ValueType<number> => ({
  expects: `a whole number from ${least} up`,
  accepts: value => Number.isSafeInteger(value) && (value as number) >= least,
  parse: digits => (/^\d+$/.test(digits) ? Number(digits) : undefined),
  placeholder: 'N',
});

/** These reach an agent as an argument, where a leading dash would make them a flag. */
export const word = (placeholder: string): ValueType<string> => ({
  expects: 'a name that does not start with "-"',
  accepts: value => text('').accepts(value) && !(value as string).startsWith('-'),
  placeholder,
});

/** Its flag takes no value. */
export const toggle: ValueType<boolean> = {expects: 'true or false', accepts: value => typeof value === 'boolean'};

export const dollars: ValueType<number> = {
  expects: 'a positive number of US dollars, such as 2.5',
  accepts: value => typeof value === 'number' && Number.isFinite(value) && value > 0,
  parse: digits => (/^\d*\.?\d+$/.test(digits) ? Number(digits) : undefined),
  placeholder: 'USD',
};

export const oneOf = <Name extends string>(names: readonly Name[], placeholder: string): ValueType<Name> => ({
  expects: `one of ${names.join(', ')}`,
  accepts: value => names.some(name => name === value),
  placeholder,
});

/** Those of any agent. A provider may take fewer. */
export const EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max', 'ultra'];

export const effort = oneOf(EFFORTS, 'LEVEL');

export const listOf = (each: ValueType<string>): ValueType<readonly string[]> => ({
  expects: `a list, in which each item is ${each.expects}`,
  accepts: value => Array.isArray(value) && [...value].every(each.accepts),
  each,
});

/** `false` asks for none, where one would be inherited. */
export const orFalse = <Value>(kind: ValueType<Value>): ValueType<Value | false> => ({
  ...kind,
  expects: `${kind.expects}, or false`,
  accepts: value => value === false || kind.accepts(value),
});

export const callback: ValueType<never> = {expects: 'a function', accepts: value => typeof value === 'function'};

export const abortSignal: ValueType<never> = {
  expects: 'an AbortSignal',
  accepts: value => value instanceof AbortSignal,
};

const MAX_METADATA_LENGTH = 16_000;

export const metadata: ValueType<Record<string, string>> = {
  expects: `an object of strings, with keys of letters, digits and "_", of at most ${MAX_METADATA_LENGTH} characters as JSON`,
  accepts: value =>
    isObject(value) &&
    Object.entries(value).every(([key, item]) => /^[a-z]\w*$/i.test(key) && typeof item === 'string') &&
    JSON.stringify(value).length <= MAX_METADATA_LENGTH,
};

export function check(name: string, kind: ValueType, value: unknown): void {
  if (value === undefined || kind.accepts(value)) return;
  if (kind.each && Array.isArray(value)) for (const item of value) check(`${name}[]`, kind.each, item ?? null);
  const shown =
    typeof value === 'string' ? JSON.stringify(excerpt(value, 60)) : typeof value === 'number' ? value : typeof value;
  throw invalid(`\`${name}\` must be ${kind.expects}; got ${value === null ? null : shown}.`);
}

/** The value that a flag, a variable or a config key spells. */
export function fromText(name: string, kind: ValueType, spelled: string): unknown {
  const value = kind.parse ? kind.parse(spelled) : spelled;
  if (value !== undefined && kind.accepts(value)) return value;
  throw invalid(`${name} must be ${kind.expectsText ?? kind.expects}; got ${JSON.stringify(excerpt(spelled, 60))}.`);
}

export function refuseUnknownKeys(what: string, given: object, known: readonly string[]): void {
  const unknown = Object.keys(given).find(key => !known.includes(key));
  if (unknown !== undefined) throw invalid(`${what} has no option "${unknown}". It takes: ${known.join(', ')}.`);
}

/** For the options of a method. */
export function checkFields(what: string, given: object, kinds: Record<string, ValueType>): void {
  refuseUnknownKeys(what, given, Object.keys(kinds));
  for (const [key, kind] of Object.entries(kinds)) check(key, kind, Reflect.get(given, key));
}

export function checkSteer(text: unknown): string {
  if (typeof text !== 'string' || text.trim() === '') throw invalid('A steer needs some text.');
  return text;
}
