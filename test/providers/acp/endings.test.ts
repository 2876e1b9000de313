/** @module-tag portable */
import {describe, expect, test} from 'vitest';
import {asData} from '../../../src/index.js';
import {converse, cwd, frames, named, outcomeOf} from './in-process.js';

const {asks, refuse, say, stop, tool, update} = frames;
const notice = (title: string, fields = {}) => update('notice', {severity: 'warning', title, ...fields});
const status = (type: string) => update('session_info_update', {_meta: {codex: {threadStatus: {type}}}});
const raw = (message: object) => ({method: '_claude/sdkMessage', params: {message}});
const claude = named('@agentclientprotocol/claude-agent-acp');
const causeOf = ({error}) => [error?.code, error?.reason].filter(Boolean).join(' ');

test.each(['max_tokens', 'max_turn_requests', 'refusal', 'cancelled', 'of_a_later_version'])(
  'the stop reason %s is the reason of a failure',
  async reason => {
    expect(causeOf(await outcomeOf([say('so far'), stop(reason)]))).toBe(`TURN_FAILED ${reason}`);
  },
);

test.each([
  ['AUTH_FAILED', [refuse(401, '{}')]],
  ['AUTH_FAILED', [refuse(-32603, 'Internal error', {details: '401 No'})]],
  ['AUTH_FAILED', [refuse(-32603, 'Internal error: Incorrect API key provided')]],
  ['RATE_LIMITED', [refuse(429, 'Rate limit exceeded. Try again later.')]],
  ['RATE_LIMITED', [refuse(429, 'You exceeded your current quota. Please retry in 20.5s')]],
  ['RATE_LIMITED', [refuse(-32603, 'Limiting requests (not your usage limit)', {errorKind: 'rate_limit'})]],
  ['RATE_LIMITED', [status('systemError'), say('exceeded retry limit, last status: 429'), stop()]],
  ['RATE_LIMITED quota', [refuse(429, 'You have exhausted your daily quota on this model.')]],
  ['RATE_LIMITED quota', [refuse(-32603, 'Internal error', {codexErrorInfo: 'usageLimitExceeded'})]],
  ['RATE_LIMITED quota', [refuse(-32603, 'Internal error', {errorKind: 'billing_error'})]],
  ['TURN_FAILED overloaded', [refuse(503, '{}')]],
  ['TURN_FAILED overloaded', [refuse(-32603, 'Internal error', {errorKind: 'server_error'})]],
  ['TURN_FAILED overloaded', [status('systemError'), say('We are experiencing high demand.'), stop()]],
  ['TURN_FAILED', [say('The rate limit is 5.'), status('systemError'), say('Bad request'), stop()]],
  ['TURN_FAILED', [refuse(400, 'The field rate_limit is unknown')]],
  ['TURN_FAILED blocked', [notice('UserPromptSubmit hook blocked the prompt'), stop()]],
  ['TURN_FAILED blocked', [tool({kind: 'read'}), notice('PostToolUse hook stopped the turn'), stop()]],
  ['', [notice('PostToolUse hook stopped the turn'), say('I went on.'), stop()]],
  ['', [say('Done.'), notice('Stop hook stopped the turn'), stop()]],
])('"%s" is the cause of ending %#', async (cause, turn) => {
  expect(causeOf(await outcomeOf(turn))).toBe(cause);
});

test("a hook's words are in the error, and not also in a warning", async () => {
  const blocked = notice('UserPromptSubmit operation blocked by hook:', {description: 'no secrets'});
  const result = raw({type: 'result', prompt_ending: {kind: 'blocked_by_hook'}});
  const error = {reason: 'blocked', message: 'UserPromptSubmit operation blocked by hook: no secrets'};
  expect(await outcomeOf([blocked, result, stop()], claude)).toMatchObject({error, warnings: []});
});

