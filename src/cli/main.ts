import {invalid} from '../base/errors.js';
import {didYouMean} from '../request/suggestion.js';
import {CLIENT_INFO} from '../version.js';
import {type CliCommand, helpOf, parse} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {Output} from './output.js';

/** Each command is loaded only when it is run. */
export const COMMANDS: Record<string, {summary: string; load(): Promise<{command: CliCommand}>}> = {
  run: {summary: 'hand a task to an agent and print its answer', load: () => import('./run.js')},
  continue: {summary: "go on with a call's conversation", load: () => import('./continue.js')},
  retry: {summary: 'go on from where a call stopped', load: () => import('./take-up.js').then(each => each.retry)},
  review: {summary: 'have agents review your changes, or a commit', load: () => import('./review.js')},
  land: {
    summary: "put a call's work on a branch, once it passes",
    load: () => import('./take-up.js').then(each => each.land),
  },
  follow: {summary: 'watch a call of any process, and answer its questions', load: () => import('./follow.js')},
  approve: {summary: 'allow what a call is asking for', load: () => import('./answer.js').then(each => each.approve)},
  deny: {summary: 'refuse it', load: () => import('./answer.js').then(each => each.deny)},
  wait: {summary: 'wait for calls of any process', load: () => import('./wait.js')},
  steer: {summary: 'send text into a running call', load: () => import('./steer.js')},
  cancel: {summary: 'end calls of any process', load: () => import('./cancel.js')},
  list: {summary: 'list recorded calls', load: () => import('./list.js')},
  show: {summary: "draw a call's timeline and outcome", load: () => import('./show.js')},
  diff: {summary: "print a call's changes as a patch", load: () => import('./diff.js')},
  undo: {summary: "take a call's changes out of your folder", load: () => import('./undo.js')},
  apply: {summary: 'put them into it, or on a new branch', load: () => import('./apply.js')},
  discard: {summary: "remove a call's worktree", load: () => import('./discard.js')},
  recover: {summary: 'settle the calls of hosts that died', load: () => import('./recover.js')},
  prune: {summary: 'delete old calls', load: () => import('./prune.js')},
  export: {summary: 'write a call to a self-contained recording', load: () => import('./export.js')},
  replay: {summary: 'run a recorded call again, without its agent', load: () => import('./replay.js')},
  diagnose: {summary: "say what Codex's own log proves about its turns", load: () => import('./diagnose.js')},
  doctor: {summary: 'check the agents and this machine', load: () => import('./doctor.js')},
  mcp: {summary: 'serve the agents as tools to an MCP client', load: () => import('./mcp.js')},
};

const OVERVIEW = `Calls to coding agents that always end.

Usage: subagent-bridge <command> [options]

${Object.entries(COMMANDS)
  .map(([name, {summary}]) => `  ${name.padEnd(10)}${summary}`)
  .join('\n')}

"subagent-bridge <command> --help" lists a command's options; --version prints the version.
`;

async function dispatch([name, ...words]: string[], out: Output): Promise<number> {
  const print = (text: string): number => {
    out.text(text);
    return EXIT.ok;
  };
  if (name === '--version' || name === '-v') return print(`${CLIENT_INFO.version}\n`);
  if (name === '--help' || name === '-h' || name === 'help') return print(OVERVIEW);
  const entry = name !== undefined && Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (!entry) {
    const names = Object.keys(COMMANDS);
    const problem = name === undefined ? 'No command was given' : `There is no command "${name}"`;
    throw invalid(`${problem}. Use one of: ${names.join(', ')}; or --help.${didYouMean(name ?? '', names)}`);
  }
  const {command} = await entry.load();
  const given = parse(command, words);
  return given.flags.help ? print(helpOf(command)) : command.run(given, out);
}

/** Gives the exit status. */
export async function main(words: string[]): Promise<number> {
  const out = new Output();
  try {
    return await dispatch(words, out);
  } catch (error) {
    const flags = words.includes('--') ? words.slice(0, words.indexOf('--')) : words;
    return out.refusal(error, flags.includes('--json') || flags.includes('--events'));
  }
}
