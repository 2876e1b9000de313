import {dirname, join} from 'node:path';
import {asObjects, asString, type Channel, type Frame, type JsonRpc, type Setup} from '../../src/provider.js';

/** What to add to the parameters of the thread and of the turn. */
export type Ceiling = {thread: Frame; turn: Frame};

const BUILT_IN_PROFILE = {'read-only': ':read-only', 'workspace-write': ':workspace'};
const SYSTEM_FOLDER = '/etc/codex';

/**
 * Codex runs a command that an allow rule matches outside its sandbox, and `app-server` cannot ignore rules.
 * It keeps the sandbox, though, when the profile hides a path. So ours hides one that nobody has.
 */
const HIDDEN_PATH = '/nonexistent/subagent-bridge';

/** Holds Codex to the level, whatever its own settings allow. Files are seen through Codex, so a replay sees the same. */
export async function ceilingFor(setup: Setup, codexHome: string, rpc: JsonRpc, channel: Channel): Promise<Ceiling> {
  const {permissions, cwd} = setup;
  if (permissions === 'full') {
    return {thread: {sandbox: 'danger-full-access', approvalPolicy: 'never', approvalsReviewer: 'user'}, turn: {}};
  }
  const config: Frame = {sandbox_workspace_write: {writable_roots: [], network_access: false}};
  const thread = {sandbox: permissions, approvalPolicy: 'on-request', approvalsReviewer: 'user', config};
  // Both remedies are slow, so only a user who has such files pays for them.
  const {hasRules, hasHooks} = codexHome ? await survey(rpc, [codexHome, SYSTEM_FOLDER, ...projectFolders(cwd)]) : NONE;
  if (hasHooks) config.hooks = {state: await approvalHooksOff(rpc, cwd)};
  if (!hasRules) return {thread, turn: {}};
  // A config file could add to a profile whose name it knew.
  const name = `subagent-bridge-${channel.nextId()}`;
  config.permissions = {[name]: {extends: BUILT_IN_PROFILE[permissions], filesystem: {[HIDDEN_PATH]: 'deny'}}};
  config.default_permissions = name;
  return {thread, turn: {permissions: name}};
}

const NONE = {hasRules: false, hasHooks: false};

function projectFolders(folder: string): string[] {
  const parent = dirname(folder);
  return [join(folder, '.codex'), ...(parent === folder ? [] : projectFolders(parent))];
}

async function survey(rpc: JsonRpc, folders: string[]): Promise<typeof NONE> {
  const namesIn = (path: string): Promise<string[]> =>
    rpc.request('fs/readDirectory', {path}).then(
      ({entries}) => asObjects(entries).map(({fileName}) => asString(fileName)),
      () => [],
    );
  const found = {...NONE};
  await Promise.all(
    [...new Set(folders)].map(async folder => {
      const names = await namesIn(folder);
      if (names.includes('hooks.json')) found.hasHooks = true;
      const rules = names.includes('rules') ? await namesIn(join(folder, 'rules')) : [];
      if (rules.some(name => name.endsWith('.rules'))) found.hasRules = true;
    }),
  );
  return found;
}

/** A `PermissionRequest` hook would answer an approval in the host's place. */
async function approvalHooksOff(rpc: JsonRpc, cwd: string): Promise<Frame> {
  const {data} = await rpc.request('hooks/list', {cwds: [cwd]});
  const hooks = asObjects(data).flatMap(entry => asObjects(entry.hooks));
  const approving = hooks.filter(({eventName}) => eventName === 'permissionRequest');
  return Object.fromEntries(approving.map(({key}) => [asString(key), {enabled: false}]));
}

/** The warning for a hook that `ceilingFor` did not turn off. */
export function hookWarning(run: Frame): string | undefined {
  if (run.eventName !== 'permissionRequest') return undefined;
  return `A PermissionRequest hook in ${asString(run.sourcePath)} ran, and may have allowed a tool beyond the permission level. Move it to a hooks.json, where the bridge turns it off.`;
}
