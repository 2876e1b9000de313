import {expect, onTestFinished, test, vi} from 'vitest';
import {codex} from '../../../providers/codex/index.js';
import {systemClock} from '../../../src/base/clock.js';
import {createBridge} from '../../../src/index.js';
import {agentFlags, commandLine} from '../../rig/command.js';
import {PATIENCE} from '../../rig/processes.js';
import {codexBin, processesIn, setUpModel} from '../../rig/real-agents.js';
import {site} from '../../rig/site.js';
import {completed, failed, isAlive, nextEvent} from '../../rig/stand-in.js';

/** Bridge options under which a backoff takes `ms`. It is the first timer that follows a `retry` fact. */
function backoffOf(ms, facts = []) {
  let isNext = false;
  const after = (asked, action) => {
    const isBackoff = isNext && asked === facts.findLast(({type}) => type === 'retry').backoffMs;
    if (isBackoff) isNext = false;
    return systemClock.after(isBackoff ? ms : asked, action);
  };
  const onFact = fact => {
    facts.push(fact);
    isNext ||= fact.type === 'retry';
  };
  return {clock: {...systemClock, after}, onFact};
}

test('passing failures are retried in ranges of their own, with growing waits, and usage is summed', async () => {
  const {bridge, request, attempts} = site();
  const facts = [];
  const prompt = 'usage+limit overload crash usage+answer';
  const call = bridge({...backoffOf(0, facts), maxConcurrent: 1}).start(request({prompt, retries: 5}));
  const events = [];
  call.on('event', event => events.push(event.code ?? event.type));
  const outcome = await call.outcome;
  expect(outcome).toMatchObject({...completed('Done'), usage: {inputTokens: 20, outputTokens: 6}});
  expect(outcome.attempts.map(({turn, error}) => error?.code ?? turn)).toEqual([
    'RATE_LIMITED',
    'TURN_FAILED',
    'AGENT_EXITED',
    'completed',
  ]);
  expect(events.filter(name => /^(turn|attempt-failed)$/.test(name))).toEqual([
    ...Array(3).fill('attempt-failed'),
    'turn',
  ]);
  const of = type => facts.filter(fact => fact.type === type);
  expect(new Set(of('launch').map(({token}) => token)).size).toBe(4);
  expect(of('retry').map(({backoffMs}) => Math.round(Math.log2(backoffMs / 1000)) + 1)).toEqual([1, 2, 3]);
  expect(attempts().filter(({pid}) => isAlive(pid))).toEqual([]);
});

test.each([
  ['quota answer', 'RATE_LIMITED', 1],
  ['auth answer', 'AUTH_FAILED', 1],
  ['refuse answer', 'TURN_FAILED', 1],
  ['limit limit answer', 'RATE_LIMITED', 2],
])('with one retry, "%s" ends as %s after %i', async (prompt, code, count) => {
  const {bridge, request, attempts} = site();
  expect(await bridge(backoffOf(0)).run(request({prompt, retries: 1}))).toMatchObject(failed(code));
  expect(attempts()).toHaveLength(count);
});

test('once a tool has run, every retry continues the session', async () => {
  const {bridge, request, attempts} = site();
  await bridge(backoffOf(0)).run(request({prompt: 'limit tool+limit limit answer', retries: 3}));
  expect(attempts().map(({resumed}) => resumed)).toEqual([false, false, true, true]);
});

test('a retry that starts over is given the earlier steers', async () => {
  const {bridge, request} = site();
  const call = bridge(backoffOf(0)).start(
    request({prompt: 'steered+limit steered+complete', retries: 1, timeoutMs: 15_000}),
  );
  call.steer('Use tabs.');
  expect(await call.outcome).toMatchObject(completed('Use tabs.'));
});

