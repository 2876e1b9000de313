import {Child} from '../process/child.js';
import type {Sandbox} from '../process/sandbox.js';
import {boundsOf} from './confinement.js';
import {guardSettings} from './put-aside.js';
import type {Scope} from './scope.js';

/**
 * Starts `prepare` or `check` in a range of its own, which the scope ends. This is the one place where a user's text meets a
 * shell: both are shell commands by definition.
 */
export async function startShellCommand(
  scope: Scope,
  command: string,
  stage: {prepare: string} | {isCheck: true},
  sandbox: Sandbox | undefined,
): Promise<Child | undefined> {
  const {system, recorder, shared} = scope.call;
  const {setup, teardownMs} = scope.spec;
  const env = scope.call.redirect?.(process.env).env ?? process.env;
  const token = system.newToken();
  scope.note({type: 'launch', token, ...stage});
  await recorder?.beforeSpawn();
  const shell = {...system.platform.shell(command), env: {...env, ...scope.call.spans?.env, PWD: setup.cwd}};
  // To make a folder ready is to download things.
  const granted = 'prepare' in stage ? {...setup, network: true} : setup;
  const program = sandbox?.(shell, boundsOf(granted, command, shared.hosted?.stored.folder, system.platform)) ?? shell;
  if (sandbox) guardSettings(scope);
  const child = await Child.spawn({...program, cwd: setup.cwd, token, teardownMs}, system, scope.note, scope.decided);
  if (!child) return undefined;
  const outputEnd = new Promise(resolve => child.stdout.once('close', resolve));
  scope.defer(budget => child.end(budget, [], async () => void (await Promise.all([outputEnd, child.stderrEnd]))));
  child.expectCommand();
  child.stdin.end();
  child.stdout.on('data', (chunk: Buffer) => child.keep(chunk));
  return child;
}
