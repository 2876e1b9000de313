import {symlinkSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {fromJsonSchema} from '@modelcontextprotocol/server';
import {expect, test} from 'vitest';
import {readRecording} from '../../src/replay/recording.js';
import {PNG} from '../providers/both/both-agents.js';
import {commandLine} from '../rig/command.js';
import {processesIn} from '../rig/real-agents.js';
import {fixture} from '../rig/stand-in.js';
import {repository} from '../workspace/repository.js';
import {agent, connect, homeWith} from './mcp-client.js';

test('each agent is a tool, whose result is readable text and the outcome', async () => {
  const {client, call} = await connect([], homeWith({agents: {codex: agent, 'my-own': {type: 'codex', ...agent}}}));
  expect((await client.listTools()).tools.map(tool => tool.name)).toEqual(
    ['codex', 'claude_code', 'my_own', 'continue', 'review', 'wait', 'cancel', 'steer', 'diff'].map(
      name => `subagent_${name}`,
    ),
  );
  const {data, text, isError} = await call('my_own', {prompt: 'say {"a":1}', schema: {type: 'object'}});
  expect(data).toMatchObject({ok: true, kind: 'result', turn: 'completed', text: '{"a":1}', structured: {a: 1}});
  expect([text, isError]).toEqual([expect.stringMatching(`^ok, call id: ${data.id}\nnext: [^]*\n\n{"a":1}$`), false]);
  expect(await call('codex', {prompt: 'fail'})).toMatchObject({
    isError: true,
    text: expect.stringMatching(/^TURN_FAILED/),
  });
});

test('the verdict, the id and the next step come first, and process details only with a failure or a warning', async () => {
  const {call} = await connect([], homeWith({agents: {codex: {...agent, args: [fixture('limits/logs-and-obeys')]}}}));
  const {data} = await call('codex', {prompt: 'say hi'});
  expect(Object.keys(data).slice(0, 4)).toEqual(['ok', 'id', 'next', 'text']);
  expect(Object.keys(data)).toEqual(
    expect.arrayContaining('id provider kind turn sessionId changedFiles denials warnings timings'.split(' ')),
  );
  expect(data).not.toHaveProperty('process');
  const process = {stderrTail: 'a line of log\n'};
  expect((await call('codex', {prompt: 'fail'})).data).toMatchObject({ok: false, process});
  const warnings = [expect.stringContaining('a line of log')];
  expect((await call('codex', {prompt: 'nothing'})).data).toMatchObject({ok: true, warnings, process});
});

test('an output schema takes the fields and codes of a later release, and nothing that is no reply', async () => {
  const {toolNamed} = await connect();
  const error = {code: 'NEW_CODE', message: 'New.', reason: 'new', more: 1};
  const later = {id: 'id', text: '', ok: false, kind: 'result', turn: 'failed', error, process: {more: 1}, more: 1};
  for (const tool of ['codex', 'claude_code', 'continue', 'wait', 'cancel', 'steer']) {
    const fits = expect.schemaMatching(fromJsonSchema(toolNamed(tool).outputSchema));
    expect([{error}, tool === 'steer' ? {id: 'id', steered: true, more: 1} : later]).toEqual([fits, fits]);
    for (const reply of [{}, {id: 'id'}, {error: 'words'}]) expect(reply).not.toEqual(fits);
  }
});

test('a tool is marked read-only only where no call of it can write, and states the ceiling', async () => {
  const home = homeWith({agents: {other: {type: 'acp', bin: 'other'}}});
  const [low, high] = await Promise.all([
    connect([], home),
    connect(['--permissions', 'full', '--timeout', '5m'], home),
  ]);
  const hinted = ({toolNamed}, hint) =>
    ['codex', 'claude_code', 'other', 'wait', 'cancel', 'steer'].filter(tool => toolNamed(tool).annotations[hint]);
  expect(hinted(low, 'readOnlyHint')).toEqual(['codex', 'claude_code', 'wait']);
  expect(hinted(low, 'destructiveHint')).toEqual(['other', 'cancel']);
  expect(hinted(high, 'readOnlyHint')).toEqual(['wait']);
  expect(hinted(high, 'destructiveHint')).toEqual(['codex', 'claude_code', 'other', 'cancel', 'steer']);
  expect(hinted(low, 'idempotentHint')).toEqual(['wait', 'cancel']);
  expect(hinted(low, 'openWorldHint')).toEqual(['codex', 'claude_code', 'other', 'steer']);

  expect(low.toolNamed('codex').description).toContain('permissions at most read-only');
  expect(low.toolNamed('codex').description).not.toContain('not sandboxed');
  expect(low.toolNamed('other').description).toContain('has the network at any level');
  expect(high.toolNamed('codex').description).toContain(
    `at most full (default: read-only), a timeout of at most 5m, and a cwd within ${high.cwd}.`,
  );
});

test('a request above the ceiling, outside the folders or naming a program is refused', async () => {
  const {call, home, cwd} = await connect();
  symlinkSync(home, join(cwd, 'link'));
  for (const [input, reason] of [
    [{permissions: 'workspace-write'}, 'ceiling, read-only'],
    [{timeout: '3h'}, 'ceiling, 2h'],
    [{timeout: '30'}, 'with a unit'],
    [{cwd: '..'}, 'outside'],
    [{cwd: 'link'}, 'outside'],
    [{cwd: `${cwd}-2`}, 'outside'],
    [{bin: 'other'}, 'additional properties'],
  ] as const) {
    const result = await call('codex', {prompt: 'say hi', ...input});
    expect(result).toMatchObject({isError: true, text: expect.stringContaining(reason)});
  }
  expect((await call('codex', {prompt: 'say hi', cwd: 'inner'})).data).toMatchObject({ok: true, text: 'hi'});
});

test('a configured default above the ceiling is lowered to it', async () => {
  const {call} = await connect(['--timeout', '500ms'], homeWith({defaults: {timeout: '1h', permissions: 'full'}}));
  expect((await call('codex', {prompt: 'hold'})).data).toMatchObject({error: {code: 'TOOL_TIMEOUT'}});
});

test('a long call replies that it runs, and can be cancelled by its id', async () => {
  const {call, outcome} = await connect(['--reply-within', '50ms']);
  const {data} = await call('codex', {prompt: 'hold'});
  expect(data).toEqual({
    id: expect.any(String),
    state: 'running',
    next: expect.stringContaining(`subagent_wait with the id ${data.id}`),
  });
  expect((await outcome(data.id, 'cancel')).data).toMatchObject({turn: 'cancelled', process: {range: 'empty'}});
  expect((await call('steer', {id: data.id, text: 'more'})).data).toEqual({id: data.id, steered: false});
});

test('a wait that is cut off leaves the call running', async () => {
  const {call, hold} = await connect(['--reply-within', '0']);
  const id = await hold();
  await expect(call('wait', {id}, {timeout: 100})).rejects.toThrow(/timed out/);
  expect((await call('steer', {id, text: 'more'})).data).toEqual({id, steered: true});
  const waiting = call('wait', {id});
  await call('cancel', {id});
  expect((await waiting).data).toMatchObject({turn: 'cancelled', text: 'so far'});
});

test('cancelling the starting tool call cancels the agent', async () => {
  const {outcome, hold} = await connect();
  const abort = new AbortController();
  const id = await hold(abort.signal);
  abort.abort();
  expect((await outcome(id)).data).toMatchObject({turn: 'cancelled', process: {range: 'empty'}});
});

test("another server's call can be waited for, but only within the allowed folders", async () => {
  const first = await connect();
  const id = await first.hold();
  const second = await connect(['--reply-within', '50ms'], first.home);
  expect((await second.call('wait', {id})).data).toEqual({id, state: 'running', next: expect.stringContaining(id)});
  expect((await second.call('cancel', {id})).text).toContain('another process');
  first.server.kill();
  await first.server;
  expect((await second.outcome(id)).data).toMatchObject({turn: 'cancelled', text: 'so far'});
  const elsewhere = await connect(['--folder', '../project-2'], first.home);
  expect((await elsewhere.call('wait', {id})).text).toContain('There is no call');
});

test.each(['stdin', 'SIGTERM', 'SIGINT', 'SIGHUP'] as const)('%s ends every range and the server', async how => {
  const {server, hold, cwd} = await connect();
  await Promise.all([hold(), hold()]);
  const agents = async () => processesIn(cwd).filter(({command}) => command.includes('obeys'));
  expect(await agents()).toHaveLength(2);
  if (how === 'stdin') server.stdin.end();
  else server.kill(how);
  expect((await server).exitCode).toBe(0);
  expect(await agents()).toEqual([]);
});

test('a missing folder or a clash of tool names is refused at the start', async () => {
  const cli = commandLine({HOME: homeWith({agents: {wait: agent}})});
  expect(await cli(['mcp'])).toMatchObject({exitCode: 2, stderr: expect.stringContaining('subagent_wait is taken')});
  expect((await cli(['mcp', '--folder', 'none'])).stderr).toContain('--folder');
});

test('a model chooses the effort and pictures in the allowed folders; grants come from the operator alone', async () => {
  const home = homeWith({trusted: ['~/project/inner'], agents: {codex: {...agent, effort: 'high'}}});
  const {call, toolNamed, cwd} = await connect(['--network', '--allow', 'npm test', '--add-dir', '../project-2'], home);
  for (const folder of [cwd, home]) writeFileSync(join(folder, 'a.png'), Buffer.from(PNG, 'base64'));
  symlinkSync(join(home, 'a.png'), join(cwd, 'link.png'));
  async function setupOf(input: object) {
    const {id} = (await call('codex', {prompt: 'say hi', ...input})).data;
    await commandLine({HOME: home})(['export', id, `${id}.sqlite`]);
    return readRecording(join(home, `${id}.sqlite`)).request.setup;
  }
  const grants = {network: true, allow: ['npm test'], addDirs: [join(home, 'project-2')]};
  expect(await setupOf({})).toEqual({...grants, cwd, permissions: 'read-only', effort: 'high'});
  expect(await setupOf({cwd: 'inner', effort: 'low', images: ['../a.png']})).toMatchObject({
    trust: true,
    effort: 'low',
    images: [{path: join(cwd, 'a.png')}],
  });
  for (const input of [{images: ['../a.png']}, {images: ['link.png']}])
    expect((await call('codex', {prompt: 'say hi', ...input})).text).toContain('outside the allowed folders');
  for (const input of [{trust: true}, {allow: ['rm']}, {addDirs: ['/']}, {mcpServers: {}}])
    expect((await call('codex', {prompt: 'say hi', ...input})).isError).toBe(true);
  expect(toolNamed('codex').annotations.readOnlyHint).toBe(false);
});

test('a model may read a patch, and apply one of its own calls inside the folders and beside no settings', async () => {
  const home = homeWith({agents: {codex: {...agent, args: [fixture('changes/shell')]}}});
  const {sh} = repository('', ':');
  sh(
    'git init -q; mkdir inner/conf; ln -s conf inner/.claude; ln -s ../hook inner/conf/hook; git config core.hooksPath inner/hooks; commit',
    join(home, 'project'),
  );
  const flags = ['--permissions', 'workspace-write', '--folder', 'inner', '--check', 'test ! -e bad'];
  const [{call, cwd}, reading] = await Promise.all([connect(flags, home), connect([], home)]);
  const work = (prompt: string, more = {}) =>
    call('codex', {prompt, permissions: 'workspace-write', worktree: true, ...more});

  const {data, text} = await work('seq 20000 > new');
  const {id} = data;
  expect(text).toContain("1 file +20000 -0, in a worktree and not yet in the user's folder");
  const first = (await call('diff', {id})).data;
  expect(first.patch).toContain('+++ b/inner/new\n');
  expect((await reading.call('diff', {id, offset: first.nextOffset})).data.patch).toMatch(/^\+\d+\n/);
  expect(reading.toolNamed('apply')).toBeUndefined();
  const asUser = ['run', 'codex', 'touch mine', '--permissions', 'workspace-write', '--worktree', '--id', 'mine'];
  await commandLine({HOME: home})(asUser, {cwd: join(cwd, 'inner')});
  expect((await call('apply', {id: 'mine'})).text).toContain('was not started here');
  expect((await call('apply', {id})).data).toMatchObject({ok: true, files: ['inner/new']});

  for (const script of [
    'touch ../outside',
    'touch .mcp.json',
    'mkdir -p deep/.Codex; touch deep/.Codex/a',
    'touch conf/settings.json',
    'touch hook',
    'mkdir hooks; touch hooks/pre-commit',
  ])
    expect((await call('apply', {id: (await work(`touch fine; ${script}`)).data.id})).text).toContain(
      'Nothing was changed',
    );
  expect(sh('git status --short', cwd)).toBe('?? inner/new');
  const bad = (await work('touch bad; echo secret > ../outside')).data;
  expect((await call('apply', {id: bad.id})).text).toContain("has not passed the user's check");
  expect((await call('diff', {id: bad.id})).text).not.toContain('secret');
  expect((await work(':', {check: 'true'})).isError).toBe(true);
});
