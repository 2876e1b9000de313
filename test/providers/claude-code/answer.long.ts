/** @module-tag linux */
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {completed} from '../../rig/stand-in.js';
import {inTurn, setUpClaude} from './real-claude.js';
import {expectRealReply} from './real-reply.js';
import {modelRepliesOf} from './replies.js';

test('each part of a reply that is cut up in every way comes back once, in the frames that the fuzz test makes', () =>
  expectRealReply());

test('a memory note after the answer does not replace it', async () => {
  const replies = [];
  const {run, put, model} = await setUpClaude({respond: () => replies.shift()});
  const memory = join(model.home, 'memory');
  const input = JSON.stringify({file_path: join(memory, 'note.md'), content: 'x'});
  const events = [
    {type: 'message_start', message: {id: 'msg_a', role: 'assistant', content: [], usage: {}}},
    {type: 'content_block_start', index: 0, content_block: {type: 'text', text: ''}},
    {type: 'content_block_delta', index: 0, delta: {type: 'text_delta', text: 'The answer.'}},
    {type: 'content_block_stop', index: 0},
    {type: 'content_block_start', index: 1, content_block: {type: 'tool_use', id: 'toolu_a', name: 'Write', input: {}}},
    {type: 'content_block_delta', index: 1, delta: {type: 'input_json_delta', partial_json: input}},
    {type: 'content_block_stop', index: 1},
    {type: 'message_delta', delta: {stop_reason: 'tool_use'}, usage: {}},
    {type: 'message_stop'},
  ];
  replies.push({events}, {say: 'Noted.'});
  await put('.claude/settings.json', {autoMemoryDirectory: memory});
  expect(await run('Go.', {permissions: 'full'})).toMatchObject({...completed('The answer.\n\nNoted.'), warnings: []});
});

test('one command and then no answer gives a warning, although there was commentary', async () => {
  const [looking, silence] = modelRepliesOf([
    {blocks: [['Looking.'], 'work'], stop: 'tool_use'},
    {blocks: [], stop: 'end_turn'},
  ]);
  const {run} = await setUpClaude({respond: inTurn(looking, silence, silence)});
  expect(await run('Go.')).toMatchObject({...completed('Looking.'), warnings: [expect.stringContaining('no answer')]});
});
