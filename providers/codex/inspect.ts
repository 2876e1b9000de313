import {join} from 'node:path';
import type {Inspection, JsonRpc, Permissions, Setup} from '../../src/provider.js';
import {findPayer} from './login.js';
import {namesIn} from './permissions.js';
import {trySandbox} from './sandbox-trial.js';
import {HOW_TO_REVIEW, isSkipped, listHooks, nameOfHook} from './user-hooks.js';
import {readUserProfile} from './user-profile.js';
import {isSupported} from './version.js';

const BELOW_FULL: Permissions[] = ['read-only', 'workspace-write'];

/** What Codex says of itself. What it refuses to tell is left out. */
export async function inspect(
  rpc: JsonRpc,
  version: string | undefined,
  setup: Setup,
  codexHome: string,
): Promise<Inspection> {
  const supported = isSupported(version);
  const [loggedIn, paidBy, leftOut, sandbox] = await Promise.all([
    isLoggedIn(rpc).catch(() => undefined),
    findPayer(rpc),
    codexHome ? findLeftOut(rpc, setup, codexHome) : [],
    setup.permissions === 'full' || supported === false ? undefined : trySandbox(rpc, setup.permissions),
  ]);
  return {
    version,
    ...(supported !== undefined && {isSupported: supported}),
    ...(loggedIn !== undefined && {loggedIn}),
    ...(paidBy && {paidBy}),
    ...(leftOut.length > 0 && {leftOut}),
    ...(sandbox && {sandbox}),
  };
}

async function isLoggedIn(rpc: JsonRpc): Promise<boolean> {
  const {account, requiresOpenaiAuth} = await rpc.request('account/read', {refreshToken: false});
  return Boolean(account) || requiresOpenaiAuth === false;
}

async function findLeftOut(rpc: JsonRpc, setup: Setup, codexHome: string): Promise<Required<Inspection>['leftOut']> {
  const rules = join(codexHome, 'rules');
  const [hooks, ruleFiles = [], {openings = []}] = await Promise.all([
    listHooks(rpc, setup.cwd).catch(() => []),
    namesIn(rpc, rules),
    readUserProfile([join(codexHome, 'config.toml')]),
  ]);
  const skipped = hooks.filter(hook => isSkipped(hook, setup));
  const turnedOff = hooks.filter(
    hook => hook.eventName === 'permissionRequest' && hook.enabled !== false && !skipped.includes(hook),
  );
  const belowFull = [
    ...turnedOff.map(hook => `the ${nameOfHook(hook)}`),
    ...(ruleFiles.some(name => name.endsWith('.rules')) ? [`leaving the sandbox by an allow rule in ${rules}`] : []),
    ...openings.flatMap(({file, network, folders}) => [
      ...(network ? [`the network, which ${file} opens (pass --network)`] : []),
      ...folders.map(folder => `writing to ${folder}, which ${file} opens (pass --add-dir)`),
    ]),
  ];
  const always = skipped.map(hook => `the ${nameOfHook(hook)} (${HOW_TO_REVIEW})`);
  return [
    ...[...new Set(always)].map(what => ({what, levels: [...BELOW_FULL, 'full' as const]})),
    ...[...new Set(belowFull)].map(what => ({what, levels: BELOW_FULL})),
  ];
}
