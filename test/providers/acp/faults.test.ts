/** @module-tag portable */
import {realpathSync} from 'node:fs';
import {expect, onTestFinished, test} from 'vitest';
import {acp} from '../../../providers/acp/index.js';
import {createBridge} from '../../../src/index.js';
import {completed, failed, fixture, nextEvent} from '../../rig/stand-in.js';

const cwd = realpathSync('.');

function start(script: object, request = {}, options = {}) {
  const provider = acp({bin: process.execPath, args: [fixture('acp/scripted'), JSON.stringify(script)], ...options});
  const bridge = createBridge({providers: [provider], stateDir: false});
  onTestFinished(() => bridge.close());
  return bridge.start({provider: 'acp', prompt: 'Go.', cwd, ...request});
}
const run = (script: object, request = {}) => start(script, request).outcome;
const turn = (...steps: object[]) => ({'session/prompt': steps});
const heard = async (script: object, request = {}) =>
  JSON.parse((await run({...script, ...turn({tell: true})}, request)).text);
const canLoad = {initialize: [{result: {protocolVersion: 1, agentCapabilities: {loadSession: true}}}]};
const opens = (result: object) => ({'session/new': [{result: {sessionId: 'session-1', ...result}}]});
const withModes = (...ids: string[]) => opens({modes: {currentModeId: ids[0], availableModes: ids.map(id => ({id}))}});
const tool = (sessionUpdate: string, fields: object) => ({update: {sessionUpdate, toolCallId: 't', ...fields}});
const options = ['allow_always', 'allow_once', 'reject_always', 'reject_once'].map(kind => ({kind, optionId: kind}));
const asks = (toolCall: object, offered = options) => ({
  ask: 'session/request_permission',
  params: {toolCall: {toolCallId: 't', ...toolCall}, options: offered},
});
const at = (kind: string, path: string) => ({kind, locations: [{path: `${cwd}/${path}`}]});

test.each(['max_tokens', 'refusal', 'cancelled'])('a stop for %s fails with that reason and the text', async reason => {
  const outcome = await run(turn({say: 'so far'}, {result: {stopReason: reason}}));
  expect(outcome).toMatchObject({...failed('TURN_FAILED'), error: {reason}, text: 'so far'});
});

test('a reply without a stop reason is a protocol error', async () => {
  expect(await run(turn({result: {}}))).toMatchObject(failed('PROTOCOL_ERROR'));
});

test.each(['fs/write_text_file', 'terminal/create'])('%s is not found, and the turn goes on', async ask => {
  expect(await run(turn({ask}))).toMatchObject({ok: true, text: expect.stringContaining('"code":-32601')});
});

test('neither replayed history nor another session is in the text', async () => {
  const steps = turn({say: 'new'}, {say: 'foreign', sessionId: 'other'}, {result: {stopReason: 'refusal'}});
  const outcome = await run({...canLoad, 'session/load': [{say: 'old'}], ...steps}, {resume: 'session-1'});
  expect(outcome).toMatchObject({text: 'new', sessionId: 'session-1'});
});

test('an agent that needs a login fails with its login methods', async () => {
  const authMethods = [{id: 'key', name: 'API key', description: 'Set FAKE_KEY'}];
  const outcome = await run({
    initialize: [{result: {protocolVersion: 1, authMethods}}],
    'session/new': [{error: {code: -32000, message: 'Authentication required'}}],
  });
  expect(outcome).toMatchObject(failed('AUTH_FAILED'));
  expect(outcome.error.message).toContain('API key (Set FAKE_KEY)');
});

test.each([
  ['resume', {}, {resume: 'session-1'}],
  ['a model', {}, {model: 'large'}],
  ['our protocol version', {initialize: [{result: {protocolVersion: 2}}]}, {}],
])('an agent without %s is unsupported', async (_, script, request) => {
  expect(await run(script, request)).toMatchObject(failed('UNSUPPORTED'));
});

test.each([
  ['SESSION_NOT_FOUND', {code: -32002, message: 'Gone'}],
  ['SESSION_BUSY', {code: -32603, message: 'Internal error', data: {details: 'The session is in use'}}],
  ['TURN_FAILED', {code: -32603, message: 'Disk full'}],
])('a refused resume can be %s', async (code, error) => {
  expect(await run({...canLoad, 'session/load': [{error}]}, {resume: 'x'})).toMatchObject(failed(code));
});

test('the turn has started before its first token, and a cancel reaches the agent', async () => {
  const call = start(turn({hold: true}, {say: 'heard'}, {result: {stopReason: 'cancelled'}}));
  await nextEvent(call, 'started');
  call.cancel();
  expect(await call.outcome).toMatchObject({turn: 'cancelled', text: 'heard', process: {exit: {code: 0}}});
});

test('the answer is the last message, and only a finished edit is a changed file', async () => {
  const outcome = await run(
    turn(
      {say: 'Let me see.'},
      tool('tool_call', at('edit', 'a')),
      tool('tool_call_update', {status: 'completed', kind: null}),
      tool('tool_call', {...at('edit', 'b'), toolCallId: 'u', status: 'failed'}),
      {say: 'Do'},
      {say: 'ne.'},
    ),
  );
  expect(outcome).toMatchObject({...completed('Done.'), changedFiles: [`${cwd}/a`]});
});

