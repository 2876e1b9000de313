/** @module-tag portable */
import {describe, expect, test} from 'vitest';
import {acp} from '../../providers/acp/index.js';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';

const ACTIVITY = ['progress', 'text', 'tool-start', 'tool-end'];
const REPLY = {protocolVersion: 1, sessionId: 'ours', thread: {id: 'ours'}, turn: {id: 'turn'}};

/** A session in mid-turn, with no process. `hear` gives the activity that its frames were reported as. */
async function midTurn(provider, setup = {}) {
  const sent = [];
  const reports = [];
  let ids = 0;
  const send = frame => {
    sent.push(frame);
    if (frame.id === undefined || frame.method === 'session/prompt') return;
    queueMicrotask(() => session.receive({id: frame.id, result: REPLY}));
  };
  const channel = {send, report: report => reports.push(report), nextId: () => `id${ids++}`};
  const session = provider.connect(channel, {cwd: '/project', permissions: 'full', ...setup});
  if (provider.name !== 'claude-code') await session.handshake();
  const starting = session.start('Go.');
  // An ACP agent answers the prompt only when the turn is over.
  if (provider.name !== 'acp') await starting;
  const hear = (...frames) => {
    const before = reports.length;
    for (const frame of frames) session.receive(frame);
    return reports.slice(before).flatMap(({type}) => (ACTIVITY.includes(type) ? [type] : []));
  };
  const ending = () => [reports.findLast(({type}) => type === 'answer')?.text, reports.at(-1).type];
  return {session, sent, hear, ending};
}

describe('Codex', () => {
  const note = (method, params, threadId = 'ours') => ({method, params: {threadId, turnId: 'turn', ...params}});
  const item = (item, thread) => note('item/completed', {item}, thread);
  const said = (text, phase) => item({type: 'agentMessage', id: text, text, phase});
  const delta = (text, thread) => note('item/agentMessage/delta', {itemId: text, delta: text}, thread);
  const echo = text => note('item/started', {item: {type: 'userMessage', content: [{text}]}});
  const command = {type: 'commandExecution', id: 'c'};
  const usage = note('thread/tokenUsage/updated');
  const done = note('turn/completed', {turn: {status: 'completed'}});

  test.each([
    ['reasoning', note('item/reasoning/summaryTextDelta', {delta: 'hm'}), ['progress']],
    ['compaction', item({type: 'contextCompaction'}), ['progress']],
    ['a patch being written', note('item/fileChange/patchUpdated'), ['progress']],
    ["a command's output", note('item/commandExecution/outputDelta', {delta: 'x'}), ['progress']],
    ["a sub-agent's text", delta('x', 'sub'), ['progress']],
    ["a sub-agent's tool", item(command, 'sub'), ['tool-start', 'tool-end']],
    ['text', delta('x'), ['text']],
    ['a poll of a command', note('item/commandExecution/terminalInteraction', {stdin: ''}), []],
    ['the echo of a steer', echo('Check.'), []],
    ['a retry', note('error', {willRetry: true}), []],
    ["a sub-agent's retry", note('error', {willRetry: true}, 'sub'), []],
  ])('reports %s as the activity that it is', async (_name, frame, activity) => {
    expect((await midTurn(codex())).hear(frame)).toEqual(activity);
  });

  test.each([
    ['a final answer stands', [said('42', 'final_answer')], [said('Done.', 'final_answer')], '42'],
    ['an unmarked answer stands', [said('42'), usage], [said('Done.')], '42'],
    ['what may be a preamble leads the reply', [said('Let me see.')], [said('42')], 'Let me see.\n\n42'],
    ['a part that is said again is not doubled', [delta('It is')], [said('It is 42')], 'It is 42'],
    ['a part that gets no reply is kept', [delta('It is')], [], 'It is'],
    ['commentary is no answer', [said('Looking.', 'commentary'), usage], [said('42')], '42'],
    ['more work gives a new answer', [said('41'), usage], [item(command), said('42')], '42'],
    ["the user's steer gives a new answer", [said('41'), usage], [echo('Add one.'), said('42')], '42'],
  ])('after a challenge, %s', async (_name, before, after, answer) => {
    const {session, hear, ending} = await midTurn(codex());
    await session.steer('Check.', true);
    hear(...before, echo('Check.'), ...after, done);
    expect(ending()).toEqual([answer, 'completed']);
  });

  test('half of a JSON answer does not spoil the whole one', async () => {
    const {session, hear, ending} = await midTurn(codex(), {schema: {}});
    await session.steer('Check.', true);
    hear(delta('{"b'), echo('Check.'), said('{"a":1}'), done);
    expect(ending()).toEqual(['{"a":1}', 'completed']);
  });
});