test.each([
  ['TURN_FAILED blocked', [raw({type: 'result', terminal_reason: 'hook_stopped'}), stop()]],
  ['TURN_FAILED budget', [raw({type: 'result', terminal_reason: 'max_turns'}), refuse(-32603, 'Internal error')]],
  ['AUTH_FAILED', [raw({type: 'system', subtype: 'api_retry', error_status: 401, attempt: 2})]],
  ['TURN_FAILED', [stop('end_turn', {usage: {inputTokens: 0, outputTokens: 0}})]],
])('"%s" is the cause of ending %# of claude-agent-acp', async (cause, turn) => {
  const call = await converse({'session/prompt': turn}, claude);
  expect([call.isOver, causeOf(call.outcome)]).toEqual([true, cause]);
});

test('a usage limit says when it resets', async () => {
  const limit = raw({type: 'rate_limit_event', rate_limit_info: {status: 'rejected', resetsAt: 1_800_000_000}});
  const {error} = await outcomeOf([limit, refuse(-32603, 'Internal error', {errorKind: 'rate_limit'})], claude);
  expect(error).toMatchObject({code: 'RATE_LIMITED', reason: 'quota', retryAt: '2027-01-15T08:00:00.000Z'});
});

test('only notices that change what the call could do are warnings', async () => {
  const {warnings} = await outcomeOf([
    notice('Tip of the day', {severity: 'info'}),
    notice('`old_key` is deprecated'),
    notice('Model rerouted', {severity: 'info', description: 'Switched to small.'}),
    notice('MCP server docs failed'),
    say('x'),
    stop(),
  ]);
  expect(warnings).toEqual(['Model rerouted: Switched to small.', 'MCP server docs failed']);
});

test('an agent that is known to stop at a denial is told to go on, and fails if it never does', async () => {
  const stops = [say('Let me.'), asks({kind: 'execute', title: 'make'}), stop()];
  const goesOn = await converse({'session/prompt': n => (n === 1 ? stops : [say('No.'), stop()])}, named('qwen-code'));
  expect(goesOn.outcome).toMatchObject({ok: true, text: 'No.'});
  expect(goesOn.requests('session/prompt')[1].params.prompt[0].text).toContain(asData('make', 'your own requests'));
  expect(causeOf(await outcomeOf(stops, named('qwen-code')))).toBe('TURN_FAILED cancelled');
});

