import {execFileSync} from 'node:child_process';
import {existsSync, readdirSync, readFileSync} from 'node:fs';
import {mkdir, writeFile} from 'node:fs/promises';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {Context} from '@deepseek-ai/cordis';
import Subagents from '@deepseek-ai/dsh-subagent';
import SystemPrompt from '@deepseek-ai/dsh-system-prompt';
import * as timeoutPolicy from '@deepseek-ai/dsh-tool-call-timeout-policy';
import * as toolSubagent from '@deepseek-ai/dsh-tool-subagent';
import Tools from '@deepseek-ai/dsh-tools';
import {expect, onTestFinished, test, vi} from 'vitest';
import {createBridge} from '../../src/index.js';
import * as plugin from '../../src/integrations/dsh/index.js';
import {subagentOf} from '../../src/integrations/dsh/subagent.js';
import {PNG} from '../providers/both/both-agents.js';
import {codexBin, processesIn, setUpModel} from '../rig/real-agents.js';
import {fixture} from '../rig/stand-in.js';
import {APPROVES, finding, finds, project} from '../tasks/rig.js';

const fake = name => ({type: 'codex', bin: process.execPath, args: [fixture(name)]});
const never = () => new Promise(() => {});
const idIn = text => text.match(/call id: (\S+)/)[1];

/** The real dsh services, and a config file whose `codex` is the real Codex. */
async function setUp({agents = {}, defaults = {}, folder = undefined} = {}) {
  const {model, cwd: usual} = await setUpModel();
  const cwd = folder ?? usual;
  await mkdir(join(model.home, 'subagent-bridge'));
  const file = {defaults, agents: {codex: {bin: codexBin, env: model.env}, ...agents}};
  await writeFile(join(model.home, 'subagent-bridge/config.json'), JSON.stringify(file));
  vi.stubEnv('XDG_CONFIG_HOME', model.home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const stateDir = join(model.home, 'state');
  const ctx = new Context();
  for (const each of [SystemPrompt, Tools, Subagents, timeoutPolicy]) await ctx.plugin(each);

  async function load(settings = {}) {
    const fiber = ctx.plugin(plugin, {inheritEnv: false, stateDir, ...settings});
    onTestFinished(() => fiber.dispose());
    await fiber;
    return {unload: () => fiber.dispose()};
  }
  async function call(name, input, {signal = new AbortController().signal, session = 'one'} = {}) {
    const agent = {session: {header: {id: session, cwd}}};
    const result = await ctx.tools.execute({callId: 'call-1', name, arguments: input, agent, signal});
    return {...result, text: result.content.map(({text}) => text).join('')};
  }
  const addTool = (name, execute, more = {}) =>
    ctx.tools.register({
      name,
      description: name,
      parameters: {type: 'object'},
      output: {schema: {type: 'string'}, render: (_input, text) => [{type: 'text', text}]},
      execute,
      ...more,
    });
  return {ctx, model, cwd, stateDir, load, call, addTool};
}

test('a provider that hangs in dispose hangs the call without the wrapper, and times out with it', async () => {
  const {ctx, load, call} = await setUp();
  const dispose = vi.fn(never);
  const result = Promise.resolve({stopReason: 'completed', output: []});
  ctx.subagents.registerProvider({name: 'stuck', capabilities: {}, start: async () => ({id: 'run', result, dispose})});
  await ctx.plugin(toolSubagent, {provider: 'stuck', toolName: 'stuck', maxDepth: 'provider-managed'});
  const input = {description: 'task', prompt: 'task'};

  const bare = call('stuck', input, {signal: AbortSignal.timeout(200)});
  await vi.waitFor(() => expect(dispose).toHaveBeenCalled());
  await load({tools: {stuck: 300}, graceMs: 100});
  expect(await call('stuck', input)).toMatchObject({isError: true, error: {info: {code: 'TOOL_TIMEOUT'}}});
  expect(await Promise.race([bare, sleep(100, 'pending')])).toBe('pending');
});

test("the real Codex's answer is returned, and its session can be resumed", async () => {
  const {load, call, model, cwd} = await setUp();
  await load();
  const first = await call('subagent_codex', {prompt: 'SAY forty-two', resume: ''});
  expect(first).toMatchObject({isError: false, text: expect.stringMatching(/^ok, call id: .*\n\nforty-two$/s)});
  const resume = first.text.match(/to resume\): (\S+)/)[1];
  expect((await call('subagent_codex', {prompt: 'SAY again', resume})).text).toMatch(/\n\nagain$/);
  expect(model.requests.at(-1).userMessages).toContain('SAY forty-two');
  expect(processesIn(cwd)).toEqual([]);
});

