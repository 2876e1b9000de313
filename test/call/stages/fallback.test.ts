import {mkdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {codex} from '../../../providers/codex/index.js';
import {site} from '../../rig/site.js';
import {completed, failed, fixture, nextEvent} from '../../rig/stand-in.js';

const optionsOf = (script: string) => ({bin: process.execPath, args: [fixture(script)]});
const agent = (name: string, script = 'stages/fails-in-turn') => ({...codex(optionsOf(script)), name});
const providers = [
  ...['codex', 'second', 'third'].map(name => agent(name)),
  agent('echo', 'limits/echoes'),
  agent('silent', 'turn/never-completes'),
  agent('retrying', 'turn/retries-for-ever'),
  {...codex({bin: '/nonexistent/codex'}), name: 'missing'},
];

function setUp() {
  const {bridge, request} = site();
  return more => bridge({providers}).start(request({fallback: ['second'], ...more}));
}
const whoOf = ({attempts}) => attempts.map(({provider}) => provider).join();

test.each([
  [{prompt: 'quota answer'}, 'codex,second'],
  [{prompt: 'auth crash answer', fallback: ['second', 'third']}, 'codex,second,third'],
  [{prompt: 'answer', provider: 'missing'}, 'missing,second'],
  [{prompt: 'limit limit answer', retries: 1}, 'codex,codex,second'],
  [{prompt: 'answer', provider: 'retrying'}, 'retrying,second'],
])('the next agent takes over after %j', async (request, who) => {
  const call = setUp()(request);
  const notices = [];
  call.on('event', ({code, message}) => code === 'fallback' && notices.push(message));
  const outcome = await call.outcome;
  expect(outcome).toMatchObject({...completed('Done'), provider: who.split(',').at(-1)});
  expect(whoOf(outcome)).toBe(who);
  expect(notices.at(-1)).toContain(`${outcome.provider} takes over`);
});

test("nobody takes over after a failure that is the task's own", async () => {
  const outcome = await setUp()({prompt: 'refuse answer'}).outcome;
  expect([outcome.error.code, whoOf(outcome)]).toEqual(['TURN_FAILED', 'codex']);
});

test('the next agent is told the task, what was done, and that it cannot see a resumed conversation', async () => {
  const {text} = await setUp()({prompt: 'tool+quota', resume: 'thread-1', fallback: ['echo']}).outcome;
  expect(text).toMatch(
    /^Another agent began[\s\S]*- make \(cut off\)[\s\S]*cannot see[\s\S]*The task:\n\ntool\+quota$/,
  );
});

test('a cancel ends the call, and not just the present agent', async () => {
  const call = setUp()({prompt: 'quota', fallback: ['silent', 'third']});
  await nextEvent(call, 'notice');
  await nextEvent(call, 'started');
  call.cancel();
  const outcome = await call.outcome;
  expect([outcome.turn, whoOf(outcome)]).toEqual(['cancelled', 'codex,silent']);
});

test('a budget counts all attempts, and one that is passed allows no other', async () => {
  const outcome = await setUp()({
    prompt: 'usage+quota usage+answer answer',
    fallback: ['second', 'third'],
    maxTokens: 20,
  }).outcome;
  expect(outcome).toMatchObject({error: {reason: 'budget'}, usage: {inputTokens: 20, outputTokens: 6}});
  expect(whoOf(outcome)).toBe('codex,second');
});

test('usage that is not known is not taken for zero', async () => {
  const outcome = await setUp()({prompt: 'tool+quota answer', maxTokens: 20}).outcome;
  expect(outcome).toMatchObject(failed('RATE_LIMITED'));
  expect(outcome.warnings.join()).toContain('gave no token count');
});

test("a detached call hands over too, and each agent has its own program and the config file's budget", async () => {
  const {home, cwd, json} = site();
  const second = {type: 'codex', ...optionsOf('stages/fails-in-turn'), 'max-tokens': 5};
  mkdirSync(join(home, '.config/subagent-bridge'), {recursive: true});
  writeFileSync(join(home, '.config/subagent-bridge/config.json'), JSON.stringify({agents: {second}}));
  const flags = ['--bin', '/nonexistent/codex', '--fallback', 'second', '--cwd', cwd, '--detach', '--handoff', '40s'];
  const {id} = await json(['run', 'codex', 'usage+answer', ...flags]);
  expect(await json(['wait', id])).toMatchObject({
    exitCode: 1,
    attempts: [
      {provider: 'codex', error: {code: 'SPAWN_FAILED'}},
      {provider: 'second', error: {reason: 'budget'}},
    ],
  });
});

test("an agent's own budget does not bind the next, and the call's cost limit is not lost to a fallback's defaults", async () => {
  const {bridge, request} = site();
  const first = {...agent('first'), supports: ['cost'], defaults: {maxTokens: 15, maxCostUsd: 1}};
  const second = {...agent('second'), defaults: {maxCostUsd: undefined}};
  const start = more =>
    bridge({providers: [first, second]}).start(request({provider: 'first', fallback: ['second'], ...more}));
  expect(await start({prompt: 'usage+quota usage+answer'}).outcome).toMatchObject(completed('Done'));
  expect(() => start({maxCostUsd: 1})).toThrow(/second gives no cost/);
});
