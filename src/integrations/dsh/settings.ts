import {invalid} from '../../base/errors.js';
import {GRANTS, type Grants} from '../../config/standing-grants.js';
import type {Frame} from '../../outcome/facts.js';
import {flattened, nested} from '../../request/option-keys.js';
import {OPTIONS} from '../../request/options.js';
import type {CallRequest} from '../../request/request.js';
import {
  check,
  count,
  duration,
  durationOrZero,
  refuseUnknownKeys,
  text,
  toggle,
  type ValueType,
} from '../../request/value-types.js';
import {isObject} from '../../wire/shape.js';

export type CallDefaults = Pick<
  CallRequest,
  'permissions' | 'checkPermissions' | 'reviewPermissions' | 'watchdog' | 'maxWaitMs'
> &
  Required<Pick<CallRequest, 'timeoutMs' | 'startupMs' | 'teardownMs'>>;

/** The `config` of the plugin's entry in dsh. It beats the user's config file. */
export type Settings = Partial<CallDefaults> &
  Grants &
  Pick<CallRequest, 'failOn' | 'rounds'> & {
    /** The agents to offer, which may be known by their name alone. Default: the built-in ones and those of the config file. */
    agents?: string[];
    /** A shell command that must pass after each call, if the agents may write. */
    check?: string;
    /** Agents that review each such call. They have to be among those that are offered. */
    review?: string[];
    /** A call may ask for its work to be committed to the branch that is checked out. */
    land?: boolean;
    /** Runs calls in workers, which outlive dsh. */
    detach?: boolean;
    maxConcurrent?: number;
    /** Started agents of each provider to keep ready. */
    standby?: number;
    stateDir?: string | false;
    /** More variables to keep from the agents, besides dsh's own. */
    hideEnv?: string[];
    /** With `false`, an agent gets only the `env` that the config file gives it. */
    inheritEnv?: boolean;
    /** A limit for every other tool that declares none. Default: no limit. */
    toolTimeoutMs?: number;
    /** Limits for other tools, by name. */
    tools?: Record<string, number>;
    /** How long another tool may take to stop. */
    graceMs?: number;
  };

const CALL_OPTIONS = OPTIONS.filter(({from}) => from?.includes('config'));
const OTHER_OPTIONS = OPTIONS.filter(({key}) => [...GRANTS, 'failOn', 'rounds', 'land'].includes(key));

const names: ValueType = {
  expects: 'a list of names',
  accepts: value => Array.isArray(value) && value.every(text('NAME').accepts),
};

const KINDS: Record<string, ValueType> = {
  ...Object.fromEntries([...CALL_OPTIONS, ...OTHER_OPTIONS].map(({key, kind}) => [key, kind])),
  agents: names,
  review: names,
  check: text('COMMAND'),
  maxConcurrent: count(1),
  standby: count(0),
  stateDir: {expects: 'a folder, or false', accepts: value => value === false || text('DIR').accepts(value)},
  hideEnv: names,
  inheritEnv: toggle,
  detach: toggle,
  toolTimeoutMs: duration,
  tools: {expects: 'an object of milliseconds by tool name', accepts: isObject},
  graceMs: durationOrZero,
};

export function readSettings(given: unknown): Settings {
  const settings = given ?? {};
  if (!isObject(settings))
    throw invalid('The config of subagent-bridge must be an object, such as {timeoutMs: 60000}.');
  const values = flattened(settings);
  refuseUnknownKeys('The subagent-bridge plugin', values, Object.keys(KINDS));
  for (const [key, kind] of Object.entries(KINDS)) check(key, kind, values[key]);
  for (const [tool, limit] of Object.entries(settings.tools ?? {})) check(`tools.${tool}`, duration, limit);
  const {detach, standby, maxConcurrent, stateDir} = settings;
  if (detach && (standby || maxConcurrent || stateDir === false))
    throw invalid(
      'With `detach`, each call has a worker and a record. Leave out `standby`, `maxConcurrent` and `stateDir: false`.',
    );
  return settings;
}

export function callDefaults(settings: Frame, configured: Frame): CallDefaults {
  const own = flattened(settings);
  const entries = CALL_OPTIONS.map(({key, default: fallback}) => [key, own[key] ?? configured[key] ?? fallback]);
  return nested(Object.fromEntries(entries)) as CallDefaults;
}
