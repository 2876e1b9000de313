// What `claude -p` would load and a level below `full` does not. Only names are given, since a value can be a secret.
import {join, relative} from 'node:path';
import type {Settings} from '@anthropic-ai/claude-agent-sdk';
import {asObject, type Frame} from '../../../src/provider.js';
import type {Variables} from '../../home.js';
import {isInside, withSlashes} from '../../paths.js';
import {asStrings} from '../frames.js';
import {namesIn, readQuietly} from './files.js';
import {foldersOfPlugins, guardEventsOf, hookEventsOf, MANIFEST, pluginsOf} from './hooks.js';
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

/** The user's own hooks that could have stopped something. A call warns of these alone. */
export function guardsOfUser(configDir: string): Promise<string[]> {
  return hooksOfUser(configDir, guardEventsOf);
}

/** All of the user's own hooks and MCP servers. */
export async function leftOutOfUser({configDir, home, cwd, mainRoot}: Layout, env: Variables): Promise<string[]> {
  const path = join(env.CLAUDE_CONFIG_DIR ? configDir : home, '.claude.json');
  const settingsPath = join(configDir, 'settings.json');
  const state = await readQuietly(path);
  const ofFolder = asObject(
    asObject(state.projects)[withSlashes(mainRoot)] ?? asObject(state.projects)[withSlashes(cwd)],
  );
  const servers = Object.keys({...asObject(state.mcpServers), ...asObject(ofFolder.mcpServers)});
  const enabled = servers.filter(name => !asStrings(ofFolder.disabledMcpServers).includes(name));
  const plugins = await pluginsWith(await readQuietly(settingsPath), configDir, async folder => {
    const manifest = await readQuietly(join(folder, MANIFEST));
    return Object.keys(await readQuietly(join(folder, '.mcp.json'))).length > 0 || manifest.mcpServers !== undefined;
  });
  return [
    ...(await hooksOfUser(configDir, hookEventsOf)),
    ...from(path, listed('MCP servers', enabled)),
    ...from(settingsPath, listed('MCP servers of plugins', plugins)),
  ];
}

async function hooksOfUser(configDir: string, eventsOf: (settings: Frame) => string[]): Promise<string[]> {
  const path = join(configDir, 'settings.json');
  const settings = await readQuietly(path);
  if (settings.disableAllHooks === true) return [];
  const plugins = await pluginsWith(settings, configDir, async folder => {
    const files = await Promise.all(['hooks/hooks.json', MANIFEST].map(file => readQuietly(join(folder, file))));
    return files.some(file => eventsOf(file).length > 0);
  });
  return from(path, [...listed('hooks', eventsOf(settings)), ...listed('hooks of plugins', plugins)]);
}

async function pluginsWith(
  settings: Frame,
  configDir: string,
  has: (folder: string) => Promise<boolean>,
): Promise<string[]> {
  const plugins = pluginsOf(settings);
  const folders = await foldersOfPlugins(plugins, configDir);
  const found = await Promise.all(folders.map(folder => folder !== '' && has(folder)));
  return plugins.filter((_, index) => found[index]);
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
  const [mcp, dotClaude] = [layout.sources.add(join(folder, '.mcp.json')), join(folder, '.claude')];
  const servers = Object.keys(asObject((await readQuietly(mcp)).mcpServers)).filter(name => !declined.includes(name));
  const leftOut = from(relative(layout.cwd, mcp), listed('MCP servers', servers.sort()));
  if (!isInside(layout.root, folder) || (await isConfigDir(dotClaude, layout))) return leftOut;
  const namesOfPart = (part: string): Promise<string[]> => namesIn(layout.sources.add(join(dotClaude, part)));
  const [skills, agents] = await Promise.all([namesOfPart('skills'), namesOfPart('agents')]);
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
