import {invalid} from '../../base/errors.js';
import type {Bridge} from '../../index.js';
import {callback, refuseUnknownKeys} from '../../request/value-types.js';
import {runAttempt} from './activity.js';
import {LIMIT_KEYS, policyOf, type WorkerLimits} from './limits.js';
import {Saves} from './saves.js';
import {ACTIVITY, type AgentOutcome, type AgentRequest, type CallStore} from './types.js';

export {folderStore} from './folder-store.js';
export type {AgentOutcome, AgentRequest, CallStore};

export type AgentPluginOptions = WorkerLimits & {
  /** It stays yours to close, after the worker has stopped. */
  bridge: Bridge;
  store: CallStore;
};

/** For `plugins` of `Worker.create`. */
export type AgentPlugin = {
  readonly name: string;
  configureWorker<Options extends {activities?: object}>(options: Options): Options;
};

/** A cancel reaches an activity only with the reply to a heartbeat, and Temporal would send one a minute. */
const HEARTBEAT_MS = 750;

export function agentPlugin(options: AgentPluginOptions): AgentPlugin {
  refuseUnknownKeys('agentPlugin', options, ['bridge', 'store', ...LIMIT_KEYS]);
  const {bridge, store, ...given} = options;
  if (!callback.accepts(bridge?.start)) throw invalid('`bridge` must be what createBridge() gives.');
  if (bridge.stateDir === false) throw invalid('A worktree needs the journal. Give the bridge a `stateDir`.');
  if (![store?.put, store?.get, store?.delete].every(callback.accepts))
    throw invalid('`store` must have `put`, `get` and `delete`, as that of folderStore(DIR) does.');
  const worker = {bridge, saves: new Saves(store), policy: policyOf(given)};
  return {
    name: 'subagent-bridge',
    configureWorker: own => ({
      maxHeartbeatThrottleInterval: HEARTBEAT_MS,
      ...own,
      activities: {...own.activities, [ACTIVITY]: (request: AgentRequest) => runAttempt(request, worker)},
    }),
  };
}

/** The whole of an outcome that has a `reference`. Any other is given back as it is. */
export async function readOutcome<Structured = unknown>(
  outcome: AgentOutcome<Structured>,
  store: CallStore,
): Promise<AgentOutcome<Structured>> {
  if (outcome.reference === undefined) return outcome;
  const whole = (await new Saves(store).read(outcome.reference))?.outcome;
  if (!whole)
    throw invalid(
      `The store has no outcome ${outcome.reference}. Use the workers' own, and keep what it holds for longer.`,
    );
  return whole as AgentOutcome<Structured>;
}
