/** @module-tag portable */
import {describe, expect, test} from 'vitest';
import {connect, result} from './in-process.js';

const play = async (...frames) => (await connect()).play(frames.flat(3));
const system = (subtype: string, fields = {}) => ({type: 'system', subtype, ...fields});
const event = (type: string, fields = {}) => ({type: 'stream_event', event: {type, ...fields}});
const begin = (id: string) => event('message_start', {message: {id}});
const delta = (text: string) => event('content_block_delta', {delta: {type: 'text_delta', text}});
const stop = (stop_reason: string) => event('message_delta', {delta: {stop_reason}});
const whole = (id: string, block: object, fields = {}) => ({
  type: 'assistant',
  message: {id, content: [block]},
  ...fields,
});
const said = (id: string, text: string) => whole(id, {type: 'text', text});
const block = (id: string, text: string) => [event('content_block_start'), delta(text), said(id, text)];
const prodded = (text: string) => ({type: 'user', isSynthetic: true, message: {content: [{type: 'text', text}]}});
const toolUse = (id: string) => whole(id, {type: 'tool_use', id: 'use', name: 'Read', input: {}});
const apiError = (error: string) => whole('error', {type: 'text', text: 'API Error'}, {error});

describe('the whole answer', () => {
  test.each([
    [
      'blocks that touch, and one after a thought',
      [
        [begin('a'), block('a', 'One, '), block('a', 'two.'), whole('a', {type: 'thinking'}), block('a', 'Three.')],
        result({result: 'Three.'}),
      ],
      'One, two.\n\nThree.',
    ],
    ['blocks that were not streamed', [said('a', 'One, '), said('a', 'two.'), result({result: 'two.'})], 'One, two.'],
    [
      "a tool that the vendor's server runs",
      [begin('a'), block('a', 'Searching.'), whole('a', {type: 'server_tool_use'}), block('a', 'Found.'), result()],
      'Found.',
    ],
    [
      'a message that was refused, and said again by another model',
      [begin('a'), block('a', 'Half'), stop('refusal'), begin('b'), block('b', 'Whole.'), result({result: 'Whole.'})],
      'Whole.',
    ],
    [
      'an answer that a hook makes the model repeat',
      [begin('a'), block('a', 'Yes.'), stop('end_turn'), begin('b'), block('b', 'Yes.'), result({result: 'Yes.'})],
      'Yes.',
    ],
    [
      'two continuations, after commentary',
      [
        [begin('a'), block('a', 'Looking.'), toolUse('a')],
        [begin('b'), block('b', 'Un'), stop('max_tokens'), begin('c'), block('c', 'bro'), stop('max_tokens')],
        [begin('d'), block('d', 'ken.'), result({result: 'ken.'})],
      ],
      'Unbroken.',
    ],
    [
      'commentary that was itself continued',
      [
        [begin('a'), block('a', 'Let me '), stop('max_tokens'), begin('b'), block('b', 'look.'), toolUse('b')],
        [begin('c'), block('c', 'Found.'), result({result: 'Found.'})],
      ],
      'Found.',
    ],
    [
      'a stream that broke in its second block',
      [
        [begin('a'), block('a', 'Kept, '), event('content_block_start'), delta('lost')],
        prodded('Your response above was cut off mid-stream. Resume directly from where it stops.'),
        [begin('b'), block('b', 'and the rest.'), result({result: 'and the rest.'})],
      ],
      'Kept, and the rest.',
    ],
    [
      'an answer that a hook sent back',
      [
        [begin('a'), block('a', 'Draft.'), stop('end_turn'), prodded('Stop hook feedback: again')],
        [begin('b'), block('b', 'Final.'), result({result: 'Final.'})],
      ],
      'Draft.\n\nFinal.',
    ],
    ['a delta after the result', [begin('a'), delta('One, '), result({result: 'One, '}), delta('two.')], 'One, two.'],
    [
      'a message after the result',
      [said('a', 'One.'), result({result: 'One.'}), said('b', 'Two.'), said('c', 'Three.')],
      'One.\n\nTwo.\n\nThree.',
    ],
    [
      'a late delta that the result had',
      [begin('a'), delta('One, '), result({result: 'One, two.'}), delta('two.')],
      'One, two.',
    ],
    [
      "another turn's text",
      [said('a', 'Ours.'), result({result: 'Ours.'}), system('init'), said('b', 'Theirs.')],
      'Ours.',
    ],
  ])('with %s', async (_, frames, text) => {
    expect(await play(frames)).toMatchObject({text, verdict: {type: 'completed'}});
  });
});

