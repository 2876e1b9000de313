import fc from 'fast-check';
import {expect, test} from 'vitest';
import {NO_ANSWER} from '../../../src/outcome/verdicts.js';
import {cases, FUZZ_TIMEOUT} from '../../fuzz/seed.js';
import {ended, item, outcomeOf, responded, say} from './fed.js';
import {framesOf, replies} from './replies.js';

test('the text has each part of the answer once, in order, however the reply is cut', FUZZ_TIMEOUT, async () => {
  const holds = async reply => {
    const outcome = await outcomeOf(...framesOf(reply));
    expect(outcome).toMatchObject({turn: 'completed', text: reply.answer, warnings: []});
  };
  await fc.assert(fc.asyncProperty(replies, holds), cases(60));
});

test.each([null, 'commentary'])('words of the phase %s before the last command are no answer', async phase => {
  const command = item({type: 'commandExecution', command: 'ls', status: 'completed'});
  const outcome = await outcomeOf(say('I will look.', phase), command, responded, responded, ended());
  expect(outcome).toMatchObject({text: 'I will look.', warnings: [NO_ANSWER]});
});

test('an answer stays when the model then closes a sub-agent and says so', async () => {
  const close = item({type: 'collabAgentToolCall', tool: 'closeAgent', status: 'completed'});
  expect((await outcomeOf(say('A'), close, responded, say('Closed.'), ended())).text).toBe('A\n\nClosed.');
});
