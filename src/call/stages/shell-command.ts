import {homeIn} from '../../home.js';
import {Child} from '../../process/child.js';
import type {FoundSandbox} from '../../process/sandbox.js';
import {boundsOfCommand} from '../sandbox/confinement.js';
import {guardSettings} from '../sandbox/guard-settings.js';
import type {Scope} from '../scope.js';

/**
 * Starts a stage's command in a range of its own, which the scope ends. This is the one place where a user's text meets a
 * shell: it is a shell command by definition.
 */
export async function startShellCommand(
  scope: Scope,
  command: string,
  {sandbox, needsNetwork}: {sandbox: FoundSandbox | undefined; needsNetwork?: boolean},
): Promise<Child | undefined> {
  const {system} = scope.call;
  const {setup, teardownMs} = scope.spec;
  const env = scope.call.copy.value?.redirect(process.env).env ?? process.env;
  const bounds = sandbox && boundsOfCommand(scope);
  if (bounds) await guardSettings(scope, {writable: bounds.writable, home: homeIn()});
  const token = system.newToken();
  scope.note({type: 'launch', token, isCommand: true});
  await scope.call.recorded();
  const shell = {...system.platform.shell(command), env: {...env, ...scope.call.traceEnv, PWD: setup.cwd}};
  const program = bounds ? sandbox.wrap(shell, needsNetwork ? {...bounds, network: true} : bounds) : shell;
  const child = await Child.spawn({...program, cwd: setup.cwd, token, teardownMs}, system, scope.note, scope.decided);
  if (!child) return undefined;
  const outputEnd = new Promise(resolve => child.stdout.once('close', resolve));
  scope.defer(budget => child.end(budget, [], async () => void (await Promise.all([outputEnd, child.stderrEnd]))));
  child.expectCommand();
  child.stdin.end();
  child.stdout.on('data', (chunk: Buffer) => child.keep(chunk));
  return child;
}