test('a cancel during the backoff starts no attempt, and lists none', async () => {
  const {bridge, request, attempts} = site();
  const call = bridge(backoffOf(60_000)).start(request({prompt: 'limit answer', retries: 1}));
  await nextEvent(call, 'notice');
  call.cancel();
  expect(await call.outcome).toMatchObject({turn: 'cancelled', attempts: [{error: {code: 'RATE_LIMITED'}}]});
  expect(attempts()).toHaveLength(1);
});

test('a call in its backoff leaves its place to another, and keeps its deadline', async () => {
  const {bridge, request, attempts} = site();
  const shared = bridge({...backoffOf(60_000), maxConcurrent: 1});
  const call = shared.start(request({prompt: 'limit answer', retries: 1, timeoutMs: 6000}));
  await nextEvent(call, 'notice');
  expect(await Promise.race([call.outcome, shared.run(request())])).toMatchObject(completed('Done'));
  expect(await call.outcome).toMatchObject({kind: 'timeout', error: {reason: 'deadline'}});
  expect(attempts()).toHaveLength(2);
});

test('a pause holds a retry, which keeps its id and its count', async () => {
  const {bridge, request, attempts} = site();
  const asked = [];
  const waiting = [];
  const authorize = ({id, stage, attempt}) => {
    asked.push([id, stage, attempt]);
    return attempt === 1 || new Promise(resolve => waiting.push(resolve));
  };
  const outcome = bridge({...backoffOf(0), authorize}).run(
    request({id: 'one', prompt: 'limit answer', prepare: 'true', retries: 1}),
  );
  await vi.waitFor(() => expect(asked).toHaveLength(3), PATIENCE);
  expect(attempts()).toHaveLength(1);
  waiting[0](true);
  expect(await outcome).toMatchObject({...completed('Done'), id: 'one', attempts: [{}, {}]});
  expect(asked).toEqual([
    ['one', 'prepare', 1],
    ['one', 'attempt', 1],
    ['one', 'attempt', 2],
  ]);
});

test('a prepared and retried call replays with no difference', async () => {
  const cli = commandLine();
  const flags = ['--id', 'one', '--retries', '1', '--prepare', 'echo ready', ...agentFlags('stages/fails-in-turn')];
  const run = await cli(['run', 'codex', 'usage+tool+crash usage+answer', '--json', ...flags]);
  expect(JSON.parse(run.stdout)).toMatchObject({ok: true, attempts: [{}, {}]});
  const replayed = await cli(['replay', 'one', '--json']);
  expect(replayed).toMatchObject({exitCode: 0});
  expect(JSON.parse(replayed.stdout)).toEqual(JSON.parse(run.stdout));
});

test('the real Codex, killed after a tool ran, continues its session and does not run the tool again', async () => {
  const respond = ({toolOutputs, userMessages, body}) => {
    if (!JSON.stringify(body).includes('made-42')) return {run: 'echo ran >> runs; echo made-$((6*7))'};
    return userMessages.some(text => text.includes('cut off')) ? {say: 'Done'} : {hold: `After ${toolOutputs.length}`};
  };
  const {model, cwd} = await setUpModel({respond});
  const bridge = createBridge({
    providers: [codex({bin: codexBin, env: model.env, inheritEnv: false})],
    stateDir: false,
  });
  onTestFinished(() => bridge.close());
  const call = bridge.start({
    provider: 'codex',
    prompt: 'Build it.',
    cwd,
    permissions: 'full',
    retries: 1,
    timeoutMs: 40_000,
  });
  const [{pid}] = await Promise.all([nextEvent(call, 'started'), nextEvent(call, 'text')]);
  process.kill(pid, 'SIGKILL');
  const outcome = await call.outcome;
  const {sessionId} = outcome;
  expect(outcome).toMatchObject({
    ...completed('Done'),
    attempts: [{error: {code: 'AGENT_EXITED'}, sessionId}, {sessionId}],
    usage: {inputTokens: 22, outputTokens: 14},
  });
  expect(site().lines('runs', cwd)).toHaveLength(1);
  expect(processesIn(model.home)).toEqual([]);
});
