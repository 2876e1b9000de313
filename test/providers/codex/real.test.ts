/** @module-tag linux */
import {once} from 'node:events';
import {existsSync} from 'node:fs';
import {readFile, writeFile} from 'node:fs/promises';
import {type AddressInfo, createServer} from 'node:net';
import {join} from 'node:path';
import {fileURLToPath} from 'node:url';
import {execa} from 'execa';
import {expect, onTestFinished, test} from 'vitest';
import {codexBin, codexWrapper, processesIn} from '../../rig/real-agents.js';
import {patiently, setUpCodex} from './real-codex.js';

const cli = fileURLToPath(new URL('../../../dist/bin/cli.js', import.meta.url));
const straySleep = "setsid env -i sh -c 'exec sleep 91' </dev/null >/dev/null 2>&1 &";

async function closedPort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const {port} = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

test.each([
  ['native program', codexBin],
  ['npm wrapper', codexWrapper],
])('returns the answer of the %s, which then leaves nothing', async (_, bin) => {
  const {start} = await setUpCodex({bin});
  const {call, events} = start('SAY forty-two ✓');
  expect(await call.outcome).toMatchObject({
    kind: 'result',
    ok: true,
    text: 'forty-two ✓',
    sessionId: expect.any(String),
    usage: {inputTokens: 11, outputTokens: 7},
    // An idle Codex that has not left within 80 ms is killed, so how it ended depends on the machine's load.
    process: {range: 'empty'},
  });
  const types = events.map(({type}) => type).filter(type => type !== 'notice');
  expect(types).toEqual(['started', 'text', 'usage', 'turn', 'outcome']);
});

test('reports a shell command and sums the usage of both model requests', async () => {
  const {start} = await setUpCodex();
  const {call, events} = start('RUN expr 6000 + 42');
  expect(await call.outcome).toMatchObject({
    ok: true,
    text: expect.stringContaining('6042'),
    usage: {inputTokens: 22, outputTokens: 14},
  });
  const tools = events.filter(({type}) => type.startsWith('tool-'));
  expect(tools).toMatchObject([
    {type: 'tool-start', kind: 'shell', title: expect.stringContaining('expr 6000 + 42')},
    {type: 'tool-end', id: tools[0].id, ok: true},
  ]);
});

test('reports a failed command without failing the turn', async () => {
  const {start} = await setUpCodex();
  const {call, events} = start('RUN exit 3');
  expect((await call.outcome).ok).toBe(true);
  expect(events.find(({type}) => type === 'tool-end')).toMatchObject({kind: 'shell', ok: false});
});

const addNote = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: note.txt\n+patched\n*** End Patch\nEND";
const patchFirst = ({toolOutputs}) => (toolOutputs.length === 0 ? {run: addNote} : {say: 'done'});

test('lists the file that a patch changed', async () => {
  const {cwd, start} = await setUpCodex({respond: patchFirst});
  const {call, events} = start('Add a note.', {permissions: 'workspace-write'});
  expect(await call.outcome).toMatchObject({ok: true, changedFiles: [join(cwd, 'note.txt')]});
  expect(events.find(({type}) => type === 'tool-end')).toMatchObject({kind: 'edit', ok: true});
  expect(await readFile(join(cwd, 'note.txt'), 'utf8')).toBe('patched\n');
});

test('lists no file for a patch that read-only refused', async () => {
  const {cwd, run} = await setUpCodex({respond: patchFirst});
  expect(await run('Add a note.')).toMatchObject({ok: true, changedFiles: []});
  expect(existsSync(join(cwd, 'note.txt'))).toBe(false);
});

test.each([
  ['refuses', undefined],
  ['refuses', 'read-only'],
  ['allows', 'workspace-write'],
  ['allows', 'full'],
])('%s a write in the folder when permissions are %s', async (verdict, permissions) => {
  const {cwd, run} = await setUpCodex();
  const outcome = await run('RUN touch made.txt; echo "touch gave $?"', {permissions});
  expect(outcome.text).toContain(verdict === 'allows' ? 'touch gave 0' : 'touch gave 1');
  expect(existsSync(join(cwd, 'made.txt'))).toBe(verdict === 'allows');
});

