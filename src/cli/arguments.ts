import {parseArgs} from 'node:util';
import {invalid} from '../base/errors.js';
import {GROUPS, OPTIONS, type Option} from '../request/options.js';
import {didYouMean} from '../request/suggestion.js';
import {fromText, toggle, type ValueType} from '../request/value-types.js';
import type {Output} from './output.js';

/** A flag without a kind is a switch. */
export type Flag = Pick<Option, 'help' | 'group' | 'default'> & {
  flag: string;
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
  /** The least and the most words that it takes besides flags. */
  words: [number, number];
  flags: readonly Flag[];
  /** Gives the exit status. */
  run(given: Given, out: Output): Promise<number>;
};

export const JSON_FLAG: Flag = {flag: 'json', help: 'print one JSON document'};
export const EVENTS_FLAG: Flag = {flag: 'events', help: 'print one JSON event a line'};
const HELP_FLAG: Flag = {flag: 'help', help: 'print this'};

const CALL_HELP = '\nA <call> is an id or its first six characters, a name, or "last" for the newest in this folder.';

export function parse(command: CliCommand, args: string[]): Given {
  const known = new Map([...command.flags, HELP_FLAG].map(flag => [flag.flag, flag]));
  const types = [...known.values()].map(({flag, kind}) => [flag, {type: kind ? 'string' : 'boolean'}]);
  const options = {...Object.fromEntries(types), help: {type: 'boolean', short: 'h'}};
  const given: Given = {words: [], flags: {}};
  // Not strict, because `--arg` takes values that look like flags, and the errors are ours to word.
  for (const token of parseArgs({args, options, strict: false, tokens: true}).tokens) {
    if (token.kind === 'positional') given.words.push(token.value);
    if (token.kind !== 'option') continue;
    const flag = known.get(token.name);
    if (!flag) {
      const meant = token.rawName.startsWith('--') ? didYouMean(token.name, [...known.keys()], '--') : '';
      throw invalid(
        `There is no flag ${token.rawName}. See --help; text that starts with "-" goes after "--".${meant}`,
      );
    }
    const value = readValue(flag, token);
    given.flags[flag.flag] = flag.repeats ? [...((given.flags[flag.flag] as unknown[]) ?? []), value] : value;
  }
  const [least, most] = command.words;
  if (!given.flags.help && (given.words.length < least || given.words.length > most)) {
    const problem =
      given.words.length > most ? 'Too many arguments; put text with spaces in quotes' : 'An argument is missing';
    throw invalid(`${problem}. Usage: subagent-bridge ${command.usage}`);
  }
  if (given.flags.json && given.flags.events) throw invalid('--json and --events both use stdout. Choose one.');
  return given;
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

/** A command's flags stand under headings if any has a group. */
export function helpOf({usage, about, flags}: CliCommand): string {
  const all = [...flags, HELP_FLAG];
  const under = ([name, heading]: [string, string]): string =>
    [`${heading}:`, ...all.filter(({group = 'output'}) => group === name).map(lineOf)].join('\n');
  const body = flags.some(({group}) => group)
    ? Object.entries(GROUPS)
        .filter(([name]) => all.some(({group = 'output'}) => group === name))
        .map(under)
        .join('\n\n')
    : all.map(lineOf).join('\n');
  return `Usage: subagent-bridge ${usage}\n\n${about}${usage.includes('<call') ? CALL_HELP : ''}\n\n${body}\n`;
}

function lineOf({flag, kind, help, repeats, default: usual}: Flag): string {
  const shown = usual === undefined ? '' : ` (default: ${kind?.show?.(usual as never) ?? usual})`;
  return `  ${`--${flag} ${kind?.placeholder ?? ''} `.padEnd(27)}${help}${repeats ? '; repeatable' : ''}${shown}`;
}
