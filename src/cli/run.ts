import {createBridge} from '../bridge/bridge.js';
import {agentNamed, loadConfig, providerOf} from '../config/config.js';
import {readJsonFile} from '../config/json-file.js';
import {readServerFile} from '../config/server-file.js';
import {standingGrants} from '../config/standing-grants.js';
import type {Provider} from '../contract.js';
import {HANDOFF_MS} from '../remote/handoff.js';
import {nested} from '../request/options.js';
import type {CallRequest} from '../request/request.js';
import {duration, text} from '../request/value-types.js';
import {invalid} from '../settlement/errors.js';
import type {Frame} from '../settlement/facts.js';
import {AGENT_FLAGS, chooseAgent} from './agent-flags.js';
import {type CliCommand, EVENTS_FLAG, type Flag, type Given, JSON_FLAG, OPTION_FLAGS} from './arguments.js';
import {printEvents, printHandoff, printOutcome} from './ending.js';
import type {Output} from './output.js';
import {showProgress} from './progress.js';
import {promptSourceOf, warnOfUnreadInput, withInput} from './prompt.js';
import {STATE_DIR_FLAG} from './state.js';

const FLAGS: Flag[] = [
  ...OPTION_FLAGS,
  {group: 'task', flag: 'schema', kind: text('FILE'), help: 'a JSON Schema that the answer must meet'},
  {group: 'agent', flag: 'mcp-config', kind: text('FILE'), help: 'MCP servers for this call alone'},
  ...AGENT_FLAGS.map((flag): Flag => ({...flag, group: 'agent'})),
  {group: 'call', flag: 'detach', help: "hand the call to a worker process, and print the call's id"},
  {group: 'call', flag: 'handoff', kind: duration, default: HANDOFF_MS, help: 'how long --detach watches the start'},
  {...STATE_DIR_FLAG, group: 'call'},
  JSON_FLAG,
  EVENTS_FLAG,
];

export const command: CliCommand = {
  usage: 'run <provider> [prompt] [-] [options]',
  about: `Hands the prompt to an agent and prints its answer. With no prompt, it reads standard input.
With "-" after the prompt, standard input is sent after it.
Times carry a unit: 500ms, 90s, 1h30m.
Exit status: 0 ok, 1 failed, 2 refused, 3 teardown failure, 75 name held, 124 timed out, 130 cancelled.`,
  words: [1, 3],
  flags: FLAGS,

  async run({words: [given = '', ...words], flags}, out) {
    const source = promptSourceOf(words, command.usage);
    if (flags.detach && flags.events)
      throw invalid('A detached call prints no events. Follow it with "wait <id> --events".');
    if (flags.handoff && !flags.detach) throw invalid('--handoff needs --detach.');
    const {providers, ...asked} = await requestOf(given, flags, out);
    const {provider} = asked;
    const bridge = createBridge({providers, stateDir: flags['state-dir'], internal: {isLeaving: true}});
    const {clock, platform} = bridge.internal.system;
    const request = {...asked, prompt: source.argument ?? '-'};
    // All else is checked first, so that a mistake is not found only after the wait for input.
    if (source.input !== 'unread')
      request.prompt = await withInput(source, bridge.internal.accept(request), clock, out);

    const watchInput = <T>(work: Promise<T>): Promise<T> =>
      source.input === 'unread' ? warnOfUnreadInput(work, platform, out) : work;
    if (flags.detach) {
      const handoff = bridge.detach(request, {handoffMs: flags.handoff as number | undefined});
      return printHandoff(await watchInput(handoff), flags, out);
    }
    const call = bridge.start(request);
    const stopListening = platform.onStopSignal(call.cancel);
    // From then on a signal ends the process, which may be stuck on a reader that does not read.
    void call.outcome.then(() => setImmediate(stopListening));
    if (!flags.events) call.on('event', showProgress(provider, clock, out));
    const printed = flags.events ? printEvents(call, out) : call.outcome.then(each => printOutcome(each, flags, out));
    const status = await watchInput(printed);
    await bridge.close();
    return status;
  },
};

/** All of the request but its prompt, and the providers that it names. */
async function requestOf(
  given: string,
  flags: Given['flags'],
  out: Output,
): Promise<Omit<CallRequest, 'prompt'> & {providers: Provider[]}> {
  const config = await loadConfig(out.warning);
  const first = chooseAgent(given, config, flags);
  const successors = ((flags.fallback ?? []) as string[]).map(name => agentNamed(name, config));
  const providers = [...new Map([...successors, first])].map(([name, agent]) => providerOf(name, agent));
  const standing = standingGrants({}, config.trusted, providers, flags.cwd as string | undefined);
  const defaults: Frame = {...config.defaults, ...standing};
  const {schema, cwd, 'mcp-config': serverFile} = flags as Record<string, string | undefined>;
  return {
    ...nested(Object.fromEntries(OPTION_FLAGS.map(({key, flag}) => [key, flags[flag] ?? defaults[key]]))),
    provider: first[0],
    changes: flags['no-changes'] ? false : undefined,
    fallback: successors.map(([name]) => name),
    schema: schema === undefined ? undefined : ((await readJsonFile(schema)) as Frame),
    mcpServers: serverFile === undefined ? undefined : await readServerFile(serverFile, cwd),
    providers,
  };
}
