// What the command and the integrations are built from, as a program of a user has it.
import {mkdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, onTestFinished, test} from 'vitest';
import {loadConfig} from '../../src/config/index.js';
import {createBridge, openCalls} from '../../src/index.js';
import {fixture} from '../rig/stand-in.js';
import {repository} from '../workspace/repository.js';

test("a bridge from the config file has the user's agents, defaults and trusted folders, and a request beats them", async () => {
  const {home, cwd, stateDir} = repository();
  const agent = {type: 'codex', bin: process.execPath, args: [fixture('changes/shell')]};
  const config = {defaults: {timeout: '7m', permissions: 'workspace-write'}, trusted: [cwd], agents: {mine: agent}};
  mkdirSync(join(home, '.config/subagent-bridge'), {recursive: true});
  writeFileSync(join(home, '.config/subagent-bridge/config.json'), JSON.stringify(config));
  const bridge = createBridge({...(await loadConfig({agents: ['gemini']})), stateDir});
  onTestFinished(() => bridge.close());
  const request = {provider: 'mine', prompt: 'echo c > c', cwd};
  expect(await bridge.preview(request)).toMatchObject({
    timeoutMs: 420_000,
    permissions: 'workspace-write',
    trust: true,
  });
  expect(await bridge.preview({...request, cwd: home, timeoutMs: 5})).toMatchObject({timeoutMs: 5});
  expect(await bridge.preview({...request, cwd: home})).not.toHaveProperty('trust');
  expect(await bridge.preview({...request, provider: 'gemini'})).not.toHaveProperty('trust');
  expect(await bridge.list()).toEqual([]);
  expect(await bridge.run({...request, trust: false})).toMatchObject({ok: true, changes: {files: [{path: 'c'}]}});
});

test.each([
  [{defaults: {network: true}}, 'no option "network"'],
  [{defaults: {timeoutMs: '5m'}}, '`timeoutMs` must be'],
  [{trusted: '/'}, '`trusted` must be'],
  [{internal: {}}, 'no option "internal"'],
])('the options %j are refused', (options, message) => {
  expect(() => createBridge(options)).toThrow(message);
});

test('a call is found, inspected and listed by what it was given, also without a bridge', async () => {
  const {run, stateDir, cwd, bridge} = repository();
  const metadata = {ticket: "it's $.17"};
  const {id, sessionId} = await run('echo c > c', {name: 'one', metadata, worktree: true, retries: 2});
  await run('true', {metadata: {ticket: 'other'}});
  await expect(async () => run('true', {metadata: {'a b': 'c'}})).rejects.toThrow('`metadata` must be');
  await bridge.close();
  const calls = openCalls({stateDir});
  onTestFinished(() => calls.close());
  expect(await calls.find('one')).toBe(id);
  expect(await calls.inspect(id)).toMatchObject({
    request: {prompt: 'echo c > c', cwd, metadata},
    conversation: [{id, ok: true}],
  });
  expect(await calls.inspect('nobody')).toBeUndefined();
  expect(await calls.inherited(id)).toMatchObject({provider: 'codex', worktree: true, retries: 2});
  expect(Object.keys(await calls.inherited(id))).not.toEqual(expect.arrayContaining(['metadata']));
  expect(await calls.list({metadata})).toMatchObject([{id}]);
  expect(await calls.list({metadata, sessionId, folder: cwd})).toMatchObject([{id}]);
  expect(await calls.list({sessionId: 'another'})).toEqual([]);
  expect(await calls.stat(id)).toMatchObject({files: [{path: 'c', added: 1}]});
  const kept = [{id, path: expect.any(String), isWorktree: true}];
  expect(await calls.unapplied()).toEqual(kept);
  await expect(calls.apply(id, {signal: AbortSignal.abort()})).rejects.toThrow('changed nothing');
  expect(await calls.prune({olderThanMs: 0})).toEqual({pruned: 1, kept});
});
