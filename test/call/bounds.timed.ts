/** @module-tag portable */
import {describe, expect, test} from 'vitest';
import {failed, isAlive, nextEvent, standIn} from '../rig/stand-in.js';

const request = {provider: 'codex', prompt: 'Go', timeoutMs: 40_000};

test("a final error with no completion fails the turn in the agent's words, long before the deadline", async () => {
  const outcome = await standIn('turn/errs-without-completing').run(request);
  expect(outcome).toMatchObject(failed('TURN_FAILED'));
  expect(outcome.error?.message).toContain('The model gave up.');
  expect(outcome.timings.turnMs).toBeLessThan(10_000);
});

describe.each(['ignores-interrupt', 'rejects-interrupt'])('an agent that %s', name => {
  const teardownMs = 2000;

  test('is cancelled within the teardown budget', async () => {
    const call = standIn(`turn/${name}`).start({...request, teardownMs});
    const [{pid}] = await Promise.all([nextEvent(call, 'started'), nextEvent(call, 'text')]);
    const cancelledAt = performance.now();
    call.cancel();
    const outcome = await call.outcome;
    expect(performance.now() - cancelledAt).toBeLessThan(teardownMs + 250);
    expect(outcome).toMatchObject({
      kind: 'result',
      turn: 'cancelled',
      error: {code: 'CANCELLED'},
      text: 'Half an answer',
    });
    expect(isAlive(pid)).toBe(false);
  });

  test('is timed out within the deadline and the teardown budget', async () => {
    const timeoutMs = 1500;
    const outcome = await standIn(`turn/${name}`).run({...request, timeoutMs, teardownMs});
    expect(outcome).toMatchObject({
      kind: 'timeout',
      ok: false,
      turn: 'timed-out',
      process: {range: 'empty'},
      error: {code: 'TOOL_TIMEOUT', reason: 'deadline'},
    });
    expect(outcome.timings.totalMs).toBeLessThan(timeoutMs + teardownMs + 250);
  });
});
