import {describe, expect, onTestFinished, test} from 'vitest';
import {claudeCode} from '../../../providers/claude-code/index.js';
import {codex} from '../../../providers/codex/index.js';
import {createBridge} from '../../../src/index.js';
import {claudeBin, codexBin, processesIn, setUpModel} from '../../rig/real-agents.js';
import {fixture} from '../../rig/stand-in.js';

const CLOCKS = {stallAfterMs: 2000, stallGraceMs: 2000, childNoticeMs: 0, childCeilingMs: 0};
const STALL = {turn: 'timed-out', error: {code: 'TOOL_TIMEOUT', reason: 'stall'}};
const isChallenged = request => JSON.stringify(request.body).includes('Automatic check');

function watch(provider, request) {
  const bridge = createBridge({providers: [provider], stateDir: false});
  onTestFinished(() => bridge.close());
  const call = bridge.start({provider: provider.name, permissions: 'full', ...request});
  const events = [];
  call.on('event', event => events.push(event));
  return {call, notices: code => events.filter(event => event.type === 'notice' && event.code === code)};
}

describe.each([
  ['Codex', codex, codexBin],
  ['Claude Code', claudeCode, claudeBin],
])('the real %s', (_name, provider, bin) => {
  async function start(prompt, clocks = {}, respond = undefined) {
    const {model, cwd} = await setUpModel({respond});
    const agent = provider({bin, env: model.env, inheritEnv: false});
    return {model, ...watch(agent, {prompt, cwd, watchdog: {...CLOCKS, ...clocks}})};
  }

  test('completes a silent command that outlasts stall and grace', async () => {
    const {call} = await start('RUN sleep 6; echo waited');
    expect(await call.outcome).toMatchObject({turn: 'completed', text: expect.stringContaining('waited')});
  });

  test('ends as a stall when the model stops mid-stream, after one challenge that reached it', async () => {
    const {call, notices, model} = await start('HOLD The cause is');
    expect(await call.outcome).toMatchObject({...STALL, text: 'The cause is', sessionId: expect.any(String)});
    expect(notices('stall-challenge')).toHaveLength(1);
    expect(model.requests.some(isChallenged)).toBe(true);
    expect(processesIn(model.home)).toEqual([]);
  });

  test('is revived by the challenge, and loses nothing that it had streamed', async () => {
    const respond = request => (isChallenged(request) ? {say: 'a race.'} : undefined);
    const {call} = await start('HOLD The cause is', {stallGraceMs: 30_000}, respond);
    expect(await call.outcome).toMatchObject({turn: 'completed', text: 'The cause is\n\na race.'});
  });

  test('gives one notice for a command that never ends, then ends at the ceiling and reaps it', async () => {
    const {call, notices, model} = await start('RUN sleep 600', {childNoticeMs: 3000, childCeilingMs: 6000});
    expect(await call.outcome).toMatchObject({
      error: {code: 'TOOL_TIMEOUT', reason: 'child-ceiling'},
      process: {range: 'empty'},
    });
    expect(notices('child-running')).toHaveLength(1);
    expect(JSON.stringify(notices('child-running')[0].evidence)).toContain('sleep 600');
    expect(processesIn(model.home)).toEqual([]);
  });

  test('can be cancelled while a challenge is unanswered', async () => {
    const {call, model} = await start('HOLD The cause is', {stallGraceMs: 30_000});
    await model.waitForRequest(isChallenged);
    call.cancel();
    expect(await call.outcome).toMatchObject({turn: 'cancelled', text: 'The cause is', process: {range: 'empty'}});
  });
});

test('pings do not keep a stalled stream alive', async () => {
  const provider = claudeCode({bin: process.execPath, args: [fixture('claude/pings-on-a-stalled-stream')]});
  const {call} = watch(provider, {prompt: 'Go.', watchdog: {stallAfterMs: 500, stallGraceMs: 500}});
  expect(await call.outcome).toMatchObject({...STALL, text: 'half'});
});
