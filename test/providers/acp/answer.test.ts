/** @module-tag portable */
import {expect, test} from 'vitest';
import {converse, frames, named, outcomeOf} from './in-process.js';

const {asks, say, stop, tool, update} = frames;
const message = (messageId: string, text: string) => say(text, {messageId});
const read = tool({kind: 'read', toolCallId: 'read'});

test.each([
  ['in mid-word', [message('a', 'First ha'), message('b', 'lf.')], 'First half.'],
  ['into paragraphs', [message('a', 'First half.'), message('b', 'Second half.')], 'First half.\n\nSecond half.'],
  ['by a thought', [say('First, '), update('agent_thought_chunk'), say('second.')], 'First, second.'],
  ['by a plan', [say('It is 42.'), update('plan'), say('Done.')], 'It is 42.\n\nDone.'],
  ['by a compaction', [message('a', 'One, '), update('compaction_update'), message('b', 'two.')], 'One, two.'],
  ['by a to-do list', [say('It is 42.'), tool({title: 'todowrite'}), say('Done.')], 'It is 42.\n\nDone.'],
  ['by a refused to-do list', [say('It is 42.'), asks({title: 'Set 1 todo(s)'}), say(' Done.')], 'It is 42. Done.'],
  ['by a note to itself', [say('It is 42.'), tool({kind: 'think'}), say('Done.')], 'It is 42.\n\nDone.'],
  ['from the end by a to-do list', [say('It is 42.'), tool({title: 'todowrite'})], 'It is 42.'],
  ['by the verdict', [say('First, '), stop(), say('second, '), message('b', 'third.')], 'First, second, third.'],
])('an answer that is split %s is whole, with no commentary', async (_, turn, text) => {
  const outcome = await outcomeOf([message('z', 'Let me look.'), read, ...turn, stop()]);
  expect(outcome).toMatchObject({ok: true, text, warnings: []});
});

test('commentary and a command with no words after it are no answer, and earn a warning', async () => {
  const outcome = await outcomeOf([say('Let me look.'), read, stop()]);
  expect(outcome).toMatchObject({ok: true, text: 'Let me look.', warnings: [expect.stringContaining('no answer')]});
});

test('what precedes a sub-agent is commentary, although its kind is think', async () => {
  const outcome = await outcomeOf([say('I will delegate.'), tool({kind: 'think', title: 'task'}), say('42'), stop()]);
  expect(outcome.text).toBe('42');
});

test.each([
  [[message('a', '["One.'), message('b', 'Two"]')], '["One.Two"]'],
  [[message('a', 'Here it is:'), message('b', '[1,'), message('c', '2]')], '[1,2]'],
  [[say('[1]'), tool({rawInput: {todos: []}}), say('Done.')], '[1]'],
])('under a schema the answer is the JSON alone (%#)', async (turn, text) => {
  expect((await outcomeOf([...turn, stop()], {schema: {type: 'array'}})).text).toBe(text);
});

test("Gemini CLI's broken first try and its mode line are not in the answer", async () => {
  const turn = [say('It is 4'), say('It is 42.', {_meta: {reset: true}}), say('[MODE_UPDATE] plan'), stop()];
  expect((await outcomeOf(turn, named('gemini-cli'))).text).toBe('It is 42.');
});

test('the agent is told that plans, compactions and sub-agents need not go into its answer', async () => {
  const {requests} = await converse({'session/prompt': [stop()]});
  const {clientCapabilities} = requests('initialize')[0].params;
  expect(clientCapabilities).toMatchObject({plan: {}, subagents: {}, session: {compaction: {}, notices: {}}});
});

test('a cost with no tokens is kept', async () => {
  const cost = update('usage_update', {cost: {amount: 0.25, currency: 'USD'}});
  expect((await outcomeOf([say('x'), cost, stop()])).usage).toMatchObject({costUsd: 0.25, inputTokens: 0});
});
