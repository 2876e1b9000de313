import {createBridge} from '../../bridge/bridge.js';
import {loadConfig} from '../../config/config.js';
import {checkGrants} from '../../config/standing-grants.js';
import {invalid} from '../../settlement/errors.js';
import {Patches} from '../patches.js';
import {deadline} from '../tools-execute.js';
import {offeredAgents} from './agents.js';
import type {Context, Execution} from './host.js';
import {register, toolNamesOf} from './register.js';
import {callDefaults, readSettings, type Settings} from './settings.js';
import {stopBudget, subagentOf, waitAtMost} from './subagent.js';
import {patchToolsOf} from './tool.js';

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

  const bridge = createBridge({providers, stateDir: settings.stateDir, maxConcurrent: settings.maxConcurrent});
  const stopMs = stopBudget(defaults);
  ctx.effect(() => () => waitAtMost(stopMs, bridge.close()));

  // Both its limit and its grace outlast the teardown, so the bridge's own diagnosis always comes first.
  const backstop = deadline({timeoutMs: defaults.timeoutMs + stopMs, graceMs: stopMs});
  const others = deadline({
    timeoutMs: settings.toolTimeoutMs,
    graceMs: settings.graceMs,
    tools: settings.tools,
    declared: (exec: Execution) => ctx.tools.get(exec.name, exec.agent)?.timeoutMs,
  });
  const patches = new Patches(bridge, settings.check);
  const standing = {defaults, grants, trusted: config.trusted, patches};
  const offers = providers.map(provider => ({provider, subagent: subagentOf(bridge, provider, standing)}));
  const isOurs = register(
    ctx,
    offers,
    settings.stateDir === false ? [] : patchToolsOf(patches, defaults.permissions !== 'read-only'),
  );
  ctx.on('tools/execute', (exec, next) => (isOurs(exec.name) ? backstop : others)(exec, next));
}
