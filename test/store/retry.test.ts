/** @module-tag portable */
import {expect, onTestFinished, test, vi} from 'vitest';
import {systemClock} from '../../src/base/clock.js';
import {PassingFailure} from '../../src/base/errors.js';
import {FailedWrites} from '../../src/store/retry.js';

function setUp(): FailedWrites {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  return new FailedWrites(systemClock);
}

const failsWith = (error: Error) => vi.fn<() => Promise<void>>().mockRejectedValue(error);

test('a write is tried until the disk has room, and then no timer is left', async () => {
  const write = failsWith(new Error('database or disk is full'));
  setUp().retryLater('call', write);
  await vi.advanceTimersByTimeAsync(1000);
  write.mockResolvedValue();
  await vi.advanceTimersByTimeAsync(1000);
  expect([write.mock.calls.length, vi.getTimerCount()]).toEqual([3, 0]);
});

test('a write that never succeeds is given up after ten minutes', async () => {
  const write = failsWith(new PassingFailure('database is locked'));
  setUp().retryLater('call', write);
  await vi.advanceTimersByTimeAsync(599_000);
  expect(vi.getTimerCount()).toBe(1);
  await vi.advanceTimersByTimeAsync(2000);
  expect(vi.getTimerCount()).toBe(0);
});

test('a write that replaces one under way is not forgotten when that one succeeds', async () => {
  const [writes, newer] = [setUp(), vi.fn()];
  writes.retryLater('call', () => writes.retryLater('call', newer));
  await vi.advanceTimersByTimeAsync(5000);
  expect(newer).toHaveBeenCalledOnce();
});

test('a last try waits out a lock, though another write fails for good', async () => {
  const writes = setUp();
  const locked = vi.fn().mockRejectedValueOnce(new PassingFailure('database is locked'));
  writes.keep('one', failsWith(new Error('pruned')));
  writes.keep('two', locked);
  await Promise.all([writes.retry(2000), vi.advanceTimersByTimeAsync(100)]);
  expect(locked).toHaveBeenCalledTimes(2);
});