test('a crash of the real Codex is diagnosed', async () => {
  const {load, call, model, cwd} = await setUp();
  await load();
  const pending = call('subagent_codex', {prompt: 'HOLD Half'});
  await model.waitForRequest();
  const agent = processesIn(cwd).find(({command}) => command.includes('app-server'));
  process.kill(agent.pid, 'SIGKILL');
  expect(await pending).toMatchObject({isError: true, text: expect.stringMatching(/AGENT_EXITED, call id.*SIGKILL/s)});
  expect(processesIn(cwd)).toEqual([]);
});

test('a cancel of the real Codex is no timeout, and leaves no process', async () => {
  const {load, call, model, cwd} = await setUp();
  await load({graceMs: 0, toolTimeoutMs: 1});
  const controller = new AbortController();
  const pending = call('subagent_codex', {prompt: 'HOLD Half'}, {signal: controller.signal});
  await model.waitForRequest();
  controller.abort();
  expect(await pending).toMatchObject({isError: true, text: expect.stringMatching(/^Error: CANCELLED.*call id/s)});
  expect(processesIn(cwd)).toEqual([]);
});

test("a missing turn/completed ends at the config file's deadline, with our diagnosis and the text so far", async () => {
  const {load, call, cwd} = await setUp({agents: {mute: fake('turn/never-completes')}, defaults: {timeout: '4s'}});
  await load();
  const {isError, text} = await call('subagent_mute', {prompt: 'task'});
  expect(isError).toBe(true);
  expect(text).toMatch(/^Error: TOOL_TIMEOUT, call id: .*\nTOOL_TIMEOUT: .*Half an answer/s);
  expect(processesIn(cwd)).toEqual([]);
});

test('two sessions with one tool call id make two calls', async () => {
  const {load, call} = await setUp({agents: {codex: fake('turn/obeys')}});
  await load();
  const [a, b] = await Promise.all(['a', 'b'].map(session => call('subagent_codex', {prompt: 'say hi'}, {session})));
  expect([a.isError, b.isError]).toEqual([false, false]);
  expect(idIn(a.text)).not.toBe(idIn(b.text));
});

test("dsh's own subagent tool can use our provider", async () => {
  const {ctx, load, call} = await setUp({agents: {codex: fake('turn/obeys')}});
  await load();
  await ctx.plugin(toolSubagent, {provider: 'codex', toolName: 'theirs', maxDepth: 'provider-managed'});
  expect((await call('theirs', {description: 'task', prompt: 'say hi'})).text).toMatch(/\n\nhi$/);
  expect((await call('theirs', {description: 'task', prompt: 'fail'})).text).toMatch(/TURN_FAILED.*call id/s);
});

/** What one of dsh's own bundles inserts: a provider, and a tool for it that has our tool's name. */
function bundleOf(name) {
  const result = Promise.resolve({stopReason: 'completed', output: [{type: 'text', text: `dsh's own ${name}`}]});
  const provider = {name, capabilities: {}, start: async () => ({id: 'run', result, dispose: async () => {}})};
  return [
    [{inject: ['subagents'], apply: ctx => void ctx.subagents.registerProvider(provider)}],
    [toolSubagent, {provider: name, toolName: `subagent_${name.replace('-', '_')}`, maxDepth: 'provider-managed'}],
  ];
}

