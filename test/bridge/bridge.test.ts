import {getEventListeners} from 'node:events';
import {expect, onTestFinished, test, vi} from 'vitest';
import {codex} from '../../providers/codex/index.js';
import {createBridge} from '../../src/index.js';
import {scratchFolder} from '../rig/command.js';
import {isAlive, nextEvent, standIn} from '../rig/stand-in.js';

const ask = (prompt, options = {}) => ({provider: 'codex', prompt, ...options});

test('events come in order, and the outcome is the last', async () => {
  const call = standIn('turn/obeys').start(ask('tool ls\nsay hi'));
  const events = [];
  for await (const event of call) events.push(event);
  expect(events.map(event => event.type)).toEqual(['started', 'tool-start', 'text', 'turn', 'outcome']);
  expect(events[0]).toEqual({type: 'started', id: call.id, pid: expect.any(Number), sessionId: 'thread-1'});
  expect(events.at(-1).outcome).toBe(await call.outcome);
});

test('a slow iterator gets adjacent text merged, and does not hold up the call', async () => {
  const call = standIn('turn/obeys').start(ask('stream a\nstream b\nstream c\nfail'));
  const iterator = call[Symbol.asyncIterator]();
  await call.outcome;
  await iterator.next();
  expect((await iterator.next()).value).toEqual({type: 'text', text: 'abc'});
});

test('an iterator that begins after the end gets the outcome', async () => {
  const call = standIn('turn/obeys').start(ask('say hi'));
  const outcome = await call.outcome;
  const events = [];
  for await (const event of call) events.push(event);
  expect(events).toEqual([{type: 'outcome', outcome}]);
});

test("a queued call's deadline and cancel work while it waits, and the next in line then runs", async () => {
  const bridge = standIn('turn/obeys', {maxConcurrent: 1});
  const first = bridge.start(ask('hold'));
  const late = bridge.start(ask('say no', {timeoutMs: 20}));
  const unwanted = bridge.start(ask('say no'));
  const last = bridge.start(ask('say yes'));
  unwanted.cancel();
  const nothingSpawned = {range: 'empty', exit: null};
  expect(await late.outcome).toMatchObject({
    kind: 'timeout',
    error: {message: expect.stringContaining('queue')},
    process: nothingSpawned,
  });
  expect(await unwanted.outcome).toMatchObject({turn: 'cancelled', process: nothingSpawned});
  const order = [];
  first.on('event', event => event.type === 'turn' && order.push('first ended'));
  last.on('event', event => event.type === 'started' && order.push('last started'));
  first.cancel();
  expect((await last.outcome).text).toBe('yes');
  expect(order).toEqual(['first ended', 'last started']);
});

test.each([
  [new DOMException('late', 'TimeoutError'), 'timed-out'],
  [new Error('stop'), 'cancelled'],
  [null, 'cancelled'],
])('a signal aborted with %s ends the turn as %s', async (reason, turn) => {
  const controller = new AbortController();
  const call = standIn('turn/obeys').start(ask('stream half', {signal: controller.signal}));
  await nextEvent(call, 'text');
  controller.abort(reason);
  expect(await call.outcome).toMatchObject({turn, text: 'half'});
  expect(getEventListeners(controller.signal, 'abort')).toEqual([]);
});

test('a deadline beyond the reach of a Node timer does not fire at once', async () => {
  expect((await standIn('turn/obeys').run(ask('say hi', {timeoutMs: 2 ** 40}))).ok).toBe(true);
});

test('closing cancels what runs and refuses more', async () => {
  const bridge = standIn('turn/obeys');
  const call = bridge.start(ask('hold'));
  const {pid} = await nextEvent(call, 'started');
  await bridge[Symbol.asyncDispose]();
  expect(isAlive(pid)).toBe(false);
  expect((await call.outcome).turn).toBe('cancelled');
  await expect(bridge.run(ask('say hi'))).rejects.toMatchObject({code: 'CLOSED'});
});

test.each([
  [{timeoutMs: 0}, 'INVALID_REQUEST', /`timeoutMs` must be a positive/],
  [{timeoutMs: Number.POSITIVE_INFINITY}, 'INVALID_REQUEST', /finite/],
  [{timeoutMs: '5s'}, 'INVALID_REQUEST', /milliseconds/],
  [{timeout: 5}, 'INVALID_REQUEST', /no option "timeout".*timeoutMs/],
  [{signal: {}}, 'INVALID_REQUEST', /AbortSignal/],
  [{prompt: 'x'.repeat(1_048_577)}, 'INVALID_REQUEST', /1048577 characters/],
  [{provider: 'other'}, 'UNKNOWN_PROVIDER', /Use one of: codex/],
])('a wrong request is refused before anything starts (%#)', (change, code, message) => {
  expect(() => standIn('turn/obeys').start(ask('say hi', change))).toThrow(
    expect.objectContaining({name: 'BridgeError', code, message: expect.stringMatching(message)}),
  );
});

test('a bridge inside four others refuses to go deeper', async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('SUBAGENT_BRIDGE_DEPTH', '3');
  expect((await standIn('turn/obeys').run(ask('say hi'))).ok).toBe(true);
  vi.stubEnv('SUBAGENT_BRIDGE_DEPTH', '4');
  await expect(standIn('turn/obeys').run(ask('say hi'))).rejects.toThrow(/inside 4 bridges/);
});

test('wrong options of the bridge are refused', () => {
  expect(() => createBridge({maxConcurrent: 0})).toThrow(/from 1 up/);
  expect(() => createBridge({providers: [() => {}]})).toThrow(/such as \[codex\(\)\]/);
});

test('a provider that lacks a part is refused, and so is a standby beside authorize', () => {
  expect(() => createBridge({providers: [{...codex(), supports: undefined}]})).toThrow(/`supports`/);
  expect(() => createBridge({providers: [codex({standby: 1})], authorize: () => true})).toThrow(/standby/);
});

test('a call can be reached by its id from the moment that it is started', async () => {
  const bridge = standIn('turn/obeys', {stateDir: scratchFolder()});
  const call = bridge.start(ask('hold'));
  const [found, cancelled] = await Promise.all([bridge.get(call.id), bridge.cancel(call.id)]);
  expect(found.id).toBe(call.id);
  expect(cancelled).toEqual(await call.outcome);
  expect(cancelled.turn).toBe('cancelled');
});

test("a wait outlives its listener's failure, and ends when its bridge is closed", async () => {
  const stateDir = scratchFolder();
  // Only a call with an id is sure to be in the journal when it starts.
  const call = standIn('turn/obeys', {stateDir}).start({...ask('hold'), id: 'held'});
  await nextEvent(call, 'started');
  const other = standIn('turn/obeys', {stateDir});
  const onEvent = vi.fn(() => Promise.reject(new Error('broken')));
  const waiting = other.wait(call.id, {onEvent});
  await vi.waitFor(() => expect(onEvent).toHaveBeenCalled(), {timeout: 20_000});
  await other.close();
  expect(await waiting).toMatchObject({state: 'running'});
});
