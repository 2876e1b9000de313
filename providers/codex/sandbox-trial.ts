import {asString, type Inspection, type JsonRpc} from '../../src/provider.js';
import {IS_WINDOWS} from '../paths.js';
import {startErrorOf, unavailable} from '../sandbox.js';
import {isUnknownRequest} from './version.js';

const DOES_NOTHING = IS_WINDOWS ? ['cmd.exe', '/d', '/c', 'exit'] : ['/bin/sh', '-c', ':'];
const POLICIES = {'read-only': {type: 'readOnly'}, 'workspace-write': {type: 'workspaceWrite'}};

type Level = keyof typeof POLICIES;

/** Nothing if this Codex cannot be asked. */
export async function trySandbox(rpc: JsonRpc, level: Level): Promise<Inspection['sandbox']> {
  let cause: string | undefined;
  try {
    cause = await failureIn(rpc, level);
  } catch (error) {
    if (isUnknownRequest(error)) return undefined;
    cause = (error as Error).message;
  }
  if (cause === undefined) return {works: true};
  return {works: false, problem: unavailable('Codex', startErrorOf(cause) ?? cause)};
}

/** The sandbox's own error, if it cannot start. No other failure of the trial is a reason to fail a call. */
export async function findStartError(rpc: JsonRpc): Promise<string | undefined> {
  return startErrorOf((await failureIn(rpc, 'read-only').catch(() => undefined)) ?? '');
}

async function failureIn(rpc: JsonRpc, level: Level): Promise<string | undefined> {
  const {exitCode, stderr} = await rpc.request('command/exec', {command: DOES_NOTHING, sandboxPolicy: POLICIES[level]});
  return exitCode === 0 ? undefined : asString(stderr) || `exit code ${exitCode}`;
}