const task = {description: 'task', prompt: 'say ours'};

test.each([
  ['before them', 0],
  ['between their entries', 1],
  ['after them', 4],
])("the plugin loads beside dsh's own bundles, %s, and has the names again once they go", async (_, place) => {
  const {ctx, load, call} = await setUp({agents: {codex: fake('turn/obeys')}});
  const entries = ['codex', 'claude-code'].flatMap(bundleOf);
  const fibers = [];
  for (const entry of entries.slice(0, place)) fibers.push(await ctx.plugin(...entry));
  await load();
  for (const entry of entries.slice(place)) fibers.push(await ctx.plugin(...entry));

  expect(ctx.subagents.list().sort()).toEqual(['bridge-claude-code', 'bridge-codex', 'claude-code', 'codex']);
  expect((await call('subagent_codex', task)).text).toBe("dsh's own codex");
  expect((await call('subagent_claude_code', task)).text).toBe("dsh's own claude-code");
  expect((await call('subagent_bridge_codex', task)).text).toMatch(/\n\nours$/);

  for (const fiber of fibers) await fiber.dispose();
  await expect.poll(() => ctx.subagents.list().sort()).toEqual(['claude-code', 'codex']);
  await expect.poll(() => ctx.tools.get('subagent_bridge_codex')).toBeUndefined();
  expect(ctx.tools.get('subagent_codex').parameters.properties).toHaveProperty('resume');
});

test('only a name that another plugin wants is given up, with one warning, and a running call goes on', async () => {
  const {ctx, load, call, addTool} = await setUp({agents: {codex: fake('turn/obeys')}});
  const warnings = [];
  ctx.logger.exporter({levels: {default: 3}, export: ({type, args}) => type === 'warn' && warnings.push(args[1])});
  await load();
  const started = new Promise(resolve => ctx.on('subagent/start', resolve));
  const running = call('subagent_codex', task);
  await started;
  addTool('subagent_codex', async () => 'theirs');
  expect((await running).text).toMatch(/\n\nours$/);
  expect((await call('subagent_codex', {})).text).toBe('theirs');
  expect(ctx.subagents.list()).toEqual(['codex', 'claude-code']);
  expect(ctx.tools.get('subagent_claude_code')).toBeDefined();
  expect(warnings).toEqual([expect.stringContaining('subagent_codex, so ours is subagent_bridge_codex')]);
  expect(() => addTool('subagent_codex', never)).toThrow(/already registered/);
});

test("unloading leaves dsh's services as they were, and the other plugins' names with them", async () => {
  const {ctx, load, call} = await setUp();
  const members = () => [ctx.subagents, ctx.tools].map(service => Object.getOwnPropertyNames(service));
  const before = members();
  const {unload} = await load();
  for (const entry of bundleOf('codex')) await ctx.plugin(...entry);
  await unload();
  expect(members()).toEqual(before);
  expect(ctx.subagents.list()).toEqual(['codex']);
  expect(ctx.tools.get('subagent_bridge_codex')).toBeUndefined();
  expect((await call('subagent_codex', task)).text).toBe("dsh's own codex");
});

test("a tool's run is announced to dsh's listeners, and works where dsh has no subagents.start", async () => {
  const {ctx, load, call} = await setUp({agents: {codex: fake('turn/obeys')}});
  await load();
  const ended = vi.fn();
  ctx.on('subagent/end', ended);
  await call('subagent_codex', task);
  expect(ended.mock.calls).toMatchObject([[{provider: 'codex', stopReason: 'completed'}]]);

  Object.defineProperty(ctx.subagents, 'start', {value: undefined});
  expect(await call('subagent_codex', task)).toMatchObject({isError: false, text: expect.stringMatching(/\n\nours$/)});
  expect(ended).toHaveBeenCalledOnce();
});

