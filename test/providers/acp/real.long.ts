import {existsSync} from 'node:fs';
import {mkdir, readFile, symlink, writeFile} from 'node:fs/promises';
import {join} from 'node:path';
import {fileURLToPath} from 'node:url';
import {expect, onTestFinished, test, vi} from 'vitest';
import {acp} from '../../../providers/acp/index.js';
import {asData, createBridge} from '../../../src/index.js';
import {codexBin, processesIn, setUpModel} from '../../rig/real-agents.js';
import {completed, failed, fixture, nextEvent} from '../../rig/stand-in.js';
import {PNG} from '../both/both-agents.js';

const installed = (path: string) =>
  fileURLToPath(new URL(`../../../node_modules/@agentclientprotocol/${path}`, import.meta.url));
const exampleAgent = installed('sdk/dist/examples/agent.js');
const codexAcp = installed('codex-acp/dist/index.js');

/** Every test that uses this also shows that nothing is left alive and that `config.toml` is unchanged. */
async function setUp(script: string, options = {}, wrapper: string[] = []) {
  const {model, cwd} = await setUpModel(options);
  const readConfig = () => readFile(join(model.home, '.codex', 'config.toml'), 'utf8');
  const config = await readConfig();
  const env = {...model.env, CODEX_PATH: codexBin};
  const [bin, ...args] = [...wrapper, process.execPath, script];
  const provider = acp({name: 'agent', bin, args, env, inheritEnv: false});
  const bridge = createBridge({providers: [provider], stateDir: false});
  onTestFinished(async () => {
    const alive = processesIn(model.home);
    await bridge.close();
    expect(alive).toEqual([]);
    expect(await readConfig()).toBe(config);
  });
  const start = (prompt: string, request = {}) => bridge.start({provider: 'agent', prompt, cwd, ...request});
  return {model, cwd, start, run: (prompt: string, request = {}) => start(prompt, request).outcome};
}

test("the SDK's example agent goes on after an approval, a denial, and stops at a cancel", async () => {
  const {start, run} = await setUp(exampleAgent);
  const calls = Promise.all([run('Hello', {onApproval: () => true}), run('Hello'), run('Hello', {resume: 'x'})]);
  const call = start('Hello');
  await nextEvent(call, 'text');
  call.cancel();
  const [allowed, denied, resumed] = await calls;
  expect(allowed).toMatchObject({ok: true, text: expect.stringContaining('Perfect!'), denials: []});
  expect(allowed.changedFiles).toEqual(['/project/config.json']);
  expect(denied).toMatchObject({ok: true, text: expect.stringContaining('skip'), changedFiles: []});
  expect(denied.denials).toEqual([
    {
      tool: 'edit',
      detail: '/home/user/project/config.json',
      grant: '--permissions workspace-write --add-dir /home/user/project',
    },
  ]);
  expect(resumed).toMatchObject(failed('UNSUPPORTED'));
  expect(await call.outcome).toMatchObject({turn: 'cancelled', process: {range: 'empty'}});
});

test('codex-acp answers, and a later call continues the conversation with its own usage', async () => {
  const {model, run} = await setUp(codexAcp);
  const usage = {inputTokens: 11, outputTokens: 7};
  const first = await run('SPLIT forty-|two ✓');
  expect(first).toMatchObject({
    ...completed('forty-two ✓'),
    usage,
    warnings: [expect.stringContaining('Model metadata')],
  });
  const {sessionId} = first;
  expect(await run('SAY again', {resume: sessionId})).toMatchObject({...completed('again'), sessionId, usage});
  const resumed = model.requests.find(({userMessages}) => userMessages.includes('SAY again'));
  expect(resumed.userMessages).toContain('SPLIT forty-|two ✓');
});

test('codex-acp does not start afresh for an unknown session', async () => {
  const {run} = await setUp(codexAcp);
  const outcome = await run('SAY hello', {resume: '0199aaaa-bbbb-7ccc-8ddd-eeeeeeeeeeee'});
  expect(outcome).toMatchObject(failed('SESSION_NOT_FOUND'));
});

test.each([
  ['read-only', 1],
  ['workspace-write', 0],
  ['full', 0],
])('under %s a write by codex-acp gives %i', async (permissions, status) => {
  const {cwd, start} = await setUp(codexAcp);
  const call = start('RUN touch made.txt; echo "touch gave $?"', {permissions});
  expect(await nextEvent(call, 'tool-start')).toMatchObject({kind: 'shell'});
  expect(await call.outcome).toMatchObject({ok: true, text: expect.stringContaining(`touch gave ${status}`)});
  expect(existsSync(join(cwd, 'made.txt'))).toBe(status === 0);
});

test.each([true, false])('a patch by codex-acp under read-only follows the answer %s', async isAllowed => {
  const patch = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: note.txt\n+patched\n*** End Patch\nEND";
  const respond = ({toolOutputs}) => (toolOutputs.length === 0 ? {run: patch} : {say: 'done'});
  const {cwd, run} = await setUp(codexAcp, {respond});
  const note = join(cwd, 'note.txt');
  const outcome = await run('Add a note.', {onApproval: () => isAllowed});
  expect(outcome).toMatchObject({...completed('done'), changedFiles: isAllowed ? [note] : []});
  expect(outcome.denials).toHaveLength(isAllowed ? 0 : 1);
  expect(existsSync(note)).toBe(isAllowed);
});

