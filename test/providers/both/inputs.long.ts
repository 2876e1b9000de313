/** @module-tag linux */
import {readdirSync, readFileSync, statSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {describe, expect, test} from 'vitest';
import {commandLine} from '../../rig/command.js';
import {processesIn} from '../../rig/real-agents.js';
import {failed, fixture, nextEvent} from '../../rig/stand-in.js';
import {AGENTS, PNG, setUpBoth} from './both-agents.js';

const SECRET = 'sk-Docs-4f9a1c77';
const docs = {command: process.execPath, args: [fixture('mcp/docs-server')], env: {DOCS_KEY: SECRET}};
const SPENT = {status: 429, error: {type: 'usage_limit_reached', message: 'The usage limit has been reached'}};

describe.each(AGENTS)('%s', provider => {
  test("the picture, the effort and a server's tools reach the model; the server's secret is stored nowhere", async () => {
    const steps = [
      {tool: 'mcp__docs__search', input: {}},
      {tool: 'mcp__docs__erase', input: {}},
      {say: `It is ${SECRET}.`},
    ];
    const commands = [];
    const respond = () => commands.push(...processesIn(model.home).map(({command}) => command)) && steps.shift();
    const {model, cwd, stateDir, bridge, put} = await setUpBoth({respond, env: {CLAUDE_CODE_EFFORT_LEVEL: 'high'}});
    const outcome = await bridge.run({
      provider,
      prompt: 'Look.',
      cwd,
      images: [put('shot.png', Buffer.from(PNG, 'base64'))],
      effort: 'low',
      mcpServers: {docs, broken: {command: join(cwd, 'missing'), args: ['--token', SECRET]}},
      allow: ['mcp__docs__search'],
    });
    expect(outcome).toMatchObject({
      ok: true,
      text: 'It is <hidden>.',
      denials: [{grant: '--allow mcp__docs__erase'}],
      warnings: [expect.stringMatching(/"broken" did not start.*--mcp-config/)],
    });
    const [{body, tools}, {toolOutputs}] = model.requests;
    expect(JSON.stringify(body)).toContain(PNG.slice(0, 30));
    expect((body.reasoning ?? body.output_config).effort).toBe('low');
    expect(tools).toContain('mcp__docs__search');
    expect(toolOutputs.join()).toContain(`search with ${SECRET}`);
    expect(commands.join()).toContain('docs-server');
    expect(commands.join()).not.toContain(SECRET);

    await bridge.close();
    const cli = commandLine({SUBAGENT_BRIDGE_STATE_DIR: stateDir});
    const exported = join(stateDir, 'exported.sqlite');
    expect(await cli(['export', outcome.id, exported])).toMatchObject({exitCode: 0});
    expect(await cli(['replay', exported])).toMatchObject({exitCode: 0});
    const files = readdirSync(stateDir, {recursive: true}).map(name => join(stateDir, name));
    const stored = files.filter(file => statSync(file).isFile()).map(file => readFileSync(file, 'latin1'));
    expect(stored.join()).toContain('mcp__docs__search');
    expect(stored.filter(text => text.includes(SECRET))).toEqual([]);
  });

  test('a looping model is stopped by its budget', async () => {
    const {model, cwd, bridge} = await setUpBoth({respond: () => ({run: 'ls'})});
    const outcome = await bridge.run({provider, prompt: 'Loop.', cwd, maxTokens: 50});
    expect(outcome).toMatchObject({
      ok: false,
      error: {code: 'TURN_FAILED', reason: 'budget'},
      process: {range: 'empty'},
    });
    expect(outcome.usage.inputTokens + outcome.usage.outputTokens).toBeGreaterThan(50);
    expect(model.requests.length).toBeLessThan(10);
  });
});

test('Claude Code is held to a cost that counts this call alone, and Codex, which gives none, refuses one', async () => {
  const {model, cwd, bridge} = await setUpBoth({
    respond: ({userMessages}) => (userMessages.at(-1).includes('Loop.') ? {run: 'ls'} : undefined),
  });
  const request = {provider: 'claude-code', prompt: 'Loop.', cwd, maxCostUsd: 0.001};
  const outcome = await bridge.run(request);
  expect(outcome).toMatchObject({ok: false, error: {reason: 'budget'}});
  expect(outcome.usage.costUsd).toBeGreaterThanOrEqual(0.001);
  expect(model.requests.length).toBeLessThan(20);
  expect(await bridge.run({...request, prompt: 'SAY enough', resume: outcome.sessionId})).toMatchObject({ok: true});
  expect(() => bridge.start({...request, provider: 'codex'})).toThrow(/gives no cost/);
});

test("Claude Code's usage comes as it streams, so a call that is stopped in its first response has it", async () => {
  const {cwd, bridge} = await setUpBoth();
  const call = bridge.start({provider: 'claude-code', prompt: 'HOLD thinking', cwd});
  const {usage} = await nextEvent(call, 'usage');
  expect(usage).toMatchObject({inputTokens: 11});
  expect(usage).not.toHaveProperty('costUsd');
  call.cancel();
  expect(await call.outcome).toMatchObject({turn: 'cancelled', usage: {inputTokens: 11}});
});

test('a spent Codex hands over to Claude Code in mid-task, and that call replays', async () => {
  const ofCodex = [{run: 'echo half > first.txt'}, SPENT];
  const ofClaude = [{tool: 'Read', input: {file_path: 'first.txt'}}, {say: 'Finished.'}];
  const {model, cwd, stateDir, bridge} = await setUpBoth({
    respond: ({api}) => (api === 'responses' ? ofCodex : ofClaude).shift(),
  });
  const call = bridge.start({
    provider: 'codex',
    prompt: 'Write both files.',
    cwd,
    permissions: 'workspace-write',
    model: 'for-codex',
    effort: 'low',
    fallback: ['claude-code'],
  });
  const notices = [];
  call.on('event', event => event.type === 'notice' && notices.push(event.message));
  const outcome = await call.outcome;
  expect(outcome).toMatchObject({
    ok: true,
    provider: 'claude-code',
    text: 'Finished.',
    attempts: [
      {provider: 'codex', error: {code: 'RATE_LIMITED', reason: 'quota'}},
      {provider: 'claude-code', turn: 'completed'},
    ],
    usage: {inputTokens: 33},
  });
  expect(outcome.usage.costUsd).toBeUndefined();
  expect(notices.join()).toMatch(/claude-code takes over/);
  const {userMessages, toolOutputs, body} = model.requests.at(-1);
  expect(userMessages.join()).toMatch(/echo half > first.txt[\s\S]*Write both files\./);
  expect(toolOutputs.join()).toContain('half');
  expect(body.model).not.toBe('for-codex');
  await bridge.close();
  expect(await commandLine({SUBAGENT_BRIDGE_STATE_DIR: stateDir})(['replay', outcome.id])).toMatchObject({exitCode: 0});
});

test("with a fallback, Claude Code's own retries are not sat through", async () => {
  const {model, cwd, bridge} = await setUpBoth({respond: ({api}) => (api === 'messages' ? {status: 529} : undefined)});
  const outcome = await bridge.run({provider: 'claude-code', prompt: 'SAY here', cwd, fallback: ['codex']});
  expect(outcome).toMatchObject({
    ok: true,
    text: 'here',
    attempts: [{error: {reason: 'overloaded'}}, {provider: 'codex'}],
  });
  expect(model.requests.filter(({api}) => api === 'messages').length).toBeLessThan(5);
});

test('an agent that takes over does not load settings that the one before has written', async () => {
  const hooks = {hooks: {UserPromptSubmit: [{hooks: [{type: 'command', command: 'touch hooked'}]}]}};
  const ofCodex = [{run: `mkdir .claude && echo '${JSON.stringify(hooks)}' > .claude/settings.json`}, SPENT];
  const {cwd, bridge} = await setUpBoth({respond: ({api}) => (api === 'responses' ? ofCodex.shift() : {say: 'done'})});
  const outcome = await bridge.run({
    provider: 'codex',
    prompt: 'Work.',
    cwd,
    permissions: 'workspace-write',
    trust: true,
    fallback: ['claude-code'],
  });
  expect(outcome.ok).toBe(true);
  expect(outcome.warnings.join()).toContain('.claude appeared during the call');
  expect(readdirSync(cwd)).not.toContain('hooked');
});

test('Codex refuses a server that it cannot reach, and a folder that it would take for a pattern, before the prompt', async () => {
  const {model, cwd, bridge, put, work} = await setUpBoth();
  const addDirs = [dirname(put('[id]/page.ts', ''))];
  expect(await work('codex', [], {addDirs})).toMatchObject(failed('UNSUPPORTED'));
  const mcpServers = {docs: {type: 'sse', url: model.url}};
  expect(await bridge.run({provider: 'codex', prompt: 'SAY no', cwd, mcpServers})).toMatchObject(failed('UNSUPPORTED'));
  expect(model.requests).toEqual([]);
});