test('unloading ends a running call, which stays in the journal under its session', async () => {
  const {ctx, load, call, model, cwd, stateDir} = await setUp();
  const {unload} = await load();
  const pending = call('subagent_codex', {description: 'review', prompt: 'HOLD Half'});
  await model.waitForRequest();
  await unload();
  expect(processesIn(cwd)).toEqual([]);
  expect(ctx.tools.get('subagent_codex')).toBeUndefined();
  const reader = createBridge({stateDir});
  onTestFinished(() => reader.close());
  expect(await reader.list()).toMatchObject([{id: idIn((await pending).text), label: 'dsh one review'}]);
});

test("an agent gets its own login but not dsh's credentials", async () => {
  const names = ['DEEPSEEK_API_KEY', 'DSH_TOKEN', 'GATEWAY_KEY', 'OPENAI_API_KEY', 'ANTHROPIC_API_KEY'];
  const program = `import(${JSON.stringify(fixture('fake-codex'))}).then(({serve, turn}) =>
    serve(prompt => turn.answer(prompt.split(' ').filter(name => name in process.env).join(' '))))`;
  const {load, call} = await setUp({agents: {codex: {bin: process.execPath, args: ['-e', program, '--']}}});
  await load({inheritEnv: true, hideEnv: ['GATEWAY_KEY']});
  for (const name of names) vi.stubEnv(name, 'not-a-key');
  expect((await call('subagent_codex', {prompt: names.join(' ')})).text).toMatch(
    /\n\nOPENAI_API_KEY ANTHROPIC_API_KEY$/,
  );
});

test('another tool is limited only by what it declares', async () => {
  const {load, call, addTool} = await setUp();
  await load({timeoutMs: 1, graceMs: 10});
  addTool('slow', () => sleep(200, 'done'));
  addTool('deaf', never, {timeoutMs: 20});
  expect((await call('slow', {})).text).toBe('done');
  expect((await call('deaf', {})).error.info.code).toBe('TOOL_TIMEOUT');
});

test('every configured agent gets a tool, which refuses what it does not take', async () => {
  const {ctx, load, call} = await setUp({agents: {'my-agent': {bin: 'my-agent'}}});
  await load();
  expect(ctx.subagents.list()).toEqual(['codex', 'claude-code', 'my-agent']);
  expect((await call('subagent_my_agent', {prompt: ' '})).text).toMatch(/[A-Z_]+: The prompt is empty/);
  expect((await call('subagent_claude_code', {prompt: 'x', permissions: 'full'})).text).toMatch(
    /no option "permissions"/,
  );
});

test.each([
  [{timeout: 5}, /no option "timeout"/],
  [{timeoutMs: '5m'}, /`timeoutMs` must be/],
  [{tools: {bash: -1}}, /`tools.bash` must be/],
  [{tools: {subagent_codex: 5}}, /Set `timeoutMs` instead/],
  [{agents: ['nobody']}, /no provider "nobody"/],
])('the config %j is refused', async (settings, message) => {
  const {ctx} = await setUp();
  await expect(plugin.apply(ctx, settings)).rejects.toThrow(message);
});

function runWith(outcome) {
  const requests = {start: async () => ({id: 'id', call: {outcome, cancel() {}}}), stepsAfter: () => ({})};
  return subagentOf({name: 'codex'}, {defaults: {teardownMs: 100}, requests}).start({
    prompt: [],
    parent: {},
  });
}

test('a teardown failure still delivers the answer', async () => {
  const error = {code: 'TEARDOWN_FAILED', message: 'One process is left.'};
  const outcome = {id: 'id', turn: 'completed', text: 'Done', error, changedFiles: [], denials: [], warnings: []};
  const run = await runWith(Promise.resolve(outcome));
  const text = expect.stringMatching(/TEARDOWN_FAILED.*Done/s);
  expect(await run.result).toMatchObject({stopReason: 'completed', output: [{text}]});
});

