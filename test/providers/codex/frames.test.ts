// Orders of frames that the scripted model cannot provoke, or not cheaply.
import {describe, expect, test} from 'vitest';
import {delta, ended, fedCodex, item, responded, say} from './fed.js';

const outcomeOf = async (...steps) => (await fedCodex()).feed(...steps);
const command = (fields = {}) => item({type: 'commandExecution', command: 'ls', status: 'completed', ...fields});
const told = text => item({type: 'userMessage', content: [{text}]});
const challenge = [{action: 'challenge', text: 'Still there?'}, told('Still there?')];
const hook = (eventName, status) => [
  'hook/completed',
  {run: {eventName, status, sourcePath: '/hooks.json', entries: [{text: 'Not today.'}]}},
];
const refusing = words => () => {
  throw new Error(words);
};
const [partial, final] = ['partial_answer', 'final_answer'];

test.each([
  [
    'parts on both sides of a tool',
    [say('A', partial), say('Hm', 'commentary'), command(), say('B', final), ended()],
    'A\n\nB',
  ],
  ['several final messages', [say('A', final), say('B', final), ended()], 'A\n\nB'],
  ['a final message that is repeated', [say('A', final), say('A', final), ended()], 'A'],
  ['a part with an unmarked end', [say('A', partial), say('B'), ended()], 'A\n\nB'],
  ['unmarked messages of one response', [say('Hm'), command(), say('A'), say('B'), ended()], 'A\n\nB'],
  ['an unmarked preamble to a tool that has no item', [say('Hm'), responded, say('A'), ended()], 'A'],
  ['unmarked asides round a final message', [say('Hm'), say('A', final), say('Bye'), ended()], 'A'],
  ['a note to the user in the middle of the work', [say('Hm', final, {delivery: 'async'}), say('A'), ended()], 'A'],
  ['a message whose stream broke', [delta('lost', 'Half'), say('Whole'), ended()], 'Whole'],
  [
    'an answer that a hook had continued',
    [say('A'), responded, item({type: 'hookPrompt'}), command(), say('B'), ended()],
    'A\n\nB',
  ],
  ['an answer that a steer outdated', [say('A', final), told('No, B'), say('B', final), ended()], 'B'],
  ['a piece that trails the verdict', [say('Hm', 'commentary'), delta('m', 'A'), ended(), delta('m', 'B')], 'AB'],
  [
    'a message that trails the verdict',
    [say('A', final), ended(), say('B', final), say('Bye', 'commentary')],
    'A\n\nB',
  ],
  ['two parts and a challenge', [say('A', partial), say('B', final), challenge, say('Yes.', final), ended()], 'A\n\nB'],
  ['a challenge between the parts', [say('A', partial), challenge, say('B', final), ended()], 'A\n\nB'],
  [
    'a part that is said again after a challenge',
    [say('A', partial), challenge, say('A and B', final), ended()],
    'A and B',
  ],
])('the text is the whole answer and no more, after %s', async (_, steps, text) => {
  expect(await outcomeOf(...steps)).toMatchObject({ok: true, text, warnings: []});
});

test('a second message that an interrupt cuts short is kept with the first', async () => {
  const started = ['item/started', {item: {type: 'agentMessage', id: 'm', phase: final}}];
  expect((await outcomeOf(say('A', final), started, delta('m', 'Hal'), {action: 'interrupt'})).text).toBe('A\n\nHal');
});

test.each([
  ['sessionBudgetExceeded', 'TURN_FAILED', 'budget'],
  ['contextWindowExceeded', 'TURN_FAILED', 'budget'],
  ['inferenceHookDenied', 'TURN_FAILED', 'blocked'],
  ['policyCapacityUnavailable', 'TURN_FAILED', 'overloaded'],
  ['rateLimitExceeded', 'RATE_LIMITED', undefined],
  ['projectSpendLimitExceeded', 'RATE_LIMITED', 'quota'],
  [{httpConnectionFailed: {httpStatusCode: 503}}, 'TURN_FAILED', 'overloaded'],
  ['cyberPolicy', 'TURN_FAILED', undefined],
])('the error %j is %s, %s, whatever its words', async (codexErrorInfo, code, reason) => {
  const message = 'Your usage limit, status 401';
  expect((await outcomeOf(ended('failed', {message, codexErrorInfo}))).error).toEqual({code, reason, message});
});

