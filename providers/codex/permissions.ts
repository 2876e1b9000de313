import {dirname, join} from 'node:path';
import {
  AgentRefusal,
  asObjects,
  asString,
  type Channel,
  type Frame,
  type JsonRpc,
  type Setup,
} from '../../src/provider.js';
import {readHiddenPaths} from './hidden-paths.js';

const BUILT_IN_PROFILE = {'read-only': ':read-only', 'workspace-write': ':workspace'};
const SYSTEM_FOLDER = '/etc/codex';

/**
 * Codex runs a command that an allow rule matches outside its sandbox, and `app-server` cannot ignore rules.
 * It keeps the sandbox, though, when the profile hides a path. So ours hides one that nobody has.
 */
const HIDDEN_PATH = '/nonexistent/subagent-bridge';

/** `unknown`: Codex would not say what a folder holds. */
type Survey = Record<'rules' | 'hooks', 'none' | 'some' | 'unknown'>;

/**
 * The thread's parameters that hold Codex to the level, whatever its own settings allow.
 * Files are seen through Codex or `lookUp`, so a replay sees the same.
 */
export async function ceilingFor(setup: Setup, codexHome: string, rpc: JsonRpc, channel: Channel): Promise<Frame> {
  const {permissions, cwd} = setup;
  if (permissions === 'full')
    return {sandbox: 'danger-full-access', approvalPolicy: 'never', approvalsReviewer: 'user'};
  const config: Frame = {sandbox_workspace_write: {writable_roots: [], network_access: false}};
  const thread = {approvalPolicy: 'on-request', approvalsReviewer: 'user', config};
  const folders = codexHome ? [...new Set([codexHome, SYSTEM_FOLDER, ...projectFolders(cwd)])] : [];
  // Both remedies are slow, so only a user who may have such files pays for them.
  const [{rules, hooks}, hidden] = await Promise.all([survey(rpc, folders), hiddenIn(folders, channel)]);
  if (hooks !== 'none') {
    const state = await approvalHooksOff(rpc, cwd).catch(error => {
      // With no sign of a hook, the warning for one that runs is enough.
      if (hooks === 'some') throw error;
    });
    if (state) config.hooks = {state};
  }
  if (rules === 'none' && Object.keys(hidden).length === 0) return {...thread, sandbox: permissions};
  // A config file could add to a profile whose name it knew.
  const name = `subagent-bridge-${channel.nextId()}`;
  config.permissions = {
    [name]: {extends: BUILT_IN_PROFILE[permissions], filesystem: {...hidden, [HIDDEN_PATH]: 'deny'}},
  };
  config.default_permissions = name;
  return {...thread, permissions: name};
}

/** The level replaces the user's own profile, so the paths that it hides are carried over. */
async function hiddenIn(folders: string[], channel: Channel): Promise<Frame> {
  if (folders.length === 0) return {};
  const found = await channel.lookUp?.(() => readHiddenPaths(folders.map(folder => join(folder, 'config.toml'))));
  for (const file of found?.unread ?? []) {
    const message = `Could not read ${file}, so a path that its permission profile hides may be readable. Make it readable, valid TOML.`;
    channel.report({type: 'warning', message});
  }
  return found?.filesystem ?? {};
}

function projectFolders(folder: string): string[] {
  const parent = dirname(folder);
  return [join(folder, '.codex'), ...(parent === folder ? [] : projectFolders(parent))];
}

async function survey(rpc: JsonRpc, folders: string[]): Promise<Survey> {
  const found: Survey = {rules: 'none', hooks: 'none'};
  const look = async (folder: string): Promise<void> => {
    const names = await namesIn(rpc, folder);
    if (names?.includes('hooks.json')) found.hooks = 'some';
    else if (!names && found.hooks === 'none') found.hooks = 'unknown';
    const rules = names?.includes('rules') ? await namesIn(rpc, join(folder, 'rules')) : names && [];
    if (!rules) found.rules = 'unknown';
    else if (rules.some(name => name.endsWith('.rules'))) found.rules = 'some';
  };
  await Promise.all(folders.map(look));
  return found;
}

/** `undefined` if Codex could not look. No such folder (ENOENT) and a file in its place (ENOTDIR) are answers. */
export async function namesIn(rpc: JsonRpc, path: string): Promise<string[] | undefined> {
  try {
    const {entries} = await rpc.request('fs/readDirectory', {path});
    return Array.isArray(entries) ? asObjects(entries).map(({fileName}) => asString(fileName)) : undefined;
  } catch (error) {
    return error instanceof AgentRefusal && /No such file or directory|Not a directory/i.test(error.message)
      ? []
      : undefined;
  }
}

/** A `PermissionRequest` hook would answer an approval in the host's place. */
async function approvalHooksOff(rpc: JsonRpc, cwd: string): Promise<Frame> {
  const {data} = await rpc.request('hooks/list', {cwds: [cwd]});
  const hooks = asObjects(data).flatMap(entry => asObjects(entry.hooks));
  const approving = hooks.filter(({eventName}) => eventName === 'permissionRequest');
  return Object.fromEntries(approving.map(({key}) => [asString(key), {enabled: false}]));
}