describe('Claude Code', () => {
  const stream = (event, parent_tool_use_id) => ({type: 'stream_event', event, parent_tool_use_id});
  const delta = (delta, parent) => stream({type: 'content_block_delta', delta}, parent);
  const text = (text, parent) => delta({type: 'text_delta', text}, parent);
  const compacting = {type: 'system', subtype: 'status', status: 'compacting'};
  const thinking = stream({type: 'content_block_start', content_block: {type: 'thinking'}});
  const bash = {type: 'assistant', message: {content: [{type: 'tool_use', id: 't', name: 'Bash'}]}};
  const result = fields => ({type: 'result', subtype: 'success', user_message_uuid: 'id0', ...fields});
  const aborted = result({terminal_reason: 'aborted_streaming'});

  test.each([
    ['reasoning', [delta({type: 'thinking_delta', thinking: 'hm'})], ['progress']],
    ["a tool's input", [delta({type: 'input_json_delta', partial_json: '{'})], ['progress']],
    ['a compaction, but not its heartbeat,', [compacting, compacting], ['progress']],
    ["a sub-agent's text", [text('x', 'task')], ['progress']],
    ['text', [text('x')], ['text']],
    ['a ping', [stream({type: 'ping'}), stream({type: 'ping'}, 'task'), {type: 'keep_alive'}], []],
    ["a tool's heartbeat", [{type: 'tool_progress', elapsed_time_seconds: 30}], []],
    ['a retry', [{type: 'system', subtype: 'api_retry'}, stream({type: 'message_start'})], []],
    ['the echo of a steer', [{type: 'user', message: {content: 'Check.'}}, {type: 'command_lifecycle'}], []],
  ])('reports %s as the activity that it is', async (_name, frames, activity) => {
    expect((await midTurn(claudeCode())).hear(...frames)).toEqual(activity);
  });

  test.each([
    ['a tool', bash],
    ['a compaction', compacting],
    ['reasoning', thinking],
  ])('one challenge waits behind %s, and the answer does not wait for it', async (_name, frame) => {
    const {session, sent, hear, ending} = await midTurn(claudeCode());
    hear(frame);
    session.steer('Check.', true);
    session.steer('Check.', true);
    expect(sent.map(({priority}) => priority)).toEqual([undefined, undefined]);
    hear(result({result: '42'}));
    expect(ending()).toEqual(['42', 'completed']);
  });

  test('a whole answer on a stream that never closed stands', async () => {
    const {session, hear, ending} = await midTurn(claudeCode());
    hear(text('42'), stream({type: 'message_delta', delta: {stop_reason: 'end_turn'}}));
    session.steer('Check.', true);
    hear(aborted);
    expect(ending()).toEqual(['42', 'completed']);
  });

  test("an interrupt's abort is not taken for the challenge's", async () => {
    const {session, hear, ending} = await midTurn(claudeCode());
    session.steer('Check.', true);
    session.interrupt();
    hear(aborted);
    expect(ending()).toEqual([undefined, 'failed']);
  });
});

describe('an ACP agent', () => {
  const update = (sessionUpdate, fields, sessionId = 'ours') => ({
    method: 'session/update',
    params: {sessionId, update: {sessionUpdate, toolCallId: 't', ...fields}},
  });
  const call = update('tool_call');
  const output = update('tool_call_update', {rawOutput: 'x'});

  test.each([
    ['reasoning', [update('agent_thought_chunk')], ['progress']],
    ["a tool's output, but not its repetition,", [call, output, output], ['tool-start', 'progress']],
    ["a tool's heartbeat", [call, update('tool_call_update', {status: 'in_progress'})], ['tool-start']],
    ["a sub-agent's tool", [update('tool_call', {}, 'sub')], ['progress']],
    ['text', [update('agent_message_chunk', {content: {text: 'x'}})], ['text']],
    ['housekeeping', [update('usage_update'), update('user_message_chunk'), update('session_info_update')], []],
  ])('has %s reported as the activity that it is', async (_name, frames, activity) => {
    expect((await midTurn(acp({bin: 'agent'}))).hear(...frames)).toEqual(activity);
  });
});
