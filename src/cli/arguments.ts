import {parseArgs} from 'node:util';
import {invalid} from '../base/errors.js';
import {OPTIONS, type Option} from '../request/options.js';
import {didYouMean} from '../request/suggestion.js';
import {fromText, text, toggle, type ValueType} from '../request/value-types.js';
import type {Output} from './output.js';

/** A flag without a kind is a switch. */
export type Flag = Pick<Option, 'help' | 'group' | 'default'> & {
  flag: string;
  short?: string;
  kind?: ValueType;
  repeats?: boolean;
  /** Its value may itself look like a flag. */
  takesFlags?: boolean;
};

/** Those of a request's options that have one, with their keys. */
export const OPTION_FLAGS: (Flag & {key: string})[] = OPTIONS.flatMap(({flag, kind, ...option}) =>
  flag ? {...option, flag, kind: kind === toggle ? undefined : (kind.each ?? kind), repeats: !!kind.each} : [],
);

export type Given = {words: string[]; flags: {'state-dir'?: string; [flag: string]: unknown}};

export type CliCommand = {
  usage: string;
  about: string;
  /** Each is what it does, and the words after the program's name. */
  examples?: [string, string][];
  /** The least and the most words that it takes besides flags. */
  words: [number, number];
  flags: readonly Flag[];
  /** With these, --help shows no other flag. */
  common?: readonly string[];
  /** Gives the exit status. */
  run(given: Given, out: Output): Promise<number>;
};

export const JSON_FLAG: Flag = {flag: 'json', help: 'print one JSON document'};
export const EVENTS_FLAG: Flag = {flag: 'events', help: 'print one JSON event a line'};
export const PRESET_FLAG: Flag = {
  group: 'task',
  flag: 'preset',
  kind: text('NAME'),
  help: 'the flags under presets.NAME in the config file',
};
export const WRITE_FLAG: Flag = {
  group: 'rights',
  flag: 'write',
  short: 'w',
  help: 'it may change files: --permissions workspace-write',
};
export const HELP_FLAG: Flag = {flag: 'help', short: 'h', help: 'print this'};
const HELP_FLAGS: Flag[] = [HELP_FLAG, {flag: 'help-all'}];

export function parse(command: CliCommand, args: string[]): Given {
  const given = read([...command.flags, ...HELP_FLAGS], args);
  const [least, most] = command.words;
  if (!wantsHelp(given) && (given.words.length < least || given.words.length > most)) {
    const problem =
      given.words.length > most ? 'Too many arguments; put text with spaces in quotes' : 'An argument is missing';
    throw invalid(`${problem}. Usage: subagent-bridge ${command.usage}`);
  }
  return given;
}

export function wantsHelp({flags}: Given): boolean {
  return HELP_FLAGS.some(({flag}) => flag in flags);
}

export function read(flags: readonly Flag[], args: string[]): Given {
  const known = new Map(flags.map(flag => [flag.flag, flag]));
  const types = flags.map(({flag, kind, short}) => [flag, {type: kind ? 'string' : 'boolean', ...(short && {short})}]);
  const options = Object.fromEntries(types);
  const given: Given = {words: [], flags: {}};
  // Not strict, because `--arg` takes values that look like flags, and the errors are ours to word.
  for (const token of parseArgs({args, options, strict: false, tokens: true}).tokens) {
    if (token.kind === 'positional') given.words.push(token.value);
    if (token.kind !== 'option') continue;
    const flag = known.get(token.name) ?? negationOf(token.name, known, args);
    if (!flag) {
      const meant = didYouMean(args[token.index]?.replace(/^-+|=.*/gs, '') ?? '', [...known.keys()], '--');
      throw invalid(
        `There is no flag ${token.rawName}. See --help; text that starts with "-" goes after "--".${meant}`,
      );
    }
    const value = readValue(flag, token);
    given.flags[flag.flag] = flag.repeats ? [...((given.flags[flag.flag] as unknown[]) ?? []), value] : value;
  }
  const {write, ...others} = given.flags;
  if (!write) return given;
  if ((others.permissions ?? 'workspace-write') !== 'workspace-write')
    throw invalid(`-w and --permissions ${others.permissions} contradict each other. Leave one out.`);
  return {...given, flags: {...others, permissions: 'workspace-write'}};
}

/** Beside a preset, `--no-land` drops its `land`, and so on. */
function negationOf(name: string, known: Map<string, Flag>, args: string[]): Flag | undefined {
  const hasPreset = args.some(arg => /^--preset(?:=|$)/.test(arg));
  return hasPreset && name.startsWith('no-') && known.has(name.slice(3)) ? {flag: name} : undefined;
}

function readValue(
  {flag, kind, takesFlags}: Flag,
  {value, inlineValue}: {value?: string; inlineValue?: boolean},
): unknown {
  if (!kind) {
    if (value !== undefined) throw invalid(`--${flag} takes no value.`);
    return true;
  }
  if (value === undefined || (!takesFlags && !inlineValue && value.startsWith('--'))) {
    throw invalid(`--${flag} needs a value: ${kind.expectsText ?? kind.expects}.`);
  }
  return fromText(`--${flag}`, kind, value);
}
