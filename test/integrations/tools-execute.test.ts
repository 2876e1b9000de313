/** @module-tag portable */
import {getEventListeners} from 'node:events';
import {afterEach, beforeEach, expect, test, vi} from 'vitest';
import {deadline} from '../../src/integrations/tools-execute.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => {
  expect(vi.getTimerCount()).toBe(0);
  vi.useRealTimers();
});

const never = () => new Promise(() => {});
const after = (ms, value) => new Promise(resolve => setTimeout(resolve, ms, value));
const wrap = deadline({timeoutMs: 1000, graceMs: 200});

/** The result, and the virtual time that it took. */
async function timed(pending) {
  const start = Date.now();
  const ending = pending.then(result => ({code: result.error?.info.code, result, ms: Date.now() - start}));
  await vi.runAllTimersAsync();
  return ending;
}

test('a tool that ignores its signal gives TOOL_TIMEOUT at deadline plus grace', async () => {
  const exec = {name: 'slow', signal: new AbortController().signal};
  const callers = exec.signal;
  const pending = wrap(exec, never);
  const given = exec.signal;
  expect(await timed(pending)).toMatchObject({
    ms: 1200,
    result: {
      isError: true,
      content: [{text: expect.stringMatching(/^TOOL_TIMEOUT: slow/)}],
      error: {info: {name: 'ToolTimeoutError'}},
    },
  });
  expect(given.reason.name).toBe('TimeoutError');
  expect(exec.signal).toBe(callers);
  expect(getEventListeners(callers, 'abort')).toEqual([]);
});

test('a real result inside the grace is kept', async () => {
  expect(await timed(wrap({name: 'x'}, () => after(1100, 'real')))).toMatchObject({result: 'real', ms: 1100});
});

test.each([
  ['rejects', () => Promise.reject(new Error('aborted'))],
  ['reports the abort', () => ({isError: true, error: {info: {name: 'AbortError', code: 'ABORTED'}}})],
])('a tool that %s at its deadline has timed out', async (_, end) => {
  expect(await timed(wrap({name: 'x'}, () => after(1001).then(end)))).toMatchObject({code: 'TOOL_TIMEOUT', ms: 1001});
});

test('a rejection passes before the deadline, and reaches nobody after the grace', async () => {
  await expect(wrap({name: 'x'}, () => Promise.reject(new Error('own')))).rejects.toThrow('own');
  // Vitest fails the run on an unhandled rejection.
  const late = () => after(5000).then(() => Promise.reject(new Error('late')));
  expect(await timed(wrap({name: 'x'}, late))).toMatchObject({code: 'TOOL_TIMEOUT', ms: 1200});
});

test.each([0, 900])("the caller's cancel at %i ms is bounded, and is no timeout", async ms => {
  const caller = new AbortController();
  if (ms === 0) caller.abort();
  else setTimeout(() => caller.abort(), ms);
  expect(await timed(wrap({name: 'x', signal: caller.signal}, never))).toMatchObject({code: 'ABORTED', ms: ms + 200});
});

test('a limit by name beats a declared one, which beats the general one', async () => {
  const limited = deadline({timeoutMs: 1000, graceMs: 0, tools: {named: 10}});
  const msOf = async exec => (await timed(limited(exec, never))).ms;
  expect(await msOf({name: 'named', timeoutMs: 5000})).toBeLessThan(12);
  expect(await msOf({name: 'constructor', timeoutMs: 5000})).toBeGreaterThanOrEqual(5000);
});

test('a tool with no limit is passed through', async () => {
  const exec = {name: 'x'};
  expect(await deadline()(exec, () => 'signal' in exec)).toBe(false);
});

test('a bad limit is refused when the wrapper is made', () => {
  expect(() => deadline({tools: {bash: '5s'}})).toThrow(/tools.bash/);
});
