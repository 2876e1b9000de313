/** @module-tag portable */
import {expect, test} from 'vitest';
import {timeSlicer} from '../../src/base/time-slicer.js';

const block = (ms: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

test('steps that block keep their order, and timers are served between them', async () => {
  const pace = timeSlicer();
  const seen: string[] = [];
  const step = async (name: string) => {
    await pace();
    seen.push(name);
    setTimeout(() => seen.push('timer'), 1);
    block(10);
  };
  await Promise.all(['a', 'b', 'c'].map(step));
  expect(seen).toEqual(['a', 'timer', 'b', 'timer', 'c']);
});

test('a step does not wait behind the crowd of another timeSlicer', async () => {
  const [crowded, free] = [timeSlicer(), timeSlicer()];
  let passed = 0;
  const crowd = Array.from({length: 5}, () => crowded().then(() => block(10) && passed++));
  await free();
  expect(passed).toBe(1);
  await Promise.all(crowd);
});
