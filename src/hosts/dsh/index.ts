import {createBridge} from '../../bridge/bridge.js';
import {loadConfig} from '../../config/config.js';
import {checkGrants} from '../../config/standing-grants.js';
import {invalid} from '../../settlement/errors.js';
import {KEPT_CALLS, OwnCalls} from '../own-calls.js';
import {Patches} from '../patches.js';
import {Requests} from '../requests.js';
import {deadline} from '../tools-execute.js';
import {offeredAgents} from './agents.js';
import type {Context, Execution} from './host.js';
import {register, toolNamesOf} from './register.js';
import {callDefaults, readSettings, type Settings} from './settings.js';
import {stopBudget, subagentOf, waitAtMost} from './subagent.js';
import {listToolOf, patchToolsOf, waitToolOf} from './tool.js';
import {waiterOf} from './waiter.js';
import {Workers} from './workers.js';

export type {Settings};

export const name = 'subagent-bridge';
export const inject = ['tools', 'subagents'];

/** Called by dsh, which undoes every registration when it unloads the plugin. */
export async function apply(ctx: Context, given?: Settings): Promise<void> {
  const settings = readSettings(given);
  const config = await loadConfig(message => ctx.logger.warn('%s', message));
  const defaults = callDefaults(settings, config.defaults);
  const grants = checkGrants(settings);
  const providers = offeredAgents(config, settings);
  const misplaced = providers.flatMap(toolNamesOf).find(tool => settings.tools?.[tool] !== undefined);
  if (misplaced) throw invalid(`\`tools.${misplaced}\` would cut off the call's diagnosis. Set \`timeoutMs\` instead.`);

  const {stateDir, maxConcurrent, check} = settings;
  const bridge = createBridge({providers, stateDir, maxConcurrent, internal: {keptCalls: KEPT_CALLS}});
  const stopMs = stopBudget(defaults);
  const {permissions = 'read-only', checkPermissions, timeoutMs} = defaults;
  const rights = {permissions, timeoutMs, grants, trusted: config.trusted, check, checkPermissions};
  const own = new OwnCalls(bridge, 'dsh', rights, providers);
  const patches = new Patches(bridge, own, check);
  const requests = new Requests({bridge, own, patches, rights, providers}, stateDir !== false);
  const waiter = waiterOf(bridge, requests);
  const workers = settings.detach ? new Workers(bridge, own, waiter) : undefined;
  ctx.effect(() => () => {
    workers?.unload();
    return waitAtMost(stopMs, bridge.close());
  });

  // Both its limit and its grace outlast the teardown, so the bridge's own diagnosis always comes first.
  const backstop = deadline({timeoutMs: defaults.timeoutMs + stopMs, graceMs: stopMs});
  const others = deadline({
    timeoutMs: settings.toolTimeoutMs,
    graceMs: settings.graceMs,
    tools: settings.tools,
    declared: (exec: Execution) => ctx.tools.get(exec.name, exec.agent)?.timeoutMs,
  });
  const standing = {defaults, requests, own, workers};
  const offers = providers.map(provider => ({provider, subagent: subagentOf(provider, standing)}));
  const isOurs = register(ctx, offers, requests, [
    waitToolOf(own, waiter),
    ...(stateDir === false ? [] : patchToolsOf(patches, permissions !== 'read-only')),
    ...(workers ? [listToolOf(own)] : []),
  ]);
  ctx.on('tools/execute', (exec, next) => (isOurs(exec.name) ? backstop : others)(exec, next));
}
