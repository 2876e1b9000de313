// Permission rules, such as `Bash(npm test:*)` and `Read(./.env)`.
import {withSlashes} from '../paths.js';

export type Rule = {tool: string; pattern?: string};

const FILE_TOOLS = new Set(['Read', 'Edit', 'Write', 'MultiEdit', 'NotebookEdit', 'Glob', 'Grep', 'Cd']);

export function parseRule(rule: string): Rule {
  const [, tool = rule.trim(), pattern] = /^([^(]+)\((.*)\)$/s.exec(rule.trim()) ?? [];
  return pattern && pattern !== '*' ? {tool, pattern} : {tool};
}

/** The path pattern of a rule about files. In it `//a` is absolute, `/a` starts at the project, and `a` at the working folder. */
export function pathPatternOf(rule: string): string | undefined {
  const {tool, pattern} = parseRule(rule);
  return FILE_TOOLS.has(tool) ? pattern : undefined;
}

/** A path pattern that means the same anywhere as this one does in `folder`. */
export function anchored(pattern: string, folder: string): string {
  if (/^(?:\/\/|~\/)/.test(pattern)) return pattern;
  const rest = pattern.replace(/^\.?\//, '');
  const isAtAnyDepth = !pattern.startsWith('/') && !/\/./.test(rest);
  // For a folder such as `[id]`. The sandbox, unlike the file tools, takes no backslash as an escape.
  const base = asInRules(folder).replace(/\/$/, '').replace(/[[*?]/g, '[$&]');
  return `/${base}/${isAtAnyDepth ? '**/' : ''}${rest}`;
}

/** In a rule, `C:\a` is `/c/a`. */
export function asInRules(path: string): string {
  return withSlashes(path).replace(/^(\w):/, (_, drive) => `/${drive.toLowerCase()}`);
}

export function hasWildcard(path: string): boolean {
  return /[[*?]/.test(path);
}

/** Whether the command has every word of the rule's command, or of its file's name. It errs towards yes. */
export function mayConcern(rule: string, command: string): boolean {
  const {tool, pattern = ''} = parseRule(rule);
  if (tool !== 'Bash' && !(FILE_TOOLS.has(tool) && pattern)) return false;
  const subject = tool === 'Bash' ? pattern : (pattern.split('/').findLast(name => /\w/.test(name)) ?? '');
  const words = new Set(wordsOf(command.replace(/['"\\]/g, '')));
  return subject.split(/\s|:\*$/).every(part =>
    // Beside a wildcard, a word can be part of a longer one.
    wordsOf(part).every(word => (part.includes('*') ? command.includes(word) : words.has(word))),
  );
}

function wordsOf(text: string): string[] {
  return text.match(/[\p{L}\p{N}_]+/gu) ?? [];
}
