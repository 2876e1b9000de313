/** @module-tag portable */
// Orders of frames that the scripted model cannot provoke, or not cheaply.
import {expect, test} from 'vitest';
import {challenge, delta, ended, fedCodex, item, outcomeOf, refusing, responded, say, told} from './fed.js';

const command = (fields = {}) => item({type: 'commandExecution', command: 'ls', status: 'completed', ...fields});
const hook = (eventName, status) => [
  'hook/completed',
  {run: {eventName, status, sourcePath: '/hooks.json', entries: [{text: 'Not today.'}]}},
];
const usage = totalTokens => [
  'thread/tokenUsage/updated',
  {tokenUsage: {total: {totalTokens}, last: {inputTokens: 5}}},
];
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
  expect((await outcomeOf(usage(5), usage(5), usage(10), ended())).usage.inputTokens).toBe(10);
});

test('the usage with which an old Codex opens a resumed turn does not count', async () => {
  const replies = {'thread/resume': () => ({thread: {id: 'root'}})};
  const codex = await fedCodex({version: '0.130.0', setup: {permissions: 'full', resume: 'root'}, replies});
  expect((await codex.feed(usage(5), usage(10), ended())).usage.inputTokens).toBe(5);
});

test('a resumed turn that fails at once does not count the usage of the turn before', async () => {
  const codex = await fedCodex({setup: {resume: 'root'}, replies: {'thread/resume': () => ({thread: {id: 'root'}})}});
  expect((await codex.feed(usage(5), ended('failed'))).usage).toBeUndefined();
});

test('a challenge does not wake a model that sleeps, and a Codex that still answers is not stalled', async () => {
  const codex = await fedCodex();
  await codex.feed(item({type: 'sleep', durationMs: 600_000})[0], challenge[0]);
  expect(codex.paramsOf('turn/steer')).toEqual([]);
  expect(codex.facts.at(-1)).toEqual({type: 'progress'});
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
  expect(codex.history.verdict?.error).toEqual(isTaken ? undefined : refusal);
  expect(codex.paramsOf('thread/start')).toHaveLength(isTaken ? 1 : 0);
});
