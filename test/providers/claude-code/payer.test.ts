/** @module-tag portable */
import {expect, test} from 'vitest';
import {connect} from './in-process.js';

test.each([
  [{tokenSource: 'none', apiKeySource: 'ANTHROPIC_API_KEY'}, 'ANTHROPIC_API_KEY', 0],
  [{tokenSource: 'CLAUDE_CODE_OAUTH_TOKEN', apiKeySource: 'ANTHROPIC_API_KEY'}, 'ANTHROPIC_API_KEY', 1],
  [{tokenSource: 'CLAUDE_CODE_OAUTH_TOKEN'}, 'subscription', 0],
  [{tokenSource: 'ANTHROPIC_AUTH_TOKEN'}, 'ANTHROPIC_AUTH_TOKEN', 0],
  [{tokenSource: 'apiKeyHelper', apiKeySource: 'apiKeyHelper'}, 'apiKeyHelper', 0],
  [{apiProvider: 'bedrock'}, 'bedrock', 0],
  [{tokenSource: 'none'}, undefined, 0],
])('the account %j is paid by %s, with %i warnings', async (account, payer, count) => {
  const {play} = await connect({replies: {initialize: {account: {apiProvider: 'firstParty', ...account}}}});
  const {paidBy, warnings} = await play();
  expect([paidBy, warnings.length]).toEqual([payer, count]);
});
