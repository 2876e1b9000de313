import {invalid} from '../base/errors.js';
import {USUAL_TIMEOUT_MS} from '../base/usual.js';
import {createBridge} from '../bridge/bridge.js';
import {agentNamed, agentsOf, type Config, providerOf, readConfig} from '../config/config.js';
import {checkGrants, GRANTS} from '../config/standing-grants.js';
import type {Permissions, Provider} from '../contract.js';
import {serve} from '../integrations/mcp/serve.js';
import type {Settings} from '../integrations/mcp/settings.js';
import {checkToolNames} from '../integrations/mcp/tools.js';
import {realFolder} from '../request/folder.js';
import {nested} from '../request/option-keys.js';
import {level} from '../request/options.js';
import {count, duration, durationOrZero, text} from '../request/value-types.js';
import {type CliCommand, type Flag, OPTION_FLAGS, PRESET_FLAG, WRITE_FLAG} from './arguments.js';
import {serving} from './serving.js';
import {STATE_DIR_FLAG} from './state.js';

const DEFAULTS = {
  permissions: 'read-only' as Permissions,
  timeout: USUAL_TIMEOUT_MS,
  'reply-within': 50_000,
  standby: 0,
};

const GRANT_FLAGS = OPTION_FLAGS.filter(({key}) => GRANTS.some(grant => grant === key));

const OF_ROUNDS = ['checkPermissions', 'failOn', 'reviewPermissions', 'rounds'];

const FLAGS: Flag[] = [
  {flag: 'permissions', kind: level, help: 'the most a call may ask for: read-only, workspace-write, full'},
  {...WRITE_FLAG, group: undefined},
  {...PRESET_FLAG, group: undefined},
  {flag: 'timeout', kind: duration, help: 'the longest a call may take'},
  {flag: 'max-wait', kind: duration, help: "how long it may wait besides, for a place or a usage limit's reset"},
  {
    flag: 'folder',
    kind: text('DIR'),
    repeats: true,
    help: 'calls may work in and below it (default: the current one)',
  },
  ...GRANT_FLAGS.map(flag => ({...flag, group: undefined})),
  ...OPTION_FLAGS.filter(({key}) => key === 'approvals' || key === 'approvalMs').map(flag => ({
    ...flag,
    group: undefined,
  })),
  {flag: 'check', kind: text('COMMAND'), help: 'a shell command that must pass after each call that may write'},
  {flag: 'review', kind: text('PROVIDER'), repeats: true, help: 'reviews each such call, after its check'},
  ...OPTION_FLAGS.filter(({key}) => OF_ROUNDS.includes(key)).map(flag => ({...flag, group: undefined})),
  {flag: 'land', help: 'a call may ask for its work to be committed to the branch that is checked out'},
  {flag: 'agent', kind: text('NAME'), repeats: true, help: 'also offer this agent, such as gemini'},
  {flag: 'reply-within', kind: durationOrZero, help: 'a longer call replies with its id and goes on; 0 blocks'},
  {flag: 'detach', help: 'run calls in workers, which outlive this server and its client'},
  {flag: 'standby', kind: count(0), help: 'started agents of each provider to keep ready'},
];

export const command: CliCommand = {
  usage: 'mcp [options]',
  about: `Serves the agents as MCP tools on standard input and output, until the client goes away.
The flags are a ceiling: a request above it is refused. The grants go to every call.`,
  words: [0, 0],
  flags: [...FLAGS.map(each => ({...each, default: Reflect.get(DEFAULTS, each.flag) ?? each.default})), STATE_DIR_FLAG],

  async run({flags}, out) {
    const {permissions, timeout: timeoutMs, 'reply-within': replyWithinMs, standby} = {...DEFAULTS, ...flags};
    if (flags.detach && standby > 0) throw invalid('A worker starts its own agent. Leave out --standby or --detach.');
    const config = await readConfig(out.warning);
    if (flags.land && permissions === 'read-only') throw invalid('--land needs --permissions workspace-write.');
    const review = ((flags.review ?? []) as string[]).map(name => agentNamed(name, config)[0]);
    const providers = providersOf(config, [...((flags.agent ?? []) as string[]), ...review], standby);
    const [first = '.', ...others] = (flags.folder ?? []) as string[];
    const folders = [allowedFolder(first), ...others.map(allowedFolder)] as const;
    const grants = checkGrants(Object.fromEntries(GRANT_FLAGS.map(({key, flag}) => [key, flags[flag]])));
    const ofRounds = OPTION_FLAGS.filter(({key}) => OF_ROUNDS.includes(key));
    const settings: Settings = {
      kind: 'mcp',
      permissions,
      timeoutMs,
      folders,
      grants,
      check: flags.check as string | undefined,
      review,
      land: flags.land === true,
      ...Object.fromEntries(ofRounds.map(({key, flag}) => [key, flags[flag] ?? config.defaults[key]])),
      trusted: config.trusted,
      approvals: flags.approvals as Settings['approvals'],
      approvalMs: flags['approval-timeout'] as number | undefined,
      providers,
      defaults: nested({...config.defaults, maxWaitMs: flags['max-wait'] ?? config.defaults.maxWaitMs}),
      replyWithinMs,
      detaches: flags.detach === true,
    };
    checkToolNames(settings);
    return serving(stop => serve(createBridge({providers, stateDir: flags['state-dir']}), settings, stop, out.warning));
  },
};

function providersOf(config: Config, further: string[], standby: number): Provider[] {
  const agents = new Map([...agentsOf(config), ...further.map(name => agentNamed(name, config))]);
  return [...agents].map(([name, agent]) => providerOf(name, {...agent, standby}));
}

function allowedFolder(path: string): string {
  try {
    return realFolder(path);
  } catch {
    throw invalid(`${path} is not a folder that can be opened. Create it, or pass another as --folder.`);
  }
}
