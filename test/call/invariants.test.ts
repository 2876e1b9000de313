/** @module-tag portable */
import {getEventListeners} from 'node:events';
import {existsSync, mkdtempSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {expect, onTestFinished, test} from 'vitest';
import {systemClock} from '../../src/base/clock.js';
import {completed, nextEvent, standIn} from '../rig/stand-in.js';

const request = {provider: 'codex', prompt: 'Go'};

/** Real time, with its pending timers in view. */
function watchedClock() {
  const armed = new Set<{ms: number; fire(): void}>();
  function after(ms, action, options) {
    // The guardian lingers for the next call, on a timer that does not keep the host alive.
    if (options?.unref) return systemClock.after(ms, action, options);
    const callOff = () => armed.delete(timer) && clear();
    function fire() {
      callOff();
      action();
    }
    const timer = {ms, fire};
    const clear = systemClock.after(ms, timer.fire);
    armed.add(timer);
    return callOff;
  }
  return {clock: {...systemClock, after}, armed};
}

test('a fault in the bridge itself is an outcome, not a rejection', async () => {
  function onFact(fact) {
    if (fact.type === 'launch') throw new Error('A bug');
  }
  const {turn, error} = await standIn('turn/answers', {onFact}).run(request);
  expect(turn).toBe('failed');
  expect(error.cause ?? error).toMatchObject({reason: 'internal', message: expect.stringContaining('A bug')});
});

test('nothing is added to a call that has settled', async () => {
  const types = [];
  const call = standIn('turn/answers', {onFact: fact => types.push(fact.type)}).start(request);
  await call.outcome;
  call.cancel();
  expect(types.slice(types.indexOf('settled'))).toEqual(['settled']);
});

test('the timer that ends a call is set for its deadline', async () => {
  const {clock, armed} = watchedClock();
  const timeoutMs = 123_456;
  const call = standIn('turn/never-completes', {clock}).start({...request, timeoutMs});
  await nextEvent(call, 'text');
  const due = [...armed].filter(({ms}) => ms <= timeoutMs && ms > timeoutMs - 250);
  expect(due).toHaveLength(1);
  due[0].fire();
  expect(await call.outcome).toMatchObject({turn: 'timed-out', error: {reason: 'deadline'}});
});

test('a completion that is written but unread when the time runs out still counts', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'cue-'));
  onTestFinished(() => rmSync(folder, {recursive: true}));
  const deadline = new AbortController();
  const limits = {signal: deadline.signal, teardownMs: 30_000};
  const call = standIn('turn/completes-on-cue').start({...request, ...limits, prompt: folder});
  await nextEvent(call, 'text');

  writeFileSync(join(folder, 'cue'), '');
  // Blocks, so that the host cannot read the completion first.
  const pause = new Int32Array(new SharedArrayBuffer(4));
  for (let n = 0; n < 4000 && !existsSync(join(folder, 'done')); n++) Atomics.wait(pause, 0, 0, 5);
  deadline.abort(new DOMException('Time is up', 'TimeoutError'));

  expect(await call.outcome).toMatchObject(completed('Just in time'));
});

test('a settled call leaves no long timer, and no listener on its signal', async () => {
  const {clock, armed} = watchedClock();
  const {signal} = new AbortController();
  const bridge = standIn('turn/answers', {clock});
  expect(await bridge.run({...request, signal})).toMatchObject({ok: true});
  // A scan of the process table that is still under way has a second.
  expect([...armed].filter(({ms}) => ms > 1000)).toEqual([]);
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});

test("a listener's rejection is a warning", async () => {
  const call = standIn('turn/answers').start(request);
  call.on('event', () => Promise.reject(new Error('A bug')));
  expect(await call.outcome).toMatchObject({ok: true, warnings: ['An event listener failed: A bug']});
});