test("follows the folder's AGENTS.md", async () => {
  const {cwd, model, run} = await setUpCodex();
  await writeFile(join(cwd, 'AGENTS.md'), 'Prefer short names.');
  await run('SAY hello');
  expect(model.requests[0].userMessages.join()).toContain('Prefer short names.');
});

test('reaps a process that left the session and dropped its environment', async () => {
  const {run} = await setUpCodex();
  const outcome = await run(`RUN ${straySleep} until grep -q sleep /proc/$!/comm; do :; done`, {permissions: 'full'});
  expect(outcome).toMatchObject({ok: true, process: {range: 'empty'}});
  expect(outcome.process.reaped.map(({command}) => command)).toContain('sleep 91');
});

test.each(['read-only', 'full'])('cancels in the middle of a command under %s', async permissions => {
  const {start, running} = await setUpCodex();
  const {call} = start('RUN sleep 90', {permissions});
  await running('sleep 90');
  call.cancel();
  expect(await call.outcome).toMatchObject({
    kind: 'result',
    turn: 'cancelled',
    error: {code: 'CANCELLED'},
    process: {range: 'empty'},
  });
});

test('keeps the streamed text when the deadline passes', async () => {
  const {run} = await setUpCodex();
  expect(await run('HOLD half an answer', {timeoutMs: 6000})).toMatchObject({
    kind: 'timeout',
    turn: 'timed-out',
    text: 'half an answer',
    error: {code: 'TOOL_TIMEOUT', reason: 'deadline'},
    process: {range: 'empty'},
  });
});

test('reports HTTP 401 as AUTH_FAILED, and the retries before it as notices', async () => {
  const {start} = await setUpCodex({args: ['-c', 'model_providers.scripted.stream_max_retries=2']});
  const {call, events} = start('HTTP 401');
  expect(await call.outcome).toMatchObject({
    kind: 'result',
    turn: 'failed',
    error: {code: 'AUTH_FAILED', message: expect.stringContaining('scripted status 401')},
  });
  expect(events).toContainEqual(expect.objectContaining({type: 'notice', code: 'agent-retrying'}));
});

test('reports HTTP 429 as RATE_LIMITED', async () => {
  const {run} = await setUpCodex();
  expect(await run('HTTP 429')).toMatchObject({kind: 'result', turn: 'failed', error: {code: 'RATE_LIMITED'}});
});

test('times out while Codex keeps retrying a model that it cannot reach', async () => {
  const baseUrl = `model_providers.scripted.base_url="http://127.0.0.1:${await closedPort()}/v1"`;
  const {start, model} = await setUpCodex({args: ['-c', baseUrl]});
  const patience = new AbortController();
  const {call, seen} = start('SAY never', {signal: patience.signal});
  await seen({type: 'notice', code: 'agent-retrying'});
  patience.abort(new DOMException('Out of time', 'TimeoutError'));
  expect(await call.outcome).toMatchObject({kind: 'timeout', text: '', process: {range: 'empty'}});
  expect(model.requests).toEqual([]);
});

test('keeps the streamed text when Codex is killed in the middle of its turn', async () => {
  const {start} = await setUpCodex();
  const {call, seen} = start('HOLD half an answer');
  await seen({type: 'text'});
  process.kill((await seen({type: 'started'})).pid, 'SIGKILL');
  expect(await call.outcome).toMatchObject({
    kind: 'result',
    turn: 'failed',
    text: 'half an answer',
    error: {code: 'AGENT_EXITED'},
    process: {range: 'empty', exit: {code: null, signal: 'SIGKILL'}},
  });
});

test('leaves nothing alive when the host is killed with SIGKILL', async () => {
  const {model, cwd, running} = await setUpCodex();
  const host = execa(
    process.execPath,
    [cli, 'run', 'codex', '--bin', codexBin, '--cwd', cwd, '--permissions', 'full'],
    {
      input: `RUN ${straySleep} sleep 90; echo woke`,
      env: model.env,
      extendEnv: false,
      reject: false,
    },
  );
  onTestFinished(() => void host.kill('SIGKILL'));
  await running('sleep 90');
  await running('sleep 91');
  host.kill('SIGKILL');
  await expect.poll(() => processesIn(model.home), patiently).toEqual([]);
  expect((await host).signal).toBe('SIGKILL');
});