test('a usage limit resets when the last spent allowance does', async () => {
  const limits = rateLimits => ['account/rateLimits/updated', {rateLimits}];
  const spent = resetsAt => ({usedPercent: 100, resetsAt});
  const {error} = await outcomeOf(
    limits({primary: spent(60), secondary: spent(120)}),
    limits({primary: null, secondary: null}),
    ended('failed', {codexErrorInfo: 'usageLimitExceeded'}),
  );
  expect(error.retryAt).toBe('1970-01-01T00:02:00.000Z');
});

test.each([
  ['at the start of the session', [hook('sessionStart', 'stopped'), ended()]],
  ['before a compaction', [command(), hook('preCompact', 'stopped'), responded, ended('interrupted')]],
])('a turn that a hook stops %s is blocked', async (_, steps) => {
  expect((await outcomeOf(...steps)).error).toMatchObject({
    reason: 'blocked',
    message: expect.stringContaining('Not today.'),
  });
});

test('a turn that never reached the model is not ok', async () => {
  expect((await outcomeOf(told('Go'), ended())).error).toMatchObject({
    code: 'TURN_FAILED',
    message: expect.stringContaining('before the model'),
  });
});

test.each([
  ['another model', ['model/rerouted', {fromModel: 'large', toModel: 'small'}], 'small answered in place of large'],
  ['a warning that we do not know', ['warning', {threadId: null, message: 'Skills are off.'}], 'Skills are off.'],
  ['a question', ['item/tool/requestUserInput', {questions: [{question: 'Which?'}]}, 0], 'Which?'],
  ["a server's question", ['mcpServer/elicitation/request', {serverName: 'db', message: 'Who?'}, 0], '"db" asked'],
  ['a steer that a hook blocked', hook('userPromptSubmit', 'blocked'), 'without one input'],
  ['a guard that failed', hook('preToolUse', 'failed'), 'checked nothing'],
  ['a stop that Codex did not heed', hook('postToolUse', 'stopped'), 'asked Codex to stop'],
  [
    'a goal that was forced on',
    ['thread/goal/updated', {goal: {status: 'active', objective: 'Win'}}],
    'the goal "Win"',
  ],
])('%s is one warning', async (_, step, words) => {
  expect(await outcomeOf(step, step, say('A'), ended())).toMatchObject({
    ok: true,
    warnings: [expect.stringContaining(words)],
  });
});

test.each([
  ['config.toml', 1],
  ['skills', 0],
])('an untrusted folder that holds %s has %i warnings', async (fileName, count) => {
  const replies = {'fs/readDirectory': ({path}) => ({entries: path === '/work/.codex' ? [{fileName}] : []})};
  const summary =
    'Project-local config, hooks, and exec policies are disabled in:\n    1. /work/.codex\n       To load';
  const codex = await fedCodex({replies});
  expect((await codex.feed(['configWarning', {summary}], say('A'), ended())).warnings).toHaveLength(count);
});

test('usage that Codex repeats counts once', async () => {
  const usage = totalTokens => [
    'thread/tokenUsage/updated',
    {tokenUsage: {total: {totalTokens}, last: {inputTokens: 5}}},
  ];
  expect((await outcomeOf(usage(5), usage(5), usage(10), ended())).usage.inputTokens).toBe(10);
});

test('a challenge does not wake a model that sleeps, and a Codex that still answers is not stalled', async () => {
  const codex = await fedCodex();
  await codex.feed(item({type: 'sleep', durationMs: 600_000})[0], challenge[0]);
  expect(codex.paramsOf('turn/steer')).toEqual([]);
  expect(codex.facts.at(-1)).toEqual({type: 'progress'});
});