describe('the true ending', () => {
  test.each([
    [{terminal_reason: 'stop_hook_prevented'}, 'TURN_FAILED', 'blocked'],
    [{terminal_reason: 'tool_deferred'}, 'TURN_FAILED', 'blocked'],
    [{num_turns: 0, prompt_ending: {kind: 'dropped_by_hook'}}, 'TURN_FAILED', 'blocked'],
    [{terminal_reason: 'background_requested'}, 'TURN_FAILED', 'interrupted'],
    [{terminal_reason: 'budget_exhausted'}, 'TURN_FAILED', 'budget'],
    [{terminal_reason: 'blocking_limit'}, 'TURN_FAILED', 'budget'],
    [{terminal_reason: 'rapid_refill_breaker'}, 'TURN_FAILED', 'budget'],
    [{subtype: 'error_max_turns'}, 'TURN_FAILED', 'budget'],
    [{subtype: 'error_max_budget_usd'}, 'TURN_FAILED', 'budget'],
    [{terminal_reason: 'five_hour_line_reached'}, 'RATE_LIMITED', 'quota'],
    [{terminal_reason: 'conversation_ended'}, 'TURN_FAILED', undefined],
    [{terminal_reason: 'one_from_a_later_version'}, 'TURN_FAILED', undefined],
    [{num_turns: 0}, 'TURN_FAILED', undefined],
    [{local_command: 'cost'}, 'TURN_FAILED', undefined],
    [{is_error: true, startup_failure_reason: 'sandbox_required_unavailable'}, 'SANDBOX_UNAVAILABLE', undefined],
    [{is_error: true, startup_failure_reason: 'cli_version_too_old'}, 'UNSUPPORTED', 'version'],
    [{is_error: true, api_error_status: 429, result: 'Limiting (not your usage limit)'}, 'RATE_LIMITED', undefined],
    [{is_error: true, api_error_status: 429, result: "You've hit your weekly limit"}, 'RATE_LIMITED', 'quota'],
  ])('the result %j is %s, %s', async (fields, code, reason) => {
    const {verdict} = await play(result(fields));
    expect([verdict.code, verdict.reason]).toEqual([code, reason]);
  });

  test.each([
    ['account_on_hold', 'AUTH_FAILED', undefined],
    ['verification_required', 'AUTH_FAILED', undefined],
    ['billing_error', 'RATE_LIMITED', 'quota'],
    ['max_output_tokens', 'TURN_FAILED', 'budget'],
    ['server_error', 'TURN_FAILED', 'overloaded'],
    ['model_not_found', 'TURN_FAILED', undefined],
  ])('the error %s is %s, %s', async (error, code, reason) => {
    const {verdict, text} = await play(apiError(error), result({is_error: true, terminal_reason: 'api_error'}));
    expect([verdict.code, verdict.reason, text]).toEqual([code, reason, '']);
  });

  test.each([
    [1, '1970-01-01T00:00:01.000Z'],
    [1e300, undefined],
    ['soon', undefined],
  ])('a wait for a usage limit that resets at %s gives the time %s', async (resets_at, retryAt) => {
    const {verdict} = await play(system('api_retry', {usage_limit: {resets_at}}));
    expect([verdict.reason, verdict.retryAt]).toEqual(['quota', retryAt]);
  });

  test.each([
    ['12 tests passed', false, 0],
    ['Exit code 1\n1 test failed', true, 0],
    ['npm error code E403', false, 1],
    ['Exit code 22\n', true, 1],
  ])(
    'a refused connection beside the output %j warns only if the command suffered',
    async (output, is_error, count) => {
      const content = `${output}\n<sandbox_violations>\ndeny network-outbound 127.0.0.1:443\n</sandbox_violations>`;
      const {warnings} = await (await connect({permissions: 'workspace-write'})).play([
        whole('a', {type: 'tool_use', id: 'use', name: 'Bash', input: {command: 'npm run it'}}),
        {type: 'user', message: {content: [{tool_use_id: 'use', is_error, content}]}},
      ]);
      expect(warnings).toEqual(Array(count).fill(expect.stringContaining('refused the network')));
    },
  );

  test('work that is still in the background is named, and work that has ended is not', async () => {
    const tasks = (...list) => system('background_tasks_changed', {tasks: list});
    const review = {description: 'Review the diff', task_type: 'local_agent'};
    expect((await play(tasks(review, {ambient: true}), result())).warnings).toEqual([
      expect.stringContaining('cut off: Review the diff (local_agent). '),
    ]);
    expect((await play(tasks(review), tasks(), result())).warnings).toEqual([]);
  });
});

describe('an older version', () => {
  const replies = {initialize: {}, get_binary_version: {version: '2.1.214'}};

  test('ends at once although its result names neither the prompt nor a steer that it took', async () => {
    const {session, sent, reports, play} = await connect({replies});
    await play();
    session.steer('Also this.', false);
    for (const {uuid} of sent.slice(-2))
      session.receive({type: 'command_lifecycle', command_uuid: uuid, state: 'started'});
    session.receive(result({result: 'Both.'}));
    expect(reports.slice(-2)).toEqual([{type: 'answer', text: 'Both.'}, {type: 'completed'}]);
  });

  test('is stopped by a hook that only a notice tells of', async () => {
    const content = 'Operation blocked by hook: No.\n\nOriginal prompt: Go.';
    const notice = system('informational', {content, level: 'warning', prevent_continuation: true});
    expect(
      await (await connect({replies})).play([notice, result({user_message_uuid: undefined, num_turns: 0})]),
    ).toMatchObject({
      verdict: {reason: 'blocked', message: 'A hook stopped the prompt: Operation blocked by hook: No.'},
      warnings: [],
    });
  });

  test.each(['/cost', 'Read @file'])('gets the prompt "%s" in a block that it leaves as text', async text => {
    const {sent, play} = await connect({replies});
    await play([], text);
    expect(sent.at(-1).message.content.map(part => part.text)).toEqual([text, ' ']);
  });

  test("counts the session's cost and sub-agents where the session is this call", async () => {
    const modelUsage = {
      a: {inputTokens: 1, outputTokens: 2, costUSD: 1},
      b: {inputTokens: 10, outputTokens: 20, costUSD: 2},
    };
    expect((await play(result({modelUsage}))).usage).toEqual({
      inputTokens: 11,
      outputTokens: 22,
      cachedTokens: 0,
      costUsd: 3,
    });
  });

  test('tells its version when asked, and is not supported', async () => {
    expect(await (await connect({replies})).session.inspect()).toEqual({version: '2.1.214', isSupported: false});
  });

  test.each([
    ['--include-hook-events', [expect.objectContaining({code: 'UNSUPPORTED', reason: 'version'})]],
    ['--mistyped', []],
  ])('that exits over the flag %s is explained by %j', async (flag, expected) => {
    const {session, reports} = await connect();
    session.explainExit(`error: unknown option '${flag}'`);
    expect(reports).toEqual(expected);
  });
});
