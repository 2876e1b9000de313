import {invalid} from '../../base/errors.js';
import {agentNamed, readConfig} from '../../config/config.js';
import {checkGrants} from '../../config/standing-grants.js';
import {createBridge} from '../../index.js';
import {servicesOf} from '../tools/index.js';
import {deadline} from '../tools-execute.js';
import {offeredAgents} from './agents.js';
import type {Context, Execution} from './dsh-api.js';
import {register, toolNamesOf} from './register.js';
import {callDefaults, readSettings, type Settings} from './settings.js';
import {stopBudget, subagentOf, waitAtMost} from './subagent.js';
import {Workers} from './workers.js';

export type {Settings};

export const name = 'subagent-bridge';
export const inject = ['tools', 'subagents'];

/** Called by dsh, which undoes every registration when it unloads the plugin. */
export async function apply(ctx: Context, given?: Settings): Promise<void> {
  const settings = readSettings(given);
  const config = await readConfig(message => ctx.logger.warn('%s', message));
  const defaults = callDefaults(settings, config.defaults);
  const grants = checkGrants(settings);
  const providers = offeredAgents(config, settings);
  const misplaced = providers.flatMap(toolNamesOf).find(tool => settings.tools?.[tool] !== undefined);
  if (misplaced) throw invalid(`\`tools.${misplaced}\` would cut off the call's diagnosis. Set \`timeoutMs\` instead.`);

  const {stateDir, maxConcurrent, check, failOn, rounds, land} = settings;
  const review = settings.review?.map(reviewer => agentNamed(reviewer, config)[0]);
  const absent = review?.find(reviewer => !providers.some(({name}) => name === reviewer));
  if (absent) throw invalid(`The reviewer ${absent} is not offered. Add it to \`agents\`.`);
  const bridge = createBridge({providers, stateDir, maxConcurrent});
  const stopMs = stopBudget(defaults);
  const {permissions = 'read-only', checkPermissions, reviewPermissions, timeoutMs} = defaults;
  const services = servicesOf(bridge, {
    kind: 'dsh',
    providers,
    permissions,
    timeoutMs,
    defaults,
    grants,
    check,
    checkPermissions,
    ...{review, reviewPermissions, failOn, rounds, land},
    trusted: config.trusted,
    detaches: settings.detach === true,
  });
  const workers = new Workers(services);
  ctx.effect(() => () => {
    workers.unload();
    return waitAtMost(stopMs, bridge.close());
  });

  // Both its limit and its grace outlast the teardown, so the bridge's own diagnosis always comes first.
  const backstop = deadline({timeoutMs: (defaults.maxWaitMs ?? 0) + defaults.timeoutMs + stopMs, graceMs: stopMs});
  const others = deadline({
    timeoutMs: settings.toolTimeoutMs,
    graceMs: settings.graceMs,
    tools: settings.tools,
    declared: (exec: Execution) => ctx.tools.get(exec.name, exec.agent)?.timeoutMs,
  });
  const subagents = providers.map(provider => subagentOf(provider, {defaults, requests: services.requests, workers}));
  const isOurs = register(ctx, subagents, services);
  ctx.on('tools/execute', (exec, next) => (isOurs(exec.name) ? backstop : others)(exec, next));
}