test('a model is told when a limit resets', async () => {
  const error = {code: 'RATE_LIMITED', message: 'The limit is reached.', retryAt: '2030-01-02T03:04:05.000Z'};
  const outcome = {id: 'id', turn: 'failed', text: '', error, changedFiles: [], denials: [], warnings: []};
  const {diagnostic} = await (await runWith(Promise.resolve(outcome))).result;
  expect(diagnostic).toContain('RATE_LIMITED: The limit is reached.\nretry at: 2030-01-02T03:04:05.000Z');
});

test('dispose resolves even if the call never settles', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const disposed = (await runWith(never())).dispose();
  await vi.advanceTimersByTimeAsync(5100);
  await expect(disposed).resolves.toBeUndefined();
});

test("a model chooses the effort and pictures in the session's folder; grants come from the settings alone", {
  tags: 'linux',
}, async () => {
  const {load, call, model, cwd} = await setUp();
  await load({network: true});
  for (const folder of [cwd, model.home]) await writeFile(join(folder, 'a.png'), Buffer.from(PNG, 'base64'));
  const prompt = `RUN curl -sS ${model.url}`;
  expect((await call('subagent_codex', {prompt, effort: 'low', images: ['a.png']})).text).toContain('no such endpoint');
  expect(model.requests[0].body.reasoning.effort).toBe('low');
  expect(JSON.stringify(model.requests[0].body)).toContain(PNG.slice(0, 30));
  expect((await call('subagent_codex', {prompt, images: ['../a.png']})).text).toContain('outside the allowed folders');
  expect(await call('subagent_codex', {prompt, trust: true})).toMatchObject({isError: true});
});

test('a model may work in a worktree and read its patch, and apply it only where the agents may write', async () => {
  const {ctx, load, call, cwd} = await setUp({agents: {codex: fake('changes/shell')}});
  execFileSync('git', ['init', '-q', cwd]);
  const reading = await load();
  expect(ctx.tools.get('subagent_apply')).toBeUndefined();
  await reading.unload();
  await load({permissions: 'workspace-write', check: 'test -f new'});
  const {text} = await call('subagent_codex', {prompt: 'echo a > new', worktree: true});
  expect([text, existsSync(join(cwd, 'new'))]).toEqual([expect.stringContaining('\n  added    new +1 -0'), false]);
  expect((await call('subagent_diff', {id: idIn(text)})).text).toContain('\n+a\n');
  expect([(await call('subagent_apply', {id: idIn(text)})).isError, existsSync(join(cwd, 'new'))]).toEqual([
    false,
    true,
  ]);
  expect((await call('subagent_codex', {prompt: 'echo; exec /bin/rm new'})).text).toContain('CHECK_FAILED');
});

test.each([false, true])(
  'a follow-up stays in its copy across a reload, and is applied whole; detach: %s',
  async detach => {
    const {load, call, cwd} = await setUp({agents: {codex: fake('mcp/shell')}});
    execFileSync('git', ['init', '-q', cwd]);
    const settings = {permissions: 'workspace-write', detach, inheritEnv: true};
    const before = await load(settings);
    const {text} = await call('subagent_codex', {prompt: 'echo one > a', worktree: true});
    const id = idIn(text);
    await before.unload();

    const reading = await load({detach});
    expect((await call('subagent_continue', {id, prompt: 'touch b'})).text).toContain('more rights');
    await reading.unload();

    await load(settings);
    const resume = text.match(/to resume\): (\S+)/)[1];
    expect((await call('subagent_codex', {prompt: 'touch b', resume})).text).toContain(
      `subagent_continue with the id ${id}`,
    );
    expect((await call('subagent_codex', {prompt: 'cat a', workOf: id})).text).toMatch(/\n\none\n$/);
    await call('subagent_continue', {id, prompt: 'cp a b'});
    expect(readdirSync(cwd)).toEqual(['.git']);
    expect((await call('subagent_apply', {id})).text).toBe('Applied the changes to 2 files:\n  a\n  b');
  },
);

