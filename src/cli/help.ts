import {GROUPS} from '../request/options.js';
import {type CliCommand, type Flag, HELP_FLAG} from './arguments.js';

const CALL_HELP = '\nA <call> is an id or its first six characters, a name, or "last" for the newest in this folder.';

export function helpOf({usage, about, examples = [], flags, common}: CliCommand, withAll: boolean): string {
  const isShort = common !== undefined && !withAll;
  const shown = isShort ? common.flatMap(name => flags.filter(({flag}) => flag === name)) : [...flags, HELP_FLAG];
  return `${[
    `Usage: subagent-bridge ${usage}`,
    examples.map(([what, words]) => `  # ${what}\n  subagent-bridge ${words}`).join('\n'),
    `${about}${usage.includes('<call') ? CALL_HELP : ''}`,
    ...(isShort || !flags.some(({group}) => group)
      ? [linesOf(shown)]
      : groupsOf(shown).map(([heading, each]) => `${heading}:\n${linesOf(each)}`)),
    isShort ? `--help-all lists all ${flags.length} flags.` : '',
  ]
    .filter(Boolean)
    .join('\n\n')}\n`;
}

/** Each heading with its flags. */
export function groupsOf(flags: readonly Flag[]): [string, Flag[]][] {
  return Object.entries(GROUPS)
    .map(([name, heading]): [string, Flag[]] => [heading, flags.filter(({group = 'output'}) => group === name)])
    .filter(([, each]) => each.length > 0);
}

export function spellingOf({flag, short, kind}: Flag): string {
  return `${short ? `-${short}, ` : ''}--${flag}${kind?.placeholder ? ` ${kind.placeholder}` : ''}`;
}

export function meaningOf({kind, help, repeats, default: usual}: Flag): string {
  const shown = usual === undefined ? '' : ` (default: ${kind?.show?.(usual as never) ?? usual})`;
  return `${help}${repeats ? '; repeatable' : ''}${shown}`;
}

function linesOf(flags: readonly Flag[]): string {
  return flags.map(flag => `  ${`${spellingOf(flag)} `.padEnd(27)}${meaningOf(flag)}`).join('\n');
}
