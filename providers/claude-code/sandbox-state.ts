import {isAbsolute, resolve} from 'node:path';
import {asObject, asObjects, asString, type Frame, type Setup} from '../../src/provider.js';
import {IS_WINDOWS, isInside} from '../paths.js';
import type {Control} from './control.js';
import {EDITS_IN_THE_FOLDER, editsInAddedFolders} from './flags.js';
import {asStrings, type Greeting, type RulesState} from './frames.js';
import {parseRule} from './rules.js';

/** `wide`: the user's settings let a command write beyond the call's folders, or run outside the sandbox. */
export type SandboxState = 'tight' | 'wide' | 'absent' | 'unknown';

export const NO_SANDBOX =
  "Claude Code's sandbox is unavailable, so a command that does more than read needs an approval. " +
  (IS_WINDOWS
    ? 'On Windows it has none: name commands with --allow, or run it in WSL.'
    : 'On Linux, install bubblewrap and socat ("apt install bubblewrap socat").');

export type Description = {isOn: unknown; writable: string[]; exceptions: unknown[]};

/** What Claude Code would do with a command now. */
export async function describeSandbox(control: Control): Promise<Description | undefined> {
  const dialog = await control.attempt('get_sandbox_dialog');
  if (!dialog) return undefined;
  return {
    isOn: dialog.enabled === true && asStrings(asObject(dialog.dependencies).errors).length === 0,
    writable: asStrings(asObject(dialog.restrictions).fs_allow_write),
    exceptions: asStrings(dialog.excluded_commands),
  };
}

/** The last resort, since the reply holds all of the user's settings, `env` too. No version that we know needs it. */
export async function describeBySettings(control: Control, greeting: Greeting): Promise<Description | undefined> {
  const reply = greeting.sandbox_enabled === true ? await control.attempt('get_settings') : undefined;
  if (!reply) return undefined;
  const sandbox = asObject(asObject(reply.effective).sandbox);
  const {allowWrite, allow} = asObject(sandbox.filesystem);
  return {
    isOn: true,
    writable: asStrings(allowWrite),
    exceptions: [sandbox.excludedCommands ?? [], allow ?? []].flat(),
  };
}

export function stateOf(sandbox: Description | undefined, rules: RulesState, setup: Setup): SandboxState {
  const {cwd, addDirs = []} = setup;
  if (!sandbox) return 'unknown';
  if (!sandbox.isOn) return 'absent';
  const folders = asObjects(rules.workspaceDirectories).filter(({source}) => source !== 'cliArg');
  const writable = [
    ...sandbox.writable,
    ...folders.map(({path}) => asString(path)),
    ...asObjects(rules.rules).flatMap(rule => pathsOpenedBy(rule, setup)),
  ];
  // A relative path starts at the settings file.
  const staysInside = writable.every(
    path => isAbsolute(path) && [cwd, ...addDirs].some(folder => isInside(folder, path)),
  );
  return staysInside && sandbox.exceptions.length === 0 ? 'tight' : 'wide';
}

/** In a rule, `//a` is absolute, `/a` starts at the settings file, and `a` at the working folder. */
function pathsOpenedBy({behavior, source, rule}: Frame, setup: Setup): string[] {
  const {tool, pattern} = parseRule(asString(rule));
  if (behavior !== 'allow' || tool !== 'Edit' || !pattern) return [];
  if (source === 'cliArg' && rule === EDITS_IN_THE_FOLDER) return [];
  if (editsInAddedFolders(setup).includes(asString(rule))) return [];
  const isOfProject = (source === 'projectSettings' || source === 'localSettings') && /^\/(?!\/)/.test(pattern);
  if (isOfProject) return [resolve(setup.cwd, `.${pattern}`)];
  return [/^[/~]/.test(pattern) ? pattern.replace(/^\//, '') : resolve(setup.cwd, pattern)];
}
