import type {Inspection, JsonRpc, Permissions} from '../../src/provider.js';
import {trySandbox} from './sandbox-trial.js';
import {isSupported} from './version.js';

/** What Codex says of itself. What it refuses to tell is left out. */
export async function inspect(rpc: JsonRpc, version: string | undefined, level: Permissions): Promise<Inspection> {
  const supported = isSupported(version);
  const [loggedIn, sandbox] = await Promise.all([
    isLoggedIn(rpc).catch(() => undefined),
    level === 'full' || supported === false ? undefined : trySandbox(rpc, level),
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
