import {invalid} from '../base/errors.js';
import {USUAL_HANDOFF_MS} from '../base/usual.js';
import {agentNamed, type Config, providerOf} from '../config/config.js';
import {readJsonFile} from '../config/json-file.js';
import {readServerFile} from '../config/server-file.js';
import type {Provider} from '../contract.js';
import type {BridgeOptions} from '../index.js';
import type {Frame} from '../outcome/facts.js';
import {isPath, pathOf} from '../request/folder.js';
import {nested} from '../request/option-keys.js';
import type {CallRequest} from '../request/request.js';
import {count, duration, text} from '../request/value-types.js';
import {AGENT_FLAGS, chooseAgent} from './agent-flags.js';
import {EVENTS_FLAG, type Flag, type Given, JSON_FLAG, OPTION_FLAGS, PRESET_FLAG, WRITE_FLAG} from './arguments.js';
import {STATE_DIR_FLAG} from './state.js';

/** Those of `run` and `continue`. */
export const CALL_FLAGS: Flag[] = [
  PRESET_FLAG,
  WRITE_FLAG,
  ...OPTION_FLAGS,
  {group: 'passing', flag: 'no-check', help: 'drop the check that continue would keep'},
  {group: 'passing', flag: 'no-review', help: 'drop the reviewers that continue would keep'},
  {group: 'task', flag: 'schema', kind: text('FILE'), help: 'a JSON Schema that the answer must meet'},
  {group: 'agent', flag: 'mcp-config', kind: text('FILE'), help: 'MCP servers for this call alone'},
  {group: 'agent', flag: 'no-tools', help: 'go on without the functions that a program gave the earlier call'},
  ...AGENT_FLAGS.map((flag): Flag => ({...flag, group: 'agent'})),
  {group: 'call', flag: 'detach', help: "hand the call to a worker process, and print the call's id"},
  {
    group: 'call',
    flag: 'handoff',
    kind: duration,
    default: USUAL_HANDOFF_MS,
    help: 'how long --detach watches the start',
  },
  {...STATE_DIR_FLAG, group: 'call'},
  JSON_FLAG,
  EVENTS_FLAG,
];

/** Those that --help shows, of a command that takes them. */
export const COMMON_FLAGS = [
  ...['write', 'network', 'worktree', 'check', 'review', 'rounds', 'land', 'each', 'jobs'],
  ...['detach', 'name', 'timeout', 'model', 'preset', 'json'],
];

/** Those of `run --each`, and of `retry` and `land` of a batch. */
export const BATCH_FLAGS: Flag[] = [
  {group: 'batch', flag: 'jobs', kind: count(1), help: 'how many of its tasks work at once (default: 2)'},
  {group: 'batch', flag: 'total-tokens', kind: count(1), help: 'after this many in all, no further task starts'},
];

export function refuseBatchFlags(flags: Given['flags'], needs: string): void {
  for (const {flag} of BATCH_FLAGS) if (flag in flags) throw invalid(`--${flag} needs ${needs}.`);
}

/** The request as far as the flags give it, and the bridge for it. Its first provider is the request's own. */
export type Asked = {
  given: Omit<CallRequest, 'prompt'>;
  options: BridgeOptions & {providers: [Provider, ...Provider[]]};
};

/** For a command whose defaults come from an earlier call. */
export function withoutDefaults(flags: Flag[]): Flag[] {
  return flags.map(flag => (flag.flag === 'handoff' ? flag : {...flag, default: undefined}));
}

/** `cwd` is where the call will work. `inherited` are the further agents that an earlier call may bring. */
export async function askedBy(
  flags: Given['flags'],
  agent: string,
  config: Config,
  cwd: string | undefined,
  inherited: string[] = [],
): Promise<Asked> {
  if (flags.detach && flags.events)
    throw invalid('A detached call prints no events. Follow it with "wait <id> --events".');
  if (flags.handoff && !flags.detach) throw invalid('--handoff needs --detach.');
  for (const flag of ['check', 'review', 'detach'].filter(each => flags[each] && flags[`no-${each}`]))
    throw invalid(`--${flag} and --no-${flag} contradict each other. Leave one out.`);
  const first = chooseAgent(agent, config, flags);
  const [successors = [], reviewers = [], further = []] = [flags.fallback, flags.review, inherited].map(names =>
    ((names ?? []) as string[]).map(name => agentNamed(name, config)),
  );
  const others = [...new Map([...successors, ...reviewers, ...further])]
    .filter(([name]) => name !== first[0])
    .map(each => providerOf(...each));
  const {schema, bin, 'mcp-config': serverFile} = flags as Record<string, string | undefined>;
  const flagged = OPTION_FLAGS.flatMap(({key, flag}) => (flag in flags ? [[key, flags[flag]]] : []));
  const options = nested({...config.variables, ...Object.fromEntries(flagged)});
  const given = {
    ...options,
    ...(flags['no-check'] === true && {check: false as const}),
    ...(flags['no-tools'] === true && {tools: {}}),
    review: flags['no-review'] ? (false as const) : flags.review ? reviewers.map(([name]) => name) : undefined,
    provider: first[0],
    changes: flags['no-changes'] ? false : undefined,
    fallback: successors.map(([name]) => name),
    schema: schema === undefined ? undefined : ((await readJsonFile(schema)) as Frame),
    mcpServers: serverFile === undefined ? undefined : await readServerFile(serverFile, cwd),
  };
  // For `continue`. The arguments themselves may hold a secret, and are never stored.
  const metadata = {
    ...(bin && {bridge_bin: isPath(bin) ? pathOf(bin) : bin}),
    ...(flags.arg !== undefined && {bridge_hasArgs: 'true'}),
  };
  const providers: Asked['options']['providers'] = [providerOf(...first), ...others];
  return {
    given: {...given, metadata},
    options: {providers, defaults: nested(config.defaults), trusted: config.trusted},
  };
}
