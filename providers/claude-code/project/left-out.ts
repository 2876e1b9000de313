// What `claude -p` would load and a level below `full` does not. Only names are given, since a value can be a secret.
import {join, relative} from 'node:path';
import type {Settings} from '@anthropic-ai/claude-agent-sdk';
import {asObject} from '../../../src/provider.js';
import {isInside} from '../../paths.js';
import {asStrings} from '../frames.js';
import {namesIn, readQuietly} from './files.js';
import {foldersOfPlugins, hookEventsOf, pluginsOf} from './hooks.js';
import {isConfigDir, type Layout} from './layout.js';
import type {SettingsFile} from './settings.js';

/** They start a program, or choose the model, its endpoint or its prompt. */
const NAMED = [
  ...(['model', 'fallbackModel', 'advisorModel', 'modelOverrides', 'availableModels', 'deniedModels'] as const),
  ...(['effortLevel', 'agent', 'outputStyle', 'language', 'processWrapper'] as const),
  ...(['apiKeyHelper', 'customHeadersHelper', 'proxyAuthHelper', 'otelHeadersHelper'] as const),
  ...(['awsAuthRefresh', 'awsCredentialExport', 'gcpAuthRefresh'] as const),
];

export async function leftOutOfProject(files: SettingsFile[], layout: Layout): Promise<string[]> {
  const loaded = files.filter(({isLoaded}) => isLoaded);
  const declined = loaded.flatMap(({settings}) => asStrings(settings.disabledMcpjsonServers));
  const ofFolders = await Promise.all(layout.folders.map(folder => leftOutOfFolder(folder, declined, layout)));
  const ofSettings = loaded.flatMap(({path, settings}) => from(relative(layout.cwd, path), namesOf(settings)));
  return [...ofSettings, ...ofFolders.flat()];
}

/** The user's own hooks, and the plugins of theirs that have some. */
export async function leftOutOfUser(configDir: string): Promise<string[]> {
  const path = join(configDir, 'settings.json');
  const settings = await readQuietly(path);
  if (settings.disableAllHooks === true) return [];
  const plugins = pluginsOf(settings);
  const folders = await foldersOfPlugins(plugins, configDir);
  const withHooks = await Promise.all(
    plugins.map(async (name, index) => {
      const folder = folders[index];
      return folder && hookEventsOf(await readQuietly(join(folder, 'hooks', 'hooks.json'))).length > 0 ? [name] : [];
    }),
  );
  return from(path, [...listed('hooks', hookEventsOf(settings)), ...listed('hooks of plugins', withHooks.flat())]);
}

export async function domainsOfUser(configDir: string): Promise<string | undefined> {
  const path = join(configDir, 'settings.json');
  const {sandbox} = await readQuietly(path);
  return from(path, listed('allowed domains', asStrings(asObject(asObject(sandbox).network).allowedDomains)))[0];
}

function namesOf(settings: Settings): string[] {
  return [
    ...listed('hooks', hookEventsOf(settings)),
    ...listed('env', Object.keys(asObject(settings.env))),
    ...listed('plugins', pluginsOf(settings)),
    ...NAMED.filter(key => settings[key]),
  ];
}

async function leftOutOfFolder(folder: string, declined: string[], layout: Layout): Promise<string[]> {
  const [mcp, dotClaude] = [join(folder, '.mcp.json'), join(folder, '.claude')];
  const servers = Object.keys(asObject((await readQuietly(mcp)).mcpServers)).filter(name => !declined.includes(name));
  const leftOut = from(relative(layout.cwd, mcp), listed('MCP servers', servers.sort()));
  if (!isInside(layout.root, folder) || (await isConfigDir(dotClaude, layout))) return leftOut;
  const [skills, agents] = await Promise.all([namesIn(join(dotClaude, 'skills')), namesIn(join(dotClaude, 'agents'))]);
  const definitions = [...listed('skills', visible(skills)), ...listed('sub-agents', visible(agents))];
  return [...leftOut, ...from(relative(layout.cwd, dotClaude), definitions)];
}

function visible(names: string[]): string[] {
  return names.filter(name => !name.startsWith('.'));
}

function listed(what: string, names: string[]): string[] {
  const shown = names.slice(0, 8).map(name => name.slice(0, 60));
  return names.length > 0 ? [`${what} (${shown.join(', ')}${names.length > shown.length ? ', …' : ''})`] : [];
}

function from(path: string, things: string[]): string[] {
  return things.length > 0 ? [`${things.join(', ')} of ${path}`] : [];
}
