import type {ValueType} from './value-types.js';

/** A word that means to every shell just what it says. */
export const PLAIN_WORD = /^[\p{L}\p{N}_@%+:,./-][\p{L}\p{N}_@%+:,./=-]*$/u;
const ALL_TOOLS_OF_SERVER = /^mcp__[\w-]+__\*$/;
/** A rule is for a command, and an edit is for the level and the folders. */
const NEVER_BY_NAME = /^(?:Bash|PowerShell|Write|(?:Multi|Notebook)?Edit|apply_patch)$/;
const ASSIGNMENT = /^\w+\+?=/;

export function wordsOf(rule: string): string[] {
  return rule.split(' ').filter(Boolean);
}

/** A rule of `allow`. One that could never match is refused, such as `Bash(npm test:*)`. */
export const rule: ValueType<string> = {
  expects:
    'the first words of a command, with no quote or wildcard, such as "npm test", or the name of a tool that is no shell or editor',
  accepts(value) {
    const words = typeof value === 'string' ? wordsOf(value) : [];
    const [first] = words;
    if (first === undefined || ASSIGNMENT.test(first) || NEVER_BY_NAME.test(first) || first.startsWith('-'))
      return false;
    return words.every(word => PLAIN_WORD.test(word)) || ALL_TOOLS_OF_SERVER.test(value as string);
  },
  placeholder: 'RULE',
};
