import type {Grounds, Setup} from '../contract.js';
import {PLAIN_WORD, rule, wordsOf} from './rules.js';
import {simpleCommandOf} from './simple-command.js';

const LAUNCHER =
  /(?:^|\/)(?:sudo|env|xargs|find|timeout|nohup|nice|exec|eval|awk|sed|\w*sh|python[\d.]*|node|perl|ruby)$/;

/** Whether a rule of `allow` approves the request. If none does, the flags that would have. */
export async function judge(
  {command, tool, grant}: Grounds,
  {allow = [], permissions}: Setup,
): Promise<{isAllowed: boolean; grant?: string}> {
  const words = command === undefined ? undefined : await simpleCommandOf(command).catch(() => undefined);
  const name = command === undefined ? tool : undefined;
  const begins = (each: string): boolean => wordsOf(each).every((word, index) => words?.[index] === word);
  const names = (each: string): boolean =>
    each === name || (each.endsWith('__*') && name?.startsWith(each.slice(0, -1)) === true);
  if (allow.some(each => names(each) || (!each.endsWith('*') && begins(each)))) return {isAllowed: true};

  const fitting = words ? ruleFor(words) : name;
  if (grant === undefined && fitting !== undefined && rule.accepts(fitting))
    return {isAllowed: false, grant: `--allow ${/[ *]/.test(fitting) ? `"${fitting}"` : fitting}`};
  const isWrite = permissions === 'read-only' && command !== undefined;
  return {isAllowed: false, grant: grant ?? `--permissions ${isWrite ? 'workspace-write' : 'full'}`};
}

/** The program and its subcommands, as in `npm run build`. Where that would let any program run, the whole command. */
function ruleFor([program, ...args]: (string | undefined)[]): string | undefined {
  if (LAUNCHER.test(program ?? '') || (program === 'git' && args[0]?.startsWith('-')))
    return args.every(word => PLAIN_WORD.test(word ?? '')) ? [program, ...args].join(' ') : undefined;
  const end = args.findIndex(word => !/^[a-z][\w:./-]*$/i.test(word ?? ''));
  const leading = (end === -1 ? args : args.slice(0, end)).slice(0, args[0] === 'run' ? 2 : 1);
  return program && [program, ...leading].join(' ');
}