describe('work that is left for later', () => {
  const worker = (state: string, fields = {}) =>
    update('subagent_update', {sessionId: 'sub', title: 'Fix it', state: {state, ...fields}});
  const delegate = () =>
    converse({'session/prompt': [worker('running'), say('Begun.', {messageId: 'a'}), stop()]}, {permissions: 'full'});

  test('is waited for, and its edits and tokens count', async () => {
    const call = await delegate();
    await call.ask('probe');
    expect(call.isOver).toBe(false);
    const edit = tool({kind: 'edit', locations: [{path: `${cwd}/a`}]}, 'sub');
    await call.hear(edit, say('Mine.', {}, 'sub'), worker('idle', {usage: {inputTokens: 5, outputTokens: 2}}));
    expect(call.facts.at(-1).type).toBe('idle');
    await call.hear(say('It is fixed.', {messageId: 'b'}));
    await call.ask('probe');
    await call.hear(worker('unknown'));
    const usage = {inputTokens: 5, outputTokens: 2};
    expect(call.outcome).toMatchObject({
      ok: true,
      text: 'It is fixed.',
      changedFiles: [`${cwd}/a`],
      usage,
      warnings: [],
    });
  });

  test("counts in claude-agent-acp's tokens, which leave it out", async () => {
    const large = {inputTokens: 3, cacheReadInputTokens: 2, outputTokens: 1};
    const result = raw({type: 'result', subagent_stats: {spawned: 1}, model_usage_since_last_result: {large}});
    const turn = [say('x'), result, result, stop('end_turn', {usage: {inputTokens: 1, outputTokens: 1}})];
    expect((await outcomeOf(turn, claude)).usage).toEqual({inputTokens: 10, cachedTokens: 4, outputTokens: 2});
  });

  test('does not cut the answer in two when it ends in mid-message', async () => {
    const outcome = await outcomeOf([worker('running'), say('First, '), worker('idle'), say('second.'), stop()]);
    expect(outcome).toMatchObject({ok: true, text: 'First, second.'});
  });

  test.each([
    [[], ['"Serve"']],
    [[{subtype: 'task_notification', status: 'completed'}], ['"its reply to a finished task"']],
    [[{subtype: 'task_notification', status: 'completed'}, {type: 'result'}], []],
  ])("is named for as long as it is Claude Code's command, or its reply to one (%#)", async (later, names) => {
    const task = (fields: object) => raw({type: 'system', task_id: 'x', ...fields});
    const turn = [task({subtype: 'task_started', description: 'Serve'}), say('Begun.'), stop()];
    const call = await converse({'session/prompt': turn}, claude);
    await call.hear(...later.map(task));
    await call.ask('probe');
    expect(call.outcome).toMatchObject({ok: true, warnings: names.map(name => expect.stringContaining(name))});
  });

  test('is named when a cancel cuts it off', async () => {
    const call = await delegate();
    await call.ask('interrupt');
    expect(call.isOver).toBe(true);
    expect(call.outcome).toMatchObject({ok: false, warnings: [expect.stringContaining('unfinished: "Fix it"')]});
  });

  test.each([
    [worker('unknown'), 'unfinished: "Fix it"'],
    [worker('idle', {stopReason: 'error'}), '"Fix it" stopped short'],
  ])('is named when it does not end well (%#)', async (last, words) => {
    const call = await delegate();
    await call.hear(last);
    await call.ask('probe');
    expect(call.outcome).toMatchObject({ok: true, warnings: [expect.stringContaining(words)]});
  });

  test('is named when it is a tool call that is still open, or a turn that begins after the verdict', async () => {
    const open = await outcomeOf([tool({kind: 'fetch', title: 'Download', status: 'in_progress'}), say('x'), stop()]);
    expect(open.warnings).toEqual([expect.stringContaining('unfinished: "Download"')]);
    const goal = await outcomeOf([status('active'), say('x'), status('idle'), stop(), status('active')]);
    expect(goal.warnings).toEqual([expect.stringContaining('a further turn')]);
  });

  test('is expected after a tool that codex-acp does not show, and only then', async () => {
    const codexAcp = named('@agentclientprotocol/codex-acp');
    const responded = update('usage_update');
    const turn = (...first: object[]) => ({
      'session/prompt': [status('active'), ...first, responded, say('Begun.'), responded, status('idle'), stop()],
    });
    expect((await converse(turn(tool({kind: 'read'})), codexAcp)).isOver).toBe(true);
    const call = await converse(turn(), codexAcp);
    await call.hear(status('active'));
    await call.ask('probe');
    expect(call.isOver).toBe(false);
    await call.hear(say('The goal is met.'), status('idle'));
    await call.ask('probe');
    expect(call.outcome).toMatchObject({ok: true, text: 'The goal is met.', warnings: []});
  });

  test("is followed to the end of Qwen Code's own further turn", async () => {
    const task = (source: string) => say('Task done.', {_meta: {source, backgroundTask: {toolUseId: 't'}}});
    const launch = tool({rawOutput: 'Background agent launched successfully.'});
    const call = await converse({'session/prompt': [launch, say('Begun.'), stop()]}, named('qwen-code'));
    await call.hear(task('background_task_completed'), {id: 'start', method: '_qwencode/start_turn'});
    await call.hear(task('background_notification'));
    await call.ask('probe');
    expect(call.isOver).toBe(false);
    await call.hear(say('It is fixed.'), {method: '_qwencode/end_turn', params: {reason: 'end_turn'}});
    await call.ask('probe');
    expect(call.outcome).toMatchObject({ok: true, text: 'It is fixed.', warnings: []});
  });
});
