// What an agent is started from: the request's setup, with the bounds of its level and the sandbox that holds it to them.

import {existsSync} from 'node:fs';
import {mkdir} from 'node:fs/promises';
import {join} from 'node:path';
import type {LaunchPlan} from '../../agent/agent.js';
import {relayEntry} from '../../agent/tools/server.js';
import {CallFailure} from '../../base/errors.js';
import {type AgentFolders, type Provider, type Setup, TOOL_SERVER} from '../../contract.js';
import type {Allowance} from '../../outcome/spending.js';
import type {Platform} from '../../process/platform.js';
import type {Bounds} from '../../process/sandbox.js';
import {gitSettingsOf, holdsData} from '../../request/agent-settings.js';
import {foldersUpFrom} from '../../request/folder.js';
import type {Secrets} from '../../request/servers.js';
import type {Spec} from '../../request/spec.js';
import {boundsOf, pathsOf, realPathOf} from '../sandbox/bounds.js';
import {findSandbox} from '../sandbox/confinement.js';

type Given = {
  platform: Platform;
  stateDir: string | undefined;
  secrets?: Secrets;
  budget?: Allowance;
  staysAlive?: boolean;
};

/** Throws if nothing would hold the agent to its level. */
export async function launchPlanOf(provider: Provider, spec: Spec, given: Given): Promise<LaunchPlan> {
  const {platform, stateDir, budget = {}} = given;
  const {teardownMs} = spec;
  const {mcpServers} = spec.setup;
  const needsProbe = mcpServers && !(TOOL_SERVER in mcpServers) && provider.mayDropServers?.();
  const {tools = needsProbe ? {} : undefined} = spec.setup;
  const asked: Setup = {
    ...spec.setup,
    ...(tools && {tools, mcpServers: {...mcpServers, [TOOL_SERVER]: relayEntry(platform)}}),
    ...(given.staysAlive && {staysAlive: true}),
    ...(Object.keys(budget).length > 0 && {budget}),
    ...(spec.approvals === 'ask' && stateDir && {controlSockets: realPathOf(platform.files.socketFolder(stateDir))}),
  };
  if (asked.permissions === 'full') return {provider, setup: asked, teardownMs};
  const bounds = boundsOf(asked, stateDir, platform.files);
  const setup = {...asked, ...pathsOf(bounds)};
  const own = provider.folders?.(asked);
  if (!own) return {provider, setup, teardownMs};

  const refuse = (why: string): never => {
    const message = `${provider.name} cannot be held to ${setup.permissions}: ${why}. Or, to run it with your rights, put "sandbox": false under "agents.${provider.name}" in the config file (\`sandbox\`).`;
    throw new CallFailure('SANDBOX_UNAVAILABLE', message, 'agent');
  };
  const sandbox = await findSandbox(platform, [setup.cwd, ...bounds.writable], own.home);
  if ('problem' in sandbox) return refuse(`no sandbox starts here: ${sandbox.problem}`);
  const runUnasked = (): string | undefined => fileRunUnasked(setup.cwd, own.home, own.asksUnless ?? []);
  if (own.adapterOf && !(await sandbox.nests())) {
    const unheld = runUnasked();
    const advice = `Use the provider ${own.adapterOf}, which does not`;
    if (unheld) refuse(`sandboxes do not nest here, and it would run what ${unheld} holds outside its own. ${advice}`);
    return {provider, setup: {...setup, heldBy: 'agent'}, teardownMs};
  }
  // No approval can widen a sandbox that has started. So one that the caller may give has to fit from the start.
  const mayBeApproved = spec.hasCallback && own.asksUnless && runUnasked() === undefined;
  const level = mayBeApproved ? boundsOf({...asked, permissions: 'workspace-write'}, stateDir, platform.files) : bounds;
  const held = await boundsOfAgent(level, own, setup, given.secrets);
  const confined: Setup = {...asked, ...pathsOf(level), heldBy: 'bridge'};
  const confine: LaunchPlan['confine'] = (program, paths) =>
    sandbox.wrap(program, {...held, mentioned: [...(held.mentioned ?? []), ...paths]});
  return {provider, setup: confined, teardownMs, confine};
}

async function boundsOfAgent(level: Bounds, own: AgentFolders, setup: Setup, secrets: Secrets = {}): Promise<Bounds> {
  // Only what exists can be opened or hidden.
  const missing = [...own.writable, ...own.private, ...own.overlaid, ...level.hidden].filter(path => !existsSync(path));
  await Promise.allSettled(missing.map(path => mkdir(path, {recursive: true, mode: 0o700})));
  const writable = [...level.writable, ...own.writable.map(realPathOf)];
  const servers = Object.values(setup.mcpServers ?? {}).flatMap(each => ('command' in each ? each.command : []));
  return {
    ...level,
    writable,
    locked: [...level.locked, ...own.locked.map(realPathOf)].filter(path => !writable.includes(path)),
    private: own.private.map(realPathOf),
    overlaid: own.overlaid.map(realPathOf),
    mentioned: [...servers, ...Object.values(secrets)],
    // It has to reach its model.
    network: true,
  };
}

/** A file of the project that would make the agent, or its git, run something. */
function fileRunUnasked(cwd: string, home: string, projectFiles: readonly string[]): string | undefined {
  const git = gitSettingsOf(cwd);
  const folders = foldersUpFrom(cwd).filter(folder => folder !== home);
  const files = folders.flatMap(folder => projectFiles.map(file => join(folder, file)));
  return git.namesProgram ? git.files[0] : files.find(holdsData);
}

export function hintOnFailedStart(name: string): string {
  return `It ran in the bridge's sandbox. If it must write a folder of its own, list that as "writable" under "agents.${name}" in the config file; "sandbox": false there runs it with your rights.`;
}