test('a long answer comes in pages, also with no journal', async () => {
  const {ctx, load, call} = await setUp({agents: {codex: fake('turn/obeys')}});
  await load({stateDir: false});
  const answer = Array.from({length: 5000}, (_, n) => `${n}👩‍🔧`).join('');
  let {text} = await call('subagent_codex', {prompt: `say ${answer}`});
  expect([ctx.tools.get('subagent_continue'), text.includes('subagent_continue')]).toEqual([undefined, false]);
  const pages = [text];
  while (/offset (\d+)/.test(text)) {
    ({text} = await call('subagent_wait', {id: idIn(text), offset: Number(/offset (\d+)/.exec(text)[1])}));
    pages.push(text);
  }
  expect(Math.max(...pages.map(page => Buffer.byteLength(page)))).toBeLessThan(8192);
  expect(pages.map(page => page.split('\n\n')[1]).join('')).toBe(answer);
});

test("with detach, a call outlives the plugin and has none of dsh's variables, and the next plugin gets its answer", async () => {
  const {load, call, cwd, stateDir} = await setUp({agents: {works: fake('turn/works')}});
  vi.stubEnv('DEEPSEEK_API_KEY', 'not-a-key');
  const settings = {detach: true, inheritEnv: true, agents: ['works']};
  const prompt = JSON.stringify([
    ['sh', 'echo "[$DEEPSEEK_API_KEY]" > began'],
    ['until', 'cue'],
    ['say', 'Finished'],
  ]);
  const first = await load(settings);
  const exiting = new AbortController();
  const cutOff = call('subagent_works', {prompt}, {signal: exiting.signal});
  await vi.waitUntil(() => existsSync(join(cwd, 'began')), {timeout: 20_000});
  exiting.abort();
  await cutOff;
  await first.unload();

  await load(settings);
  const cancelling = new AbortController();
  const cancelled = call('subagent_works', {prompt: '[["sh", "touch second"], ["hold"]]'}, {signal: cancelling.signal});
  await vi.waitUntil(() => existsSync(join(cwd, 'second')), {timeout: 20_000});
  cancelling.abort();
  await cancelled;
  const [second, id] = (await call('subagent_list', {})).text.split('\n').map(line => line.split(':')[0]);
  expect((await call('subagent_wait', {id: second})).text).toContain('CANCELLED');
  await writeFile(join(cwd, 'cue'), '');
  expect((await call('subagent_wait', {id})).text).toMatch(/\n\nFinished$/);
  expect(readFileSync(join(cwd, 'began'), 'utf8')).toBe('[]\n');
  expect((await call('subagent_wait', {id: 'nobody'})).isError).toBe(true);
  await expect(load({detach: true, stateDir, standby: 1})).rejects.toThrow('`standby`');
});

test("a task passes the plugin's check and reviewer and lands, and a commit can be reviewed", async () => {
  const place = project();
  place.play({first: [finds(finding('Wrong')), APPROVES], codex: 'echo more >> x', second: finds(finding('Odd'))});
  const agents = JSON.parse(readFileSync(join(place.home, '.config/subagent-bridge/config.json'), 'utf8')).agents;
  const {load, call} = await setUp({agents, folder: place.cwd});
  const check = `touch ${place.home}/checked`;
  await load({
    permissions: 'workspace-write',
    check,
    checkPermissions: 'full',
    review: ['first'],
    land: true,
    inheritEnv: true,
  });
  expect((await call('subagent_codex', {prompt: 'Add x', land: true})).text).toMatch(/^ok.*landed on main/s);
  expect([place.subjects(), place.turns('first').length]).toEqual([['Add x', 'First'], 2]);
  expect(existsSync(join(place.home, 'checked'))).toBe(true);
  expect((await call('subagent_review', {providers: ['second'], commit: 'HEAD'})).text).toContain('a.txt:1: high: Odd');
});
