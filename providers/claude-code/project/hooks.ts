import {join} from 'node:path';
import {asObject, asObjects, asString, type Frame} from '../../../src/provider.js';
import {readQuietly} from './files.js';

export const MANIFEST = '.claude-plugin/plugin.json';

/** A hook of these events can approve a tool. */
const DECIDING = ['PreToolUse', 'PermissionRequest'];
/** A hook of these events can stop something before it happens. */
const GUARDING = [...DECIDING, 'UserPromptSubmit'];

/** The events for which these settings have a guard. Claude Code does not wait for an `async` hook. */
export function guardEventsOf(settings: Frame): string[] {
  const hooksOf = (event: string): Frame[] =>
    asObjects(asObject(settings.hooks)[event]).flatMap(({hooks}) => asObjects(hooks));
  const isIgnored = (hooks: Frame[]): boolean => hooks.length > 0 && hooks.every(hook => hook.async === true);
  return hookEventsOf(settings).filter(event => GUARDING.includes(event) && !isIgnored(hooksOf(event)));
}

/** The events for which these settings have a hook. */
export function hookEventsOf({hooks, disableAllHooks}: Frame): string[] {
  const events = Object.entries(asObject(hooks)).filter(([, matchers]) => asObjects(matchers).length > 0);
  return disableAllHooks === true ? [] : events.map(([event]) => event);
}

export function pluginsOf({enabledPlugins}: Frame): string[] {
  return Object.entries(asObject(enabledPlugins)).flatMap(([name, isOn]) => (isOn ? name : []));
}

/** Where each of these plugins is installed, if it is. */
export async function foldersOfPlugins(names: string[], configDir: string): Promise<string[]> {
  const {plugins} = names.length > 0 ? await readQuietly(join(configDir, 'plugins', 'installed_plugins.json')) : {};
  return names.map(name => asString(asObjects([asObject(plugins)[name]].flat())[0]?.installPath));
}

/** Whether a hook of the user, of the project or of a plugin could approve a command. It errs towards yes. */
export async function hasDecidingHooks(configDir: string, ofProject: Frame[]): Promise<boolean> {
  const settings = [await readQuietly(join(configDir, 'settings.json')), ...ofProject];
  const ofPlugin = async (folder: string): Promise<boolean> => {
    const [manifest, usual] = [MANIFEST, 'hooks/hooks.json'].map(file => readQuietly(join(folder, file)));
    return folder === '' || (await manifest)?.hooks !== undefined || decides((await usual) ?? {});
  };
  const folders = await foldersOfPlugins(settings.flatMap(pluginsOf), configDir);
  // The definition of an `agent` can have hooks of its own.
  return (
    settings.some(each => each.agent || decides(each)) || (await Promise.all(folders.map(ofPlugin))).includes(true)
  );
}

function decides({hooks}: Frame): boolean {
  const matchers = DECIDING.flatMap(event => asObjects(asObject(hooks)[event])).map(({matcher}) => asString(matcher));
  return matchers.some(matcher => !/^[\w|]+$/.test(matcher) || matcher.split('|').includes('Bash'));
}
