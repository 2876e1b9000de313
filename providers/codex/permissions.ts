import {join, resolve} from 'node:path';
import {
  AgentRefusal,
  asObjects,
  asString,
  type Channel,
  type Frame,
  type JsonRpc,
  type Setup,
} from '../../src/provider.js';
import {configFoldersOf} from '../codex-home.js';
import type {Failure} from '../failure.js';
import {IS_WINDOWS, isInside} from '../paths.js';
import {hookStatesFor} from './trust.js';
import {readUserProfile} from './user-profile.js';

const BUILT_IN_PROFILE = {'read-only': ':read-only', 'workspace-write': ':workspace'};
const LOCKED_BY_CODEX = ['.git', '.codex', '.agents'];

/**
 * Codex runs a command that an allow rule matches outside its sandbox, and `app-server` cannot ignore rules.
 * It keeps the sandbox, though, when the profile hides a path. So ours hides one that nobody has.
 */
const HIDDEN_PATH = resolve('/nonexistent/subagent-bridge');

/** Windows says it in the user's language, so there the number counts. */
const NO_FOLDER = IS_WINDOWS ? /\(os error (?:2|3|267)\)/ : /No such file or directory|Not a directory/i;

/** `unknown`: Codex would not say what a folder holds. */
type FoundSettings = Record<'rules' | 'hooks', 'none' | 'some' | 'unknown'>;

/** `thread` has the parameters that hold Codex to the level. `hookFiles` hold the hooks that are off for that. With a
 * profile, Codex needs its sandbox even to open a thread, so `withoutSandbox` has those for a machine where no command can run.
 */
export type ThreadLimits = {thread: Frame; withoutSandbox?: Frame; hookFiles?: string[]};

/**
 * Holds Codex to the level and the grants, whatever its own settings allow.
 * Files are seen through Codex or `lookUp`, so a replay sees the same.
 */
export async function threadLimitsFor(
  setup: Setup,
  codexHome: string,
  rpc: JsonRpc,
  channel: Channel,
  listed: Promise<Frame[]>,
): Promise<ThreadLimits> {
  const {permissions, cwd, trust, network} = setup;
  if (permissions === 'full') {
    const config = trust && {hooks: {state: hookStatesFor(await listed, setup).state}};
    return {thread: {sandbox: 'danger-full-access', approvalPolicy: 'never', approvalsReviewer: 'user', config}};
  }
  const config: Frame = {sandbox_workspace_write: {writable_roots: [], network_access: false}};
  const thread = {approvalPolicy: 'on-request', approvalsReviewer: 'user', config};
  const folders = configFoldersOf(codexHome, cwd);
  // Both remedies are slow, so only a user who may have such files pays for them.
  const [{rules, hooks}, hidden] = await Promise.all([
    findRulesAndHooks(rpc, folders),
    hiddenIn(folders, setup, channel),
  ]);
  const states =
    (hooks !== 'none' || trust) &&
    (await listed.then(
      all => hookStatesFor(all, setup),
      error => {
        // With no sign of a hook, the warning for one that runs is enough.
        if (hooks === 'some' || trust) throw error;
      },
    ));
  if (states) config.hooks = {state: states.state};
  const hookFiles = states ? states.filesOff : [];
  const filesystem = {...grantedPathsOf(setup), ...hidden};
  const plain = {...thread, config: {...config}, sandbox: permissions};
  if (rules === 'none' && !network && Object.keys(filesystem).length === 0) return {thread: plain, hookFiles};

  // A config file could add to a profile whose name it knew.
  const name = `subagent-bridge-${channel.nextId()}`;
  // On Windows only the elevated sandbox can hide a path, so there it is asked of none without need.
  const againstRules = (rules !== 'none' || !IS_WINDOWS) && {[HIDDEN_PATH]: 'deny'};
  const profile = {extends: BUILT_IN_PROFILE[permissions], filesystem: {...filesystem, ...againstRules}};
  config.permissions = {[name]: network ? {...profile, network: {enabled: true}} : profile};
  config.default_permissions = name;
  // The proxy would let through only the domains that a profile lists.
  if (network) config['features.network_proxy'] = false;
  // An allow rule would run its command with no sandbox at all.
  const withoutSandbox = rules === 'none' && Object.keys(hidden).length === 0 && {withoutSandbox: plain};
  return {thread: {...thread, permissions: name}, ...withoutSandbox, hookFiles};
}

/** Codex takes such a path for a pattern, which it could not open and might not hide. */
export function refusalOfPaths(setup: Setup): Failure | undefined {
  const path =
    setup.permissions === 'full' ? undefined : Object.keys(grantedPathsOf(setup)).find(each => /[[\]*?]/.test(each));
  const message = `Codex's sandbox cannot be given the path ${path}, since it has one of [ ] * ?. Rename that folder, or use another provider.`;
  return path === undefined ? undefined : {type: 'failed', code: 'UNSUPPORTED', message};
}

/** What Codex's own profile for the level lacks. It reads everywhere, so under `read-only` an added folder needs no entry. */
function grantedPathsOf(setup: Setup): Frame {
  const {cwd, permissions, network, addDirs = [], lockedPaths = [], hiddenPaths = []} = setup;
  const ownLocks = LOCKED_BY_CODEX.map(name => join(cwd, name));
  const isAdded = (path: string): boolean => addDirs.some(folder => isInside(folder, path));
  const needsLock = (path: string): boolean =>
    isAdded(path) || (isInside(cwd, path) && !ownLocks.some(locked => isInside(locked, path)));
  // On Windows only the elevated sandbox can hide a path.
  const hidden = IS_WINDOWS && !network ? [] : hiddenPaths;
  return Object.fromEntries([
    ...(permissions === 'read-only' ? [] : addDirs).map(path => [path, 'write']),
    ...lockedPaths.filter(needsLock).map(path => [path, 'read']),
    ...hidden.map(path => [path, 'deny']),
  ]);
}

/** The level replaces the user's own profile. The paths that it hides are carried over. */
async function hiddenIn(folders: string[], setup: Setup, channel: Channel): Promise<Frame> {
  if (folders.length === 0) return {};
  const found = await channel.lookUp?.(() => readUserProfile(folders.map(folder => join(folder, 'config.toml'))));
  for (const file of found?.unread ?? []) {
    const message = `Could not read ${file}, so a path that its permission profile hides may be readable. Make it readable, valid TOML.`;
    channel.report({type: 'warning', message});
  }
  const {filesystem = {}} = found ?? {};
  const inFolder = filesystem[':workspace_roots'] ?? filesystem[':project_roots'];
  return setup.origin && inFolder ? {[setup.origin]: inFolder, ...filesystem} : filesystem;
}

async function findRulesAndHooks(rpc: JsonRpc, folders: string[]): Promise<FoundSettings> {
  const found: FoundSettings = {rules: 'none', hooks: 'none'};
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
    return error instanceof AgentRefusal && NO_FOLDER.test(error.message) ? [] : undefined;
  }
}