test('a cancel ends the command of codex-acp, and the session can go on', async () => {
  const {cwd, start, run} = await setUp(codexAcp);
  const call = start('RUN sleep 92', {permissions: 'full'});
  await vi.waitUntil(async () => processesIn(cwd).some(({command}) => command === 'sleep 92'), 30_000);
  call.cancel();
  const outcome = await call.outcome;
  expect(outcome).toMatchObject({turn: 'cancelled', process: {range: 'empty'}});
  expect(await run('SAY back', {resume: outcome.sessionId})).toMatchObject(completed('back'));
});

test('a prompt that looks like a command of codex-acp reaches the model', async () => {
  const {run} = await setUp(codexAcp);
  expect(await run('/status\nSAY as text')).toMatchObject(completed('as text'));
});

test('a 401 behind codex-acp is a failed login', async () => {
  const {run} = await setUp(codexAcp);
  expect(await run('HTTP 401')).toMatchObject(failed('AUTH_FAILED'));
});

test('codex-acp with a sandbox that cannot start is not ok', async () => {
  const {run} = await setUp(codexAcp, {}, ['unshare', '--user']);
  expect(await run('RUN touch a', {permissions: 'workspace-write'})).toMatchObject(failed('SANDBOX_UNAVAILABLE'));
});

const adding = name => `apply_patch <<'END'\n*** Begin Patch\n*** Add File: ${name}\n+patched\n*** End Patch\nEND`;
const patches = name => ({
  respond: ({toolOutputs}) => (toolOutputs.length === 0 ? {run: adding(name)} : {say: 'Added.'}),
});

test('codex-acp with a sandbox that cannot start is not ok when it says that it added a file', async () => {
  const {cwd, run} = await setUp(codexAcp, patches('note.txt'), ['unshare', '--user']);
  expect(await run('Add it.', {permissions: 'workspace-write'})).toMatchObject(failed('SANDBOX_UNAVAILABLE'));
  expect(existsSync(join(cwd, 'note.txt'))).toBe(false);
});

test('a sound sandbox of codex-acp that stops a patch through a link is not taken for a broken one', async () => {
  const {model, cwd, run} = await setUp(codexAcp, patches('link/note.txt'));
  await symlink(model.env.CODEX_HOME, join(cwd, 'link'));
  const {error, warnings} = await run('Add it.', {permissions: 'workspace-write'});
  expect({error, warnings}).toEqual({warnings: [expect.stringContaining('Model metadata')]});
});

test('a skill that data names does not act through codex-acp', async () => {
  const {model, run} = await setUp(codexAcp);
  const folder = join(model.home, '.agents/skills/deploy');
  await mkdir(folder, {recursive: true});
  await writeFile(join(folder, 'SKILL.md'), '---\nname: deploy\ndescription: Deploys\n---\nTHE STEPS');
  const hasActed = () => model.requests.some(({userMessages}) => userMessages.join().includes('THE STEPS'));
  await run(asData('Use $deploy.'));
  expect(hasActed()).toBe(false);
  await run(`Use $deploy on ${asData('$other')}.`);
  expect(hasActed()).toBe(true);
});

test('the call waits for a sub-agent of codex-acp, and lists its patch', async () => {
  const patch = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: note.txt\n+patched\n*** End Patch\nEND";
  const spawn = {type: 'function_call', call_id: 'c', namespace: 'multi_agent_v1', name: 'spawn_agent'};
  const events = [
    {type: 'response.output_item.done', item: {...spawn, arguments: '{"message": "Patch it."}'}},
    {type: 'response.completed', response: {id: 'r'}},
  ];
  const respond = async ({userMessages, toolOutputs, tools}) => {
    if (toolOutputs.length > 0 || tools.length === 0) return {say: 'Begun.'};
    if (userMessages.includes('Delegate it.')) return {events};
    await parentHasAnswered;
    return {run: patch};
  };
  const {cwd, start} = await setUp(codexAcp, {respond});
  const call = start('Delegate it.', {permissions: 'workspace-write'});
  const parentHasAnswered = nextEvent(call, 'usage');
  const outcome = await call.outcome;
  expect(outcome).toMatchObject({...completed('Begun.'), changedFiles: [join(cwd, 'note.txt')]});
  expect(outcome.warnings).toEqual([expect.stringContaining('Model metadata')]);
});

test("codex-acp hands the picture and a server's tools to the model", async () => {
  // It does not wait for the server, so the model passes the time until the tool is there.
  const search = {tool: 'mcp__docs__search', input: {}};
  const respond = ({tools, toolOutputs}) =>
    toolOutputs.at(-1)?.includes('search with')
      ? {say: toolOutputs.at(-1)}
      : tools.includes(search.tool)
        ? search
        : {run: 'ls'};
  const {model, cwd, run} = await setUp(codexAcp, {respond});
  await writeFile(join(cwd, 'shot.png'), Buffer.from(PNG, 'base64'));
  const mcpServers = {docs: {command: process.execPath, args: [fixture('mcp/docs-server')], env: {DOCS_KEY: 'key'}}};
  const request = {images: [join(cwd, 'shot.png')], mcpServers, permissions: 'full'};
  expect((await run('Search.', request)).text).toContain('search with key');
  expect(JSON.stringify(model.requests.map(({body}) => body))).toContain(PNG.slice(0, 30));
});

test('a loop of codex-acp, which counts only at the end, is stopped by its budget', async () => {
  const {model, run} = await setUp(codexAcp, {respond: () => ({run: 'ls'})});
  expect(await run('Loop.', {maxTokens: 50})).toMatchObject({error: {reason: 'budget'}});
  expect(model.requests.length).toBeLessThan(15);
});
