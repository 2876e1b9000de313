import {expect, onTestFinished, test} from 'vitest';
import {claudeCode} from '../../../providers/claude-code/index.js';
import {createBridge} from '../../../src/index.js';
import {completed, failed, fixture, isAlive} from '../../rig/stand-in.js';

function run(name: string) {
  const providers = [claudeCode({bin: process.execPath, args: [fixture(`claude/${name}`)]})];
  const bridge = createBridge({providers, stateDir: false});
  onTestFinished(() => bridge.close());
  return bridge.start({provider: 'claude-code', prompt: 'Go.'}).outcome;
}

test('completes although the agent stays alive with a background task, and reaps it', async () => {
  const outcome = await run('outlives-its-result');
  expect(outcome).toMatchObject(completed(expect.stringMatching(/^\d+$/)));
  expect(isAlive(Number(outcome.text))).toBe(false);
});

test('ignores the results of background tasks', async () => {
  expect(await run('background-result-comes-first')).toMatchObject(completed('ours'));
});

test('an aborted success is not completed', async () => {
  expect(await run('aborts-with-a-success')).toMatchObject(failed('TURN_FAILED'));
});

test('does not wait for a usage limit to reset', async () => {
  expect((await run('waits-for-its-usage-limit')).error).toMatchObject({code: 'RATE_LIMITED', reason: 'quota'});
});

test("survives one 401, counts cached input as input, and never gives the session's cost", async () => {
  const outcome = await run('retries-then-reads-the-cache');
  expect(outcome).toMatchObject(completed('done'));
  expect(outcome.usage).toEqual({inputTokens: 111, cachedTokens: 100, outputTokens: 2});
});

test('a session that is held elsewhere is busy', async () => {
  expect(await run('session-is-held')).toMatchObject(failed('SESSION_BUSY'));
});

test('an exit before any frame quotes stderr', async () => {
  const {error} = await run('exits-before-any-frame');
  expect(error).toMatchObject({code: 'AGENT_EXITED', message: expect.stringContaining('unknown option')});
});
