/** @module-tag portable */
import {describe, expect, test} from 'vitest';
import {outcomeOf} from '../../src/outcome/fold.js';
import {historyOf} from '../../src/outcome/history.js';
import {completed, failed, nextEvent, standIn} from '../rig/stand-in.js';

const request = {provider: 'codex', prompt: 'Go', timeoutMs: 40_000};
const timedOut = {
  kind: 'timeout',
  ok: false,
  turn: 'timed-out',
  error: {code: 'TOOL_TIMEOUT'},
  process: {range: 'empty'},
};

/** A deadline that passes when the test says so, however slow the machine is. */
function manualDeadline() {
  const controller = new AbortController();
  return {signal: controller.signal, pass: () => controller.abort(new DOMException('Too late', 'TimeoutError'))};
}

test('an agent that completes and exits in one instant, after thousands of deltas, gives its whole text', async () => {
  const outcome = await standIn('turn/completes-and-exits-at-once').run(request);
  expect(outcome).toMatchObject(completed(Array.from({length: 5000}, (_, n) => `${n} `).join('')));
});

test('exit code 0 is not a completed turn, and the streamed text survives it', async () => {
  const outcome = await standIn('turn/exits-without-completing').run(request);
  expect(outcome).toMatchObject({...failed('AGENT_EXITED'), text: 'Half an answer'});
  expect(outcome.process.exit).toEqual({code: 0, signal: null});
  expect(outcome.error?.message).toMatch(/exit code 0.*out of patience/s);
});

describe('an agent that goes idle without completing', () => {
  test('is completed, with a warning, if its thread says so', async () => {
    const outcome = await standIn('turn/idles-without-completing').run({...request, prompt: 'completed'});
    expect(outcome).toMatchObject(completed('The answer'));
    expect(outcome.warnings).toHaveLength(1);
  });

  test('is failed, with a warning, if its thread says so', async () => {
    const outcome = await standIn('turn/idles-without-completing').run({...request, prompt: 'failed'});
    expect(outcome).toMatchObject({...failed('TURN_FAILED'), text: 'The answer'});
    expect(outcome.error?.message).toContain('The model gave up.');
    expect(outcome.warnings).toHaveLength(1);
  });

  test('is left to the timers if its thread proves nothing', async () => {
    const {signal, pass} = manualDeadline();
    const call = standIn('turn/idles-without-completing').start({...request, prompt: 'inProgress', signal});
    await nextEvent(call, 'usage');
    pass();
    const outcome = await call.outcome;
    expect(outcome).toMatchObject({...timedOut, text: 'The answer'});
    expect(outcome.error?.message).toContain('idle');
  });
});

test('an error that will be retried is a notice, not an ending', async () => {
  const call = standIn('turn/retries-then-succeeds').start(request);
  const notice = await nextEvent(call, 'notice');
  expect(notice).toMatchObject({code: 'agent-retrying', message: expect.stringContaining('Reconnecting')});
  expect(await call.outcome).toMatchObject(completed('The answer'));
});

test('the timeout of an agent that retries for ever says that it was retrying, and why', async () => {
  const {signal, pass} = manualDeadline();
  const call = standIn('turn/retries-for-ever').start({...request, signal});
  await nextEvent(call, 'notice');
  pass();
  const outcome = await call.outcome;
  expect(outcome).toMatchObject(timedOut);
  expect(outcome.error?.message).toMatch(/retrying.*waiting for network/);
});

test('a completion that overtakes the reply to turn/start counts', async () => {
  expect(await standIn('turn/completes-before-replying').run(request)).toMatchObject(completed('The answer'));
});

test("a sub-agent's thread neither ends our turn nor adds to our text", async () => {
  const call = standIn('turn/sub-agent-completes-first').start(request);
  let streamed = '';
  for await (const event of call) if (event.type === 'text') streamed += event.text;
  expect(streamed).toBe('Ours');
  expect(await call.outcome).toMatchObject(completed('Ours'));
});

test('commentary before and after the final answer is not part of it', async () => {
  expect(await standIn('turn/comments-around-the-answer').run(request)).toMatchObject(completed('The answer'));
});

test('text that comes just after the verdict is part of the answer', async () => {
  expect(await standIn('turn/trails-its-verdict').run(request)).toMatchObject(completed('First half, second half.'));
});

test('a Codex from before app-server is too old, and is told how to upgrade', async () => {
  const {error} = await standIn('codex/has-no-app-server').run(request);
  expect(error).toMatchObject({code: 'UNSUPPORTED', reason: 'version', message: expect.stringContaining('npm i -g')});
});

test('an agent that never answers initialize is a startup timeout', async () => {
  const outcome = await standIn('turn/never-initializes').run({...request, startupMs: 300});
  expect(outcome).toMatchObject({...timedOut, error: {code: 'TOOL_TIMEOUT', reason: 'startup'}});
});

test('the "interrupted" that answers a timeout does not make it a cancel', async () => {
  const {signal, pass} = manualDeadline();
  const call = standIn('turn/never-completes').start({...request, signal});
  await nextEvent(call, 'text');
  pass();
  expect(await call.outcome).toMatchObject({...timedOut, text: 'Half an answer'});
});

const declined = {result: {decision: expect.stringMatching(/^(decline|denied)$/)}};

test.each([
  ['item/commandExecution/requestApproval', declined],
  ['item/fileChange/requestApproval', declined],
  ['item/permissions/requestApproval', {result: {permissions: {}}}],
  ['item/tool/requestUserInput', {result: {answers: {}}}],
  ['mcpServer/elicitation/request', {result: {action: 'decline'}}],
  ['some/new/method', {error: {code: -32601}}],
])('the request %s with id 0 is turned down, and the turn goes on', async (method, response) => {
  const outcome = await standIn('turn/asks-the-client').run({...request, prompt: method});
  expect(outcome).toMatchObject(completed(expect.any(String)));
  expect(JSON.parse(outcome.text)).toMatchObject({id: 0, ...response});
});

test('new fields, item types and phases are tolerated', async () => {
  expect(await standIn('turn/speaks-a-newer-protocol').run(request)).toMatchObject(completed('The answer'));
});

test("a new kind of error fails the turn in the agent's words", async () => {
  const outcome = await standIn('turn/speaks-a-newer-protocol').run({...request, prompt: 'fail'});
  expect(outcome).toMatchObject(failed('TURN_FAILED'));
  expect(outcome.error?.message).toContain('The moon is full.');
});

test.each([
  ['turn/comments-around-the-answer', {}, 'completed'],
  ['turn/exits-without-completing', {}, 'failed'],
  ['turn/never-initializes', {startupMs: 300}, 'timed-out'],
  ['wire/writes-noise', {}, 'completed'],
])('the facts of a call to %s, saved as JSON and fed back, give an equal outcome', async (name, limits, turn) => {
  const saved: string[] = [];
  const outcome = await standIn(name, {onFact: fact => saved.push(JSON.stringify(fact))}).run({...request, ...limits});
  expect(outcome.turn).toBe(turn);
  expect(outcomeOf(historyOf(saved.map(line => JSON.parse(line))))).toStrictEqual(outcome);
});
