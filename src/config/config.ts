import {dirname, join} from 'node:path';
import {type AcpOptions, acp} from '../../providers/acp/index.js';
import {invalid, messageOf} from '../base/errors.js';
import type {AgentOptions, Provider} from '../contract.js';
import {withHome} from '../home.js';
import type {Frame} from '../outcome/facts.js';
import {unknownProvider} from '../request/check.js';
import {configFolder, isPath, pathOf} from '../request/folder.js';
import {OPTIONS, type Option} from '../request/options.js';
import {didYouMean} from '../request/suggestion.js';
import {count, fromText, listOf, text, toggle, type ValueType} from '../request/value-types.js';
import {isObject} from '../wire/shape.js';
import {BUILT_IN} from './built-in.js';
import {ALIASES, KNOWN_NAMES, knownAgent} from './by-name.js';
import {readJsonFile} from './json-file.js';

/** `leadingArgs` and `install` are those of an agent that is known by its name. */
export type ConfiguredAgent = Omit<AcpOptions, 'name' | 'bin'> &
  AgentOptions &
  Provider['defaults'] & {type: string; leadingArgs?: string[]; install?: string; jobs?: number};

/** What the user has set outside a request. */
export type Config = {
  /** By the option's key in a request. A variable has already beaten the file. */
  defaults: Frame;
  /** Those of them that a variable gives. They are given anew for each command, as its flags are. */
  variables: Frame;
  agents: Map<string, ConfiguredAgent>;
  /** Each holds flags by their names, which the command that uses it checks. */
  presets: Map<string, Frame>;
  /** Absolute paths. A call in or below one has `trust`. */
  trusted: string[];
};

const KEYS = ['defaults', 'agents', 'trusted', 'presets'];
const TYPES = [...Object.keys(BUILT_IN), 'acp'];

const AGENT_DEFAULTS = OPTIONS.filter(({from}) => from?.includes('agent'));

const AGENT_KEYS: Record<string, ValueType> = {
  writable: {...listOf(text('DIR')), expects: 'a list of folders'},
  sandbox: toggle,
  jobs: count(1),
  type: {expects: `one of ${TYPES.join(', ')}`, accepts: value => TYPES.includes(value as string)},
  bin: text('PROGRAM'),
  args: {
    expects: 'a list of strings',
    accepts: value => Array.isArray(value) && value.every(item => typeof item === 'string'),
  },
  env: {
    expects: 'an object of strings, or null to remove a variable',
    accepts: value => isObject(value) && Object.values(value).every(item => item === null || typeof item === 'string'),
  },
};

export function configPath(): string {
  return join(configFolder(), 'config.json');
}

export function variableOf({flag = ''}: Option): string {
  return `SUBAGENT_BRIDGE_${flag.toUpperCase().replaceAll('-', '_')}`;
}

/** A mistake in the file is refused. One in a variable only warns, since it may have been inherited from afar. */
export async function readConfig(warn: (message: string) => void): Promise<Config> {
  const path = configPath();
  const content = await readJsonFile(path, {ifMissing: {}});
  let config: Config;
  try {
    const {defaults = {}, agents = {}, trusted = [], presets = {}} = section('', content, KEYS);
    if (!listOf(text('DIR')).accepts(trusted)) throw invalid('trusted must be a list of folders.');
    const entries = Object.entries(section('agents', agents));
    config = {
      defaults: readDefaults(defaults),
      variables: {},
      presets: new Map(
        Object.entries(section('presets', presets)).map(([name, flags]) => [name, section(`presets.${name}`, flags)]),
      ),
      trusted: (trusted as string[]).map(folder => pathOf(folder, dirname(path))),
      agents: new Map(entries.map(([name, agent]) => [name, readAgent(name, agent, dirname(path))])),
    };
  } catch (error) {
    throw invalid(`${path}: ${messageOf(error)}`);
  }
  for (const option of OPTIONS.filter(({from}) => from?.includes('variable'))) {
    const spelled = process.env[variableOf(option)]?.trim();
    try {
      if (spelled) config.variables[option.key] = fromText(variableOf(option), option.kind, spelled);
    } catch (error) {
      warn(`${messageOf(error)} It is ignored.`);
    }
  }
  return {...config, defaults: {...config.defaults, ...config.variables}};
}

/** The built-in agents and the configured ones, by name. */
export function agentsOf(config: Config): Map<string, ConfiguredAgent> {
  return new Map([...Object.keys(BUILT_IN).map((type): [string, ConfiguredAgent] => [type, {type}]), ...config.agents]);
}

