import {mkdtemp, rm} from 'node:fs/promises';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {inspecting} from '../../agent/inspecting.js';
import {invocationOf} from '../../agent/invocation.js';
import type {Inspection, Provider} from '../../contract.js';
import type {Outcome} from '../../outcome/outcome.js';
import {realFolder} from '../../request/folder.js';
import {type Place, runOnce} from './run-once.js';

export type AgentCheck = Inspection & {
  name: string;
  ok: boolean;
  path?: string;
  answers: boolean;
  fix?: string;
  /** What a call would warn of. */
  warnings?: string[];
};

type Visit = Pick<Outcome, 'error' | 'warnings'> & {found: Inspection & {answers: boolean}};

/** No prompt is sent. */
export async function checkAgent(provider: Provider): Promise<AgentCheck> {
  const {name} = provider;
  const invocation = invocationOf(provider, {cwd: realFolder('.'), permissions: 'read-only'});
  if ('problem' in invocation) return {name, ok: false, answers: false, fix: invocation.problem};
  const {found, error, warnings} = await examine(provider);
  const login = found.loggedIn === false && (provider.login ?? `Log in to ${name}.`);
  const sandbox = found.sandbox?.works === false && (found.sandbox.problem ?? 'Its sandbox runs no command.');
  const fix = error?.message ?? ([login, sandbox].filter(Boolean).join(' ') || undefined);
  const others = warnings.filter(warning => !fix?.includes(warning));
  return {name, ok: !fix, path: invocation.file, ...found, fix, ...(others.length > 0 && {warnings: others})};
}

async function examine(provider: Provider): Promise<Visit> {
  const visit = await inspect(provider, {});
  const {found, error} = visit;
  if (error?.code === 'AUTH_FAILED') return {...visit, found: {...found, answers: true, loggedIn: false}};
  if (error?.code === 'SANDBOX_UNAVAILABLE') return {...visit, found: {answers: true, sandbox: {works: false}}};
  if (error?.reason === 'version') {
    // It may still serve `full`, and can say more of itself there.
    const atFull = await inspect(provider, {permissions: 'full'});
    return {...visit, found: {...atFull.found, isSupported: false}};
  }
  // ACP has no way to run a command without the model.
  if (error || found.sandbox || provider.protocol === 'acp') return visit;
  // Some agents have a sandbox only at this level, and it leaves files in the folder.
  const cwd = await mkdtemp(join(tmpdir(), 'subagent-bridge-doctor-'));
  try {
    const writing = await inspect(provider, {cwd, permissions: 'workspace-write'});
    const problem = writing.error?.code === 'UNSUPPORTED' ? writing.error : undefined;
    return {...visit, found: {...found, sandbox: writing.found.sandbox}, error: problem};
  } finally {
    await rm(cwd, {recursive: true, force: true, maxRetries: 3});
  }
}

async function inspect(provider: Provider, place: Place): Promise<Visit> {
  const found: Visit['found'] = {answers: false};
  const {error, warnings} = await runOnce(inspecting(provider, found), place);
  return {found, error, warnings};
}
