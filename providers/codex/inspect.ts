import {asString, type Inspection, type JsonRpc, type Permissions} from '../../src/provider.js';
import {IS_WINDOWS} from '../paths.js';
import {startErrorOf, unavailable} from '../sandbox.js';
import {isSupported, isUnknownRequest} from './version.js';

const DOES_NOTHING = IS_WINDOWS ? ['cmd.exe', '/d', '/c', 'exit'] : ['/bin/sh', '-c', ':'];
const POLICIES = {'read-only': {type: 'readOnly'}, 'workspace-write': {type: 'workspaceWrite'}};

/** What Codex says of itself. What it refuses to tell is left out. */
export async function inspect(rpc: JsonRpc, version: string | undefined, level: Permissions): Promise<Inspection> {
  const supported = isSupported(version);
  const [loggedIn, sandbox] = await Promise.all([
    isLoggedIn(rpc).catch(() => undefined),
    level === 'full' || supported === false ? undefined : trySandbox(rpc, POLICIES[level]),
  ]);
  return {
    version,
    ...(supported !== undefined && {isSupported: supported}),
    ...(loggedIn !== undefined && {loggedIn}),
    ...(sandbox && {sandbox}),
  };
}

async function isLoggedIn(rpc: JsonRpc): Promise<boolean> {
  const {account, requiresOpenaiAuth} = await rpc.request('account/read', {refreshToken: false});
  return Boolean(account) || requiresOpenaiAuth === false;
}

async function trySandbox(rpc: JsonRpc, sandboxPolicy: object): Promise<Inspection['sandbox']> {
  const failed = (cause: string): Inspection['sandbox'] => ({
    works: false,
    problem: unavailable('Codex', startErrorOf(cause) ?? cause),
  });
  try {
    const {exitCode, stderr} = await rpc.request('command/exec', {command: DOES_NOTHING, sandboxPolicy});
    return exitCode === 0 ? {works: true} : failed(asString(stderr) || `exit code ${exitCode}`);
  } catch (error) {
    return isUnknownRequest(error) ? undefined : failed((error as Error).message);
  }
}
