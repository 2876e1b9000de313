/** @module-tag portable */
import {expect, test} from 'vitest';
import {acp} from '../../../providers/acp/index.js';
import {textBlocksOf} from '../../../providers/acp/prompt.js';
import {asData} from '../../../src/index.js';
import {converse, cwd, frames, named, outcomeOf} from './in-process.js';

const {asks, refuse, say, stop} = frames;

test('only data is cut at a mention, and the blocks add up to the text', () => {
  const text = `Use $mine. ${asData('$a, $b and $ 5')} Then $yours.`;
  const blocks = textBlocksOf(text, /\$(?=\w)/g).map(block => block.text);
  expect(blocks.join('')).toBe(text);
  expect(blocks.flatMap(block => block.match(/\$\w+/g) ?? [])).toEqual(['$mine', '$yours']);
  expect(blocks).toHaveLength(3);
});

test("a skill in the agent's own denied command does not act when that is sent back", async () => {
  const denied = [asks({kind: 'execute', rawInput: {command: 'echo $deploy'}}), stop('cancelled')];
  const serves = {'session/prompt': n => (n === 1 ? denied : [say('No.'), stop()])};
  const {requests} = await converse(serves, named('@agentclientprotocol/codex-acp'));
  const blocks = requests('session/prompt')[1].params.prompt.map(({text}) => text);
  expect(blocks.join('')).toContain('echo $deploy');
  expect(blocks.filter(block => block.includes('$deploy'))).toEqual([]);
});

test.each([
  [refuse(-32603, 'Internal error', {details: 'subscription:free-usage-exhausted'}), 'quota'],
  [refuse(-32000, 'subscription:free-usage-exhausted'), 'quota'],
  [refuse(-32003, 'Rate limited', {code: 'credits_depleted'}), 'quota'],
  [refuse(-32603, 'API error (status 429): You have used all the included free usage'), 'quota'],
  [refuse(429, 'Quota exhausted for requests per minute'), undefined],
  [refuse(429, 'RESOURCE_EXHAUSTED'), undefined],
])('a spent allowance is told from a passing limit (%#)', async (error, reason) => {
  const {error: given} = await outcomeOf([error]);
  expect([given.code, given.reason]).toEqual(['RATE_LIMITED', reason]);
});

test.each([
  [{kind: 'account', label: 'ChatGPT Plus'}, 'subscription'],
  [{kind: 'api_key', label: 'OpenAI API key'}, 'OpenAI API key'],
  [{kind: 'gateway', label: 'Custom model gateway'}, undefined],
])('the login %o is paid by %s', async (authStatus, paidBy) => {
  const outcome = await outcomeOf([{method: '_auth/status_update', params: {authStatus}}, say('x'), stop()]);
  expect(outcome.paidBy).toBe(paidBy);
});

test.each([
  [undefined, '{"allow_login_shell":false}'],
  ['{"model": "x"}', '{"allow_login_shell":false,"model":"x"}'],
  ['{"allow_login_shell": true}', '{"allow_login_shell":true}'],
  ['{', '{'],
])("the caller's CODEX_CONFIG %s still counts", (CODEX_CONFIG, given) => {
  const provider = acp({bin: 'agent', env: {CODEX_CONFIG}, inheritEnv: false});
  expect(provider.command({cwd, permissions: 'full'}).env.CODEX_CONFIG).toBe(given);
});
