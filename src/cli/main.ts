import {invalid} from '../base/errors.js';
import {didYouMean} from '../request/suggestion.js';
import {CLIENT_INFO} from '../version.js';
import {type CliCommand, parse, wantsHelp} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {helpOf} from './help.js';
import {Output} from './output.js';

type Entry = {summary: string; load(): Promise<{command: CliCommand}>};

/** By what people want to do. Each command is loaded only when it is run. */
export const GROUPED: Record<string, Record<string, Entry>> = {
  'Hand over work': {
    run: {summary: 'hand a task to an agent and print its answer', load: () => import('./run.js')},
    review: {summary: 'have agents review your changes, or a commit', load: () => import('./review.js')},
    continue: {summary: "go on with a call's conversation", load: () => import('./continue.js')},
    retry: {summary: 'go on from where a call stopped', load: () => import('./take-up.js').then(each => each.retry)},
  },
  'Watch it and step in': {
    list: {summary: 'list recorded calls', load: () => import('./list.js')},
    follow: {summary: 'watch a call of any process, and answer its questions', load: () => import('./follow.js')},
    wait: {summary: 'wait for calls of any process', load: () => import('./wait.js')},
    show: {summary: "draw a call's timeline and outcome", load: () => import('./show.js')},
    steer: {summary: 'send text into a running call', load: () => import('./steer.js')},
    approve: {summary: 'allow what a call is asking for', load: () => import('./answer.js').then(each => each.approve)},
    deny: {summary: 'refuse it', load: () => import('./answer.js').then(each => each.deny)},
    cancel: {summary: 'end calls of any process', load: () => import('./cancel.js')},
  },
  'Take it or leave it': {
    diff: {summary: "print a call's changes as a patch", load: () => import('./diff.js')},
    land: {
      summary: "put a call's work on a branch, once it passes",
      load: () => import('./take-up.js').then(each => each.land),
    },
    apply: {summary: "put a call's changes into your folder, or on a new branch", load: () => import('./apply.js')},
    undo: {summary: 'take them out of your folder again', load: () => import('./undo.js')},
    discard: {summary: "remove a call's worktree", load: () => import('./discard.js')},
  },
  'Set up and connect': {
    doctor: {summary: 'check the agents and this machine', load: () => import('./doctor.js')},
    mcp: {summary: 'serve the agents as tools to an MCP client', load: () => import('./mcp.js')},
    acp: {summary: 'serve one agent to an editor, or another ACP client', load: () => import('./acp.js')},
  },
  'Tidy up and look into a fault': {
    prune: {summary: 'delete old calls', load: () => import('./prune.js')},
    recover: {summary: 'end the calls whose process has died', load: () => import('./recover.js')},
    export: {summary: 'write a call to a self-contained recording', load: () => import('./export.js')},
    replay: {summary: 'run a recorded call again, without its agent', load: () => import('./replay.js')},
    diagnose: {summary: "say what Codex's own log proves about its turns", load: () => import('./diagnose.js')},
  },
};

export const COMMANDS: Record<string, Entry> = Object.assign({}, ...Object.values(GROUPED));

function overview(): string {
  const lineOf = ([name, {summary}]: [string, Entry]): string => `  ${name.padEnd(10)}${summary}`;
  return `Hands a task to a coding agent, and sees it through: checked, reviewed and landed.

  subagent-bridge run codex "Fix the parser" -w --check "npm test" --review claude --land

${Object.entries(GROUPED)
  .map(([heading, commands]) => [`${heading}:`, ...Object.entries(commands).map(lineOf)].join('\n'))
  .join('\n\n')}

"subagent-bridge <command> --help" explains a command; --version prints the version.
`;
}

async function dispatch([name, ...words]: string[], out: Output): Promise<number> {
  const print = (text: string): number => {
    out.text(text);
    return EXIT.ok;
  };
  if (name === '--version' || name === '-v') return print(`${CLIENT_INFO.version}\n`);
  if (name === 'help' && words[0] !== undefined) return dispatch([words[0], '--help'], out);
  if (name === '--help' || name === '-h' || name === 'help') return print(overview());
  const entry = name !== undefined && Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (!entry) {
    const names = Object.keys(COMMANDS);
    const problem = name === undefined ? 'No command was given' : `There is no command "${name}"`;
    throw invalid(`${problem}. Use one of: ${names.join(', ')}; or --help.${didYouMean(name ?? '', names)}`);
  }
  const {command} = await entry.load();
  const typed = parse(command, words);
  if (wantsHelp(typed)) return print(helpOf(command, 'help-all' in typed.flags));
  const given = 'preset' in typed.flags ? await (await import('./preset.js')).withPreset(typed, command) : typed;
  if (given.flags.json && given.flags.events) throw invalid('--json and --events both use stdout. Choose one.');
  return command.run(given, out);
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
