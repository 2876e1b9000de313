/** @module-tag linux */
// Work that the model leaves for later.
import {readdir} from 'node:fs/promises';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {byTask, escalate, patchThatAdds, put, setUpCodex} from './real-codex.js';

/** OpenAI's own models have other tools than the scripted one: scripts, a clock, and sub-agents that may nest. */
const CURRENT_MODEL = 'gpt-6.3-astra';
const spawn = message => ({tool: 'spawn_agent', input: {message}});
const spawnNamed = name => ({tool: 'spawn_agent', input: {task_name: name, message: name, fork_turns: 'none'}});
const report = ({userMessages}) => ({
  say: userMessages.join().includes('It is written.') ? 'The worker wrote it.' : 'No news.',
});

test('a sub-agent is waited for and stays within the level, and its edits, tokens and denials count', async () => {
  const outside = {tool: 'exec_command', input: JSON.parse(escalate('mkdir outside').replace(/^\S+ \S+/, ''))};
  const respond = byTask({
    Delegate: [spawn('Write'), {say: 'It has begun.'}, report],
    Write: [{run: 'sleep 0.5; touch allowed'}, outside, {run: patchThatAdds('note')}, {say: 'It is written.'}],
  });
  const {cwd, model, start} = await setUpCodex({respond});
  await put(
    join(model.home, '.codex/rules/default.rules'),
    'prefix_rule(pattern=[["touch", "sleep"]], decision="allow")\n',
  );
  const {call, events} = start('Delegate', {onApproval: ({kind}) => kind === 'edit'});
  expect(await call.outcome).toMatchObject({
    ok: true,
    text: 'The worker wrote it.',
    changedFiles: [join(cwd, 'note')],
    usage: {inputTokens: 7 * 11, outputTokens: 7 * 7},
    denials: [{tool: 'shell', detail: expect.stringContaining('mkdir outside')}],
    warnings: [expect.stringMatching(/refused a write.*touch allowed/)],
  });
  expect(await readdir(cwd)).toEqual(['note']);
  expect(events).toContainEqual(expect.objectContaining({kind: 'shell', title: expect.stringContaining('sleep 0.5')}));
});

test("a sub-agent's own sub-agent is waited for, and the watchdog shelters its command", async () => {
  const respond = byTask({
    Delegate: [spawnNamed('middle'), {say: 'It has begun.'}, {say: 'All done.'}],
    middle: [spawnNamed('inner'), {say: 'Passed on.'}],
    inner: [{run: 'sleep 3; touch late'}, {say: 'Touched.'}],
  });
  const {cwd, start} = await setUpCodex({respond});
  const watchdog = {childNoticeMs: 500};
  const {call, events} = start('Delegate', {model: CURRENT_MODEL, permissions: 'workspace-write', watchdog});
  expect(await call.outcome).toMatchObject({ok: true, text: 'All done.', warnings: []});
  expect(await readdir(cwd)).toEqual(['late']);
  expect(events).toContainEqual(
    expect.objectContaining({code: 'child-running', message: expect.stringContaining('sleep 3')}),
  );
});

test('a call that waits for a sub-agent can be steered and cancelled, and names what that cuts off', async () => {
  const respond = byTask({
    Delegate: [spawn('Think'), {say: 'It has begun.'}, ({userMessages}) => ({say: `You said: ${userMessages.at(-1)}`})],
    Think: [{hold: 'Hm'}],
  });
  // With telemetry to flush, Codex is waited for. Otherwise its own exit would race with the bridge's dismissal.
  const {start} = await setUpCodex({respond, configure: (_, config) => `${config}\n[otel]\nenvironment = "test"\n`});
  const {call, seen} = start('Delegate');
  await seen({type: 'usage', usage: {inputTokens: 22, outputTokens: 14, cachedTokens: 0}});
  call.steer('Hurry');
  await seen({type: 'usage', usage: {inputTokens: 33, outputTokens: 21, cachedTokens: 0}});
  call.cancel();
  expect(await call.outcome).toMatchObject({
    turn: 'cancelled',
    text: expect.stringContaining('You said: Hurry'),
    warnings: [expect.stringContaining('cut off: the sub-agent "Think".')],
    process: {range: 'empty', exit: {code: 0}},
  });
});

test('a command and a script that outlive the turn, and a question to the user, are named', async () => {
  const respond = byTask({
    Serve: [
      {tool: 'exec', input: 'await tools.exec_command({cmd: "sleep 92", yield_time_ms: 250})'},
      {tool: 'exec', input: '// @exec: {"yield_time_ms": 10}\nawait new Promise(go => setTimeout(go, 90000))'},
      {tool: 'request_user_input_async', input: {questions: [{title: 'Which port?'}]}},
      {tool: 'sleep', input: {duration_ms: 10}},
      {say: 'It is starting.'},
    ],
  });
  const {start} = await setUpCodex({respond});
  const {call, events} = start('Serve', {model: CURRENT_MODEL});
  expect(await call.outcome).toMatchObject({
    ok: true,
    text: 'It is starting.',
    warnings: [
      expect.stringContaining('Which port?'),
      expect.stringMatching(/cut off: the command .*sleep 92.*the script .*setTimeout/),
    ],
  });
  expect(events).toContainEqual(expect.objectContaining({type: 'tool-start', title: 'sleep 0.01 s'}));
});

/** A tool that is in no list is new: find out whether it promises to come back. Goals do, and are turned off. */
const TOOLS = {
  overWithTheCall: [
    'list_agent_models',
    'list_agents',
    'sleep',
    'view_image',
    'wait',
    'wait_agent',
    'web_search',
    'write_stdin',
    'close_agent',
    'interrupt_agent',
    'send_message_to_user_async',
  ],
  waitedFor: ['followup_task', 'resume_agent', 'send_input', 'send_message', 'spawn_agent'],
  namedIfLeftOpen: ['exec', 'exec_command', 'request_user_input', 'request_user_input_async'],
};

test('the model is offered no tool whose later work would be lost in silence, such as a goal', async () => {
  const {model, run} = await setUpCodex();
  const {sessionId} = await run('SAY one', {model: CURRENT_MODEL});
  await run('SAY two');
  await run('SAY three', {resume: sessionId, model: 'scripted'});
  const offered = new Set(model.requests.flatMap(({tools}) => tools.map(name => name.split('__').at(-1))));
  expect([...offered].sort()).toEqual(Object.values(TOOLS).flat().sort());
});