test("usage counts cached input, and is left out where it would be the whole session's", async () => {
  const usage = {inputTokens: 3, cachedReadTokens: 5, outputTokens: 2, totalTokens: 10};
  const cost = {sessionUpdate: 'usage_update', cost: {amount: 0.5, currency: 'USD'}};
  const script = {...canLoad, ...turn({update: cost}, {result: {stopReason: 'end_turn', usage}})};
  expect((await run(script)).usage).toEqual({inputTokens: 8, cachedTokens: 5, outputTokens: 2, costUsd: 0.5});
  const resumed = await run(script, {resume: 'session-1'});
  expect([resumed.ok, resumed.usage]).toEqual([true, undefined]);
});

test.each([
  ['read-only', 'allow_once', at('read', 'a')],
  ['read-only', 'reject_once', at('read', '../outside')],
  ['read-only', 'reject_once', at('edit', 'a')],
  ['read-only', 'reject_once', {...at('read', 'a'), rawInput: {command: 'cat a'}}],
  ['workspace-write', 'allow_once', at('edit', 'src/a')],
  ['workspace-write', 'reject_once', at('edit', 'src/../../outside')],
  ['workspace-write', 'reject_once', at('edit', '.git/config')],
  ['workspace-write', 'reject_once', at('delete', '')],
  ['workspace-write', 'reject_once', {...at('edit', 'a'), content: [{type: 'diff', path: '/elsewhere'}]}],
  ['workspace-write', 'reject_once', {kind: 'edit'}],
  ['workspace-write', 'reject_once', at('execute', 'a')],
  ['workspace-write', 'reject_once', {kind: 'switch_mode'}],
  ['full', 'allow_once', {kind: 'execute'}],
])('%s answers %s to request %#', async (permissions, optionId, call) => {
  const outcome = await run(turn(tool('tool_call', call), asks({})), {permissions});
  expect(JSON.parse(outcome.text).outcome).toEqual({outcome: 'selected', optionId});
  expect(outcome.denials).toHaveLength(optionId === 'allow_once' ? 0 : 1);
});

test('an agent that enforces the level itself is granted nothing more', async () => {
  const script = {...withModes('workspace-write'), ...turn(asks(at('edit', 'a')))};
  const outcome = await run(script, {permissions: 'workspace-write'});
  expect(outcome).toMatchObject({denials: [{tool: 'edit', detail: `${cwd}/a`}], warnings: []});
});

test('a permission that could only be given for ever is denied', async () => {
  const outcome = await run(turn(asks({kind: 'execute'}, options.slice(0, 1))), {onApproval: () => true});
  expect(outcome).toMatchObject({text: '{"outcome":{"outcome":"cancelled"}}', denials: [{tool: 'execute'}]});
});

test('the mode is lowered before the prompt, and a refusal of that fails the turn', async () => {
  const modes = withModes('yolo', 'plan', 'default');
  expect((await heard(modes))[2]).toMatchObject({method: 'session/set_mode', params: {modeId: 'default'}});
  const refused = await run({...modes, 'session/set_mode': [{error: {code: 1, message: 'No.'}}], ...turn({say: 'x'})});
  expect(refused).toMatchObject({...failed('TURN_FAILED'), text: ''});
});

test('an agent without a fitting mode earns a warning, unless the sandbox holds it', async () => {
  const {warnings} = await start(turn({say: 'x'}), {}, {sandbox: false}).outcome;
  expect(warnings).toEqual([expect.stringContaining('no mode for read-only')]);
  expect((await run(turn({say: 'x'}))).warnings).toEqual([]);
});

test('the model is chosen from those offered', async () => {
  const script = opens({configOptions: [{id: 'm', category: 'model', options: [{options: [{value: 'large'}]}]}]});
  expect((await heard(script, {model: 'large'}))[2].params).toMatchObject({configId: 'm', value: 'large'});
  expect((await run(script, {model: 'huge'})).error.message).toContain('Choose from: large');
});

test('instructions and the schema travel with the prompt', async () => {
  const frames = await heard({}, {instructions: 'Be brief.', schema: {type: 'array'}});
  expect(frames.at(-1).params.prompt[0].text).toMatch(/^Be brief\.\n\nGo\.\n\n.*\n.*"type":"array"/);
});

test('an agent that abandons the prompt at each denial is told to go on, but not for ever', async () => {
  const outcome = await run(turn(asks({kind: 'execute'}), {result: {stopReason: 'cancelled'}}));
  expect(outcome).toMatchObject({...failed('TURN_FAILED'), error: {reason: 'cancelled'}});
  expect(outcome.denials).toHaveLength(4);
});

test('text that trails the reply to the prompt is in the answer, and the schema sees it', async () => {
  const outcome = await run(turn({say: '[1,'}, {trail: '2]'}), {schema: {type: 'array'}});
  expect(outcome).toMatchObject({...completed('[1,2]'), structured: [1, 2]});
});

test('a turn with no text and no tool earns a warning with what stderr said', async () => {
  const {warnings} = await run(turn({log: 'model unreachable'}), {permissions: 'full'});
  expect(warnings).toEqual([expect.stringMatching(/no answer and used no tool.*model unreachable/s)]);
});
