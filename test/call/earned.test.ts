/** @module-tag portable */
// The rules that hold for every provider. The agent here says its reports itself.
import {expect, onTestFinished, test} from 'vitest';
import {createBridge} from '../../src/index.js';
import {replay} from '../../src/replay/replay.js';
import {completed, failed, fixture} from '../rig/stand-in.js';

const text = (text: string) => ({type: 'text', text});
const answer = (text: string) => ({type: 'answer', text});
const COMPLETED = {type: 'completed'};
const AFTER_THE_VERDICT = {untilClosed: true};

/** Each argument is the steps of one attempt. */
function providerOf(...attempts: object[][]) {
  return {
    name: 'reports',
    supports: ['schema'],
    command: () => ({bin: process.execPath, args: [fixture('reports/agent')]}),
    connect: channel => ({
      start: () => channel.send({steps: [{type: 'started'}, ...attempts.shift()]}),
      receive(frame) {
        channel.report(frame);
        if (frame.type === 'tool-end') channel.send({});
      },
    }),
  };
}

async function run(provider, request = {}) {
  const facts = [];
  const bridge = createBridge({providers: [provider], stateDir: false, onFact: fact => facts.push(fact)});
  onTestFinished(() => bridge.close());
  const outcome = await bridge.run({provider: 'reports', prompt: 'Go.', ...request});
  const recording = {request: {provider: 'reports', protocol: 'reports', prompt: 'Go.', setup: {}}, facts, outcome};
  return {outcome, recording};
}

test('an answer can be continued after the verdict, but not replaced', async () => {
  const late = [AFTER_THE_VERDICT, answer('First half, second half.'), answer('Anything else?')];
  const {outcome} = await run(providerOf([text('I will look. '), answer('First half, '), COMPLETED, ...late]));
  expect(outcome).toMatchObject({...completed('First half, second half.'), warnings: []});
});

test('the end of a JSON answer that trails the verdict is checked with it', async () => {
  const provider = providerOf([answer('[1, '), COMPLETED, AFTER_THE_VERDICT, answer('[1, 2]')]);
  const {outcome} = await run(provider, {schema: {type: 'array'}});
  expect(outcome).toMatchObject({...completed('[1, 2]'), structured: [1, 2]});
});

test("a failed attempt's late completion does not fix the next attempt's text", async () => {
  const provider = providerOf(
    [{type: 'failed', code: 'RATE_LIMITED', message: 'Slow down.'}, answer('Too late'), COMPLETED],
    [text('Let me think. '), text('42'), answer('42'), COMPLETED],
  );
  expect((await run(provider, {retries: 1})).outcome).toMatchObject(completed('42'));
});

test('the time at which a limit resets reaches the error', async () => {
  const error = {code: 'RATE_LIMITED', reason: 'quota', message: 'Used up.', retryAt: '2030-01-01T00:00:00.000Z'};
  expect((await run(providerOf([{type: 'failed', ...error}]))).outcome.error).toEqual(error);
});

test('a turn with no answer and no tool warns, and quotes stderr; one with a tool warns in other words', async () => {
  const tool = {type: 'tool-start', id: 'a', kind: 'edit', title: 'edit a'};
  const [blank, worked] = await Promise.all([
    run(providerOf([{stderr: 'no model is configured'}, text('\n'), COMPLETED])),
    run(providerOf([{stderr: 'a log line'}, tool, COMPLETED])),
  ]);
  expect(blank.outcome.warnings).toEqual([
    expect.stringMatching(/no answer and used no tool.*no model is configured/s),
  ]);
  expect(worked.outcome).toMatchObject({
    ...completed(''),
    warnings: [expect.stringContaining('used a tool and then ended')],
  });
});

test('a daemon of an earlier shell call does not shelter one that opens 300 ms later', {tags: 'linux'}, async () => {
  const shell = (id: string) => ({type: 'tool-start', id, kind: 'shell', title: `make ${id}`});
  // The process table's clock has steps of 10 ms.
  const first = [shell('a'), {daemon: true}, {pause: 30}, {type: 'tool-end', id: 'a', ok: true}];
  const provider = providerOf([...first, {untilHeard: true}, {pause: 300}, shell('b'), AFTER_THE_VERDICT]);
  const {outcome} = await run(provider, {watchdog: {stallAfterMs: 1000, stallGraceMs: 200, childCeilingMs: 3000}});
  expect(outcome).toMatchObject({error: {reason: 'stall'}, process: {reaped: [{command: 'sleep 120'}]}});
});

test('a provider can explain an exit before the turn, and that replays', async () => {
  const provider = {
    ...providerOf(),
    command: () => ({bin: process.execPath, args: ['--no-such-flag']}),
    connect: channel => ({
      start() {},
      receive() {},
      explainExit: message => channel.report({type: 'failed', code: 'UNSUPPORTED', reason: 'version', message}),
    }),
  };
  const {outcome, recording} = await run(provider);
  expect(outcome).toMatchObject(failed('UNSUPPORTED'));
  expect(outcome.error.message).toContain('--no-such-flag');
  expect((await replay(recording, provider)).differences).toEqual([]);
});

test('what a provider looked up is recorded, and a replay does not look again', async () => {
  let looks = 0;
  const provider = {
    ...providerOf(),
    connect: channel => ({
      async handshake() {
        const {words} = await channel.lookUp(async () => ({words: `Look ${++looks}`}));
        const problem = await channel.lookUp(() => Promise.reject(new Error(`Failure ${++looks}`))).catch(String);
        channel.report({type: 'warning', message: `${words}, ${problem}`});
      },
      start: () => channel.send({steps: [text('Done'), COMPLETED]}),
      receive: frame => channel.report(frame),
    }),
  };
  const {outcome, recording} = await run(provider);
  expect(outcome.warnings).toEqual(['Look 1, Error: Failure 2']);
  expect((await replay(recording, provider)).differences).toEqual([]);
  expect(looks).toBe(2);
});

test.each([
  ['nothing', [], true],
  ['a blank line', [text('\n')], true],
  ['words', [text('Done.')], false],
  ['an answer', [answer('Done.')], false],
])('a tool that is followed by %s', async (_, ending, isWarned) => {
  const tool = {type: 'tool-start', id: '1', kind: 'shell', title: 'ls'};
  const {outcome} = await run(providerOf([text('I will look.'), tool, ...ending, COMPLETED]));
  expect(outcome.warnings).toEqual(isWarned ? [expect.stringContaining('ended its turn with no answer')] : []);
});