/** The agent that a person means by this name, under its proper name. The config file wins. */
export function agentNamed(given: string, config: Config): [name: string, agent: ConfiguredAgent] {
  const agents = agentsOf(config);
  const name = agents.has(given) ? given : (ALIASES.get(given) ?? given);
  const agent = agents.get(name) ?? knownAgent(name) ?? (name === 'acp' ? {type: 'acp'} : undefined);
  if (!agent) throw unknownProvider(given, [...new Set([...agents.keys(), 'acp', ...KNOWN_NAMES])]);
  return [name, agent];
}

export function providerOf(name: string, agent: ConfiguredAgent): Provider {
  const {type, model, effort, maxTokens, maxCostUsd, leadingArgs = [], install, jobs, ...options} = agent;
  const defaults = {model, effort, maxTokens, maxCostUsd};
  const create = BUILT_IN[type];
  if (create) return {...create(options), name, defaults, jobs};
  if (options.bin === undefined)
    throw invalid('An ACP agent needs its program. Pass --bin, or name it in the config file.');
  const args = [...leadingArgs, ...(options.args ?? [])];
  return {...acp({...options, bin: options.bin, args, name}), install, defaults, jobs};
}

function section(name: string, value: unknown, known?: string[]): Frame {
  if (!isObject(value)) throw invalid(`${name || 'the file'} must hold an object, in braces.`);
  const unknown = known && Object.keys(value).find(key => !known.includes(key));
  if (unknown === undefined) return value;
  throw invalid(
    `there is no key "${name && `${name}.`}${unknown}". Use one of: ${known?.join(', ')}.${didYouMean(unknown, known ?? [])}`,
  );
}

function readDefaults(value: unknown): Frame {
  const options = OPTIONS.filter(({from}) => from?.includes('config'));
  return readOptions('defaults', section('defaults', value, options.map(flagOf)), options);
}

function flagOf({flag = ''}: Option): string {
  return flag;
}

/** In the file, each goes by its flag's name, and is spelled as that flag is. */
function readOptions(place: string, given: Frame, options: typeof OPTIONS): Frame {
  const values: Frame = {};
  for (const {key, flag = '', kind} of options) {
    const spelled = given[flag];
    if (spelled === undefined) continue;
    values[key] = fromText(`${place}.${flag}`, kind, typeof spelled === 'string' ? spelled : JSON.stringify(spelled));
  }
  return values;
}

function readAgent(name: string, value: unknown, folder: string): ConfiguredAgent {
  // The name becomes part of a tool's name in the hosts.
  if (!/^[a-z][\w-]{0,39}$/i.test(name))
    throw invalid(`agents.${name}: a name is up to 40 letters, digits, "-" or "_".`);
  const entry = section(`agents.${name}`, value, [...Object.keys(AGENT_KEYS), ...AGENT_DEFAULTS.map(flagOf)]);
  const given = Object.fromEntries(Object.entries(entry).filter(([key]) => key in AGENT_KEYS));
  if ('model' in entry && typeof entry.model !== 'string')
    throw invalid(`agents.${name}.model must be a name, in quotes.`);
  Object.assign(given, readOptions(`agents.${name}`, entry, AGENT_DEFAULTS));
  for (const [key, kind] of Object.entries(AGENT_KEYS)) {
    if (key in given && !kind.accepts(given[key])) throw invalid(`agents.${name}.${key} must be ${kind.expects}.`);
  }
  // An entry that names its own program says all of how to start it.
  const known = given.bin === undefined && (given.type ?? 'acp') === 'acp' && knownAgent(name);
  const agent = {type: TYPES.includes(name) ? name : 'acp', ...known, ...given} as ConfiguredAgent;
  if (agent.type === 'acp' && agent.bin === undefined)
    throw invalid(`agents.${name}.bin is missing. Name the agent's program.`);
  const ofAcp = ['writable', 'sandbox'].find(key => key in given);
  if (ofAcp && agent.type !== 'acp')
    throw invalid(`agents.${name}.${ofAcp} is for an ACP agent. This one has a sandbox of its own; see --add-dir.`);
  agent.writable &&= agent.writable.map(path => pathOf(withHome(path), folder));
  // Never against the working folder, which must not be able to supply the program.
  if (agent.bin && isPath(agent.bin)) agent.bin = pathOf(agent.bin, folder);
  agent.env &&= Object.fromEntries(
    Object.entries(agent.env).map(([key, item]) => [key, typeof item === 'string' ? withHome(item) : undefined]),
  );
  agent.args &&= agent.args.map(withHome);
  return agent;
}
