/** @module-tag linux */

import {readFile, writeFile} from 'node:fs/promises';
import {join} from 'node:path';
import {expect, test, vi} from 'vitest';
import {completed, failed, isAlive, nextEvent} from '../../rig/stand-in.js';
import {setUpClaude, tool} from './real-claude.js';
import {expectLevelBesideHostTools} from './real-host-tools.js';

const full = {permissions: 'full'};
const schema = {type: 'object', properties: {n: {type: 'number'}}, required: ['n']};

test('answers a prompt that starts with /clear, inside another Claude Code, with its usage', async () => {
  const {run, model} = await setUpClaude({env: {CLAUDECODE: '1'}});
  const outcome = await run('/clear\nSAY hello');
  expect(outcome).toMatchObject({...completed('hello'), usage: {inputTokens: 11, outputTokens: 7}});
  expect(outcome.usage.costUsd).toBeGreaterThan(0);
  expect(model.requests[0].userMessages.join()).toContain('/clear');
});

test('runs a command under full without asking, and reaps its background sleep', async () => {
  const {start, cwd} = await setUpClaude();
  const onApproval = vi.fn();
  const call = start('RUN nohup sleep 93 >/dev/null 2>&1 & echo $! > pid; echo ran', {...full, onApproval});
  expect(await call.outcome).toMatchObject(completed('ran'));
  expect(isAlive(Number(await readFile(join(cwd, 'pid'), 'utf8')))).toBe(false);
  expect(onApproval).not.toHaveBeenCalled();
});

test('resumes with a new model and new instructions, and counts this call alone', async () => {
  const {run, model} = await setUpClaude();
  const first = await run('SAY one', {instructions: 'Be terse.'});
  const second = await run('SAY two', {resume: first.sessionId, instructions: 'Be Welsh.', model: 'claude-other'});
  expect(second).toMatchObject({...completed('two'), sessionId: first.sessionId, usage: {inputTokens: 11}});
  const {body, userMessages} = model.requests.at(-1);
  expect(userMessages.join()).toContain('SAY one');
  expect(body.model).toBe('claude-other');
  expect(JSON.stringify(body.system)).toContain('Be Welsh.');
});

test.each(['0b9f6c1e-5a54-4a0c-9d55-1f3f6f1f0a11', 'no-uuid'])('does not find the session %s', async resume => {
  const {run, model} = await setUpClaude();
  expect(await run('SAY no', {resume})).toMatchObject(failed('SESSION_NOT_FOUND'));
  expect(model.requests).toEqual([]);
});

test('a steer during a command reaches the model', async () => {
  const {start, cwd} = await setUpClaude({
    respond: ({body}) => (JSON.stringify(body).includes('turn left') ? {say: 'steered'} : undefined),
  });
  const call = start('RUN until [ -e go ]; do sleep 0.05; done', full);
  await nextEvent(call, 'tool-start');
  call.steer('turn left');
  await writeFile(join(cwd, 'go'), '');
  expect(await call.outcome).toMatchObject(completed('steered'));
});

test('a steer during the last message is answered before the call ends', async () => {
  const {start} = await setUpClaude({respond: ({userMessages}) => steerOnce(userMessages)});
  const call = start('SAY first');
  const steerOnce = async (messages: string[]) => {
    if (messages.join().includes('SAY second')) return undefined;
    call.steer('SAY second');
    return undefined;
  };
  expect(await call.outcome).toMatchObject({...completed('second'), usage: {inputTokens: 22}});
});

test('a cancel keeps a queued steer from the model', async () => {
  const {start, model} = await setUpClaude();
  const call = start('HOLD partial');
  await nextEvent(call, 'text');
  call.steer('SAY queued');
  call.cancel();
  expect(await call.outcome).toMatchObject({turn: 'cancelled', text: 'partial', process: {range: 'empty'}});
  expect(JSON.stringify(model.requests)).not.toContain('SAY queued');
});

test('gives the structured output as the answer', async () => {
  const {run} = await setUpClaude();
  expect(await run(tool('StructuredOutput', {n: 4}), {schema})).toMatchObject(completed('{"n":4}'));
});

test('a success without structured output is invalid, and keeps the text', async () => {
  const {run} = await setUpClaude({respond: () => ({say: 'four'})});
  expect(await run('Count.', {schema})).toMatchObject({...failed('OUTPUT_INVALID'), text: 'four'});
});

test('a structured output that keeps missing the schema is invalid', async () => {
  const {run} = await setUpClaude({respond: () => ({tool: 'StructuredOutput', input: {n: 'four'}})});
  expect(await run('Count.', {schema})).toMatchObject(failed('OUTPUT_INVALID'));
});

test('a bad key fails without waiting for ten retries', async () => {
  const {run, model} = await setUpClaude();
  expect(await run('HTTP 401')).toMatchObject(failed('AUTH_FAILED'));
  expect(model.requests.length).toBeLessThan(6);
});

test('no login at all fails as such', async () => {
  const {run} = await setUpClaude({env: {ANTHROPIC_API_KEY: undefined}});
  expect(await run('SAY no')).toMatchObject({...failed('AUTH_FAILED'), text: ''});
});

test.each([
  [429, {code: 'RATE_LIMITED'}],
  [500, {code: 'TURN_FAILED', reason: 'overloaded'}],
])('HTTP %i fails the turn although the result says success', async (status, error) => {
  const {run} = await setUpClaude({env: {CLAUDE_CODE_MAX_RETRIES: '0'}});
  expect(await run(`HTTP ${status}`)).toMatchObject({ok: false, turn: 'failed', text: '', error});
});

test('a cancel ends a running command, and the session can be resumed', async () => {
  const {start, run, running, model} = await setUpClaude();
  const call = start('RUN sleep 94', full);
  const {pid} = await running('sleep 94');
  call.cancel();
  const outcome = await call.outcome;
  expect(outcome).toMatchObject({turn: 'cancelled', process: {range: 'empty'}});
  expect(isAlive(pid)).toBe(false);
  expect(await run('SAY again', {resume: outcome.sessionId})).toMatchObject(completed('again'));
  expect(model.requests.at(-1).userMessages.join()).toContain('RUN sleep 94');
});

test('the deadline ends a stalled stream', async () => {
  const {run} = await setUpClaude();
  const outcome = await run('HOLD partial', {timeoutMs: 2500});
  expect(outcome).toMatchObject({ok: false, error: {code: 'TOOL_TIMEOUT'}, process: {range: 'empty'}});
});

test.each(['timeout', 'kill'])('a session can be resumed after a %s', async how => {
  const {start, run, model} = await setUpClaude();
  const {sessionId} = await run('SAY first');
  const clock = new AbortController();
  const call = start('HOLD half', {resume: sessionId, signal: clock.signal});
  const [{pid}] = await Promise.all([nextEvent(call, 'started'), nextEvent(call, 'text')]);
  if (how === 'kill') process.kill(pid, 'SIGKILL');
  else clock.abort(new DOMException('late', 'TimeoutError'));
  expect(await call.outcome).toMatchObject({
    text: 'half',
    error: {code: how === 'kill' ? 'AGENT_EXITED' : 'TOOL_TIMEOUT'},
  });
  expect(await run('SAY again', {resume: sessionId})).toMatchObject(completed('again'));
  expect(model.requests.at(-1).userMessages.join()).toContain('SAY first');
});

test("an allow rule stays set aside beside the host's functions", () => expectLevelBesideHostTools());