describe('a model that ends its turn before its sub-agent', () => {
  const worker = {threadId: 'worker', turnId: 'w'};
  const activity = kind => item({type: 'subAgentActivity', kind, agentThreadId: 'worker', agentPath: '/root/worker'});
  const begins = ['turn/started', {...worker, turn: {id: 'w'}}];
  const ends = (status = 'completed') => ['turn/completed', {...worker, turn: {status, error: {message: 'Broke.'}}}];
  const leaves = [say('Begun.'), ended()];

  test('is asked again once that has failed, and the failure is a warning', async () => {
    const outcome = await outcomeOf(
      activity('started'),
      leaves,
      begins,
      ends('failed'),
      told('Again'),
      say('Alas.'),
      ended(),
    );
    expect(outcome).toMatchObject({
      ok: true,
      text: 'Alas.',
      warnings: [expect.stringMatching(/worker" failed: Broke/)],
    });
  });

  test('keeps its first answer if it has no more to say', async () => {
    expect(await outcomeOf(activity('started'), begins, leaves, ends(), told('Again'), ended())).toMatchObject({
      ok: true,
      text: 'Begun.',
    });
  });

  test('is steered in a new turn, while a challenge and an interrupt go to the sub-agent', async () => {
    const codex = await fedCodex();
    await codex.feed(activity('started'), begins, leaves, challenge[0], {action: 'steer', text: 'Hurry'}, ended());
    const {warnings} = await codex.feed({action: 'interrupt'});
    expect(codex.paramsOf('turn/steer')).toMatchObject([{threadId: 'worker', expectedTurnId: 'w'}]);
    expect(codex.paramsOf('turn/start')[1]).toMatchObject({threadId: 'root', input: [{text: 'Hurry'}]});
    expect(codex.paramsOf('turn/interrupt')).toEqual([worker]);
    expect(warnings).toEqual([expect.stringContaining('the sub-agent "/root/worker"')]);
    expect(codex.conversation.over.isOpen).toBe(true);
  });

  test('is given, in a new turn, a steer that Codex refused as that turn was ending', async () => {
    const codex = await fedCodex({replies: {'turn/steer': refusing('no active turn to steer')}});
    const {warnings} = await codex.feed(activity('started'), begins, {action: 'steer', text: 'Hurry'}, leaves);
    expect(codex.paramsOf('turn/start')[1]).toMatchObject({input: [{text: 'Hurry'}]});
    expect(warnings).toEqual([]);
  });

  test('waits a while for one that was only sent a message', async () => {
    const codex = await fedCodex();
    await codex.feed(activity('started'), begins, ends(), activity('interacted'), leaves);
    expect(codex.arbiter.isDecided).toBe(false);
    expect(await codex.feed({action: 'probe'})).toMatchObject({ok: true, text: 'Begun.', warnings: []});
  });

  test.each([
    ['one that was over before the item that names it', [begins, ends(), activity('started')]],
    ['one that was closed', [activity('started'), begins, ['thread/closed', {threadId: 'worker'}]]],
    ["a thread of Codex's own", [begins]],
  ])('does not wait for %s', async (_, steps) => {
    expect(await outcomeOf(steps, leaves)).toMatchObject({ok: true, warnings: []});
  });
});

test.each([
  ['Permission denied (os error 13)', true],
  ['No such file or directory (os error 2)', false],
])('when the look for rules is refused with "%s", the guard is on: %s', async (words, isOn) => {
  const [thread] = (await fedCodex({replies: {'fs/readDirectory': refusing(words)}})).paramsOf('thread/start');
  expect(thread.sandbox).toBe(isOn ? undefined : 'read-only');
  expect(thread.config.permissions?.[thread.permissions].extends).toBe(isOn ? ':read-only' : undefined);
});

test.each([
  ['0.135.0', 'read-only', false],
  ['0.135.0', 'full', true],
  ['0.99.0', 'full', false],
  ['0.136.0', 'workspace-write', true],
  ['0.0.0', 'read-only', true],
])('Codex %s under %s is given a thread: %s', async (version, permissions, isTaken) => {
  const codex = await fedCodex({version, setup: {permissions}});
  const refusal = {
    code: 'UNSUPPORTED',
    reason: 'version',
    message: expect.stringMatching(`${version}.*0.136.0.*npm i`),
  };
  expect(codex.arbiter.verdict?.error).toEqual(isTaken ? undefined : refusal);
  expect(codex.paramsOf('thread/start')).toHaveLength(isTaken ? 1 : 0);
});
