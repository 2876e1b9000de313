import {asObject, asString, type Channel} from '../../src/provider.js';
import type {Greeting, SystemMessage} from './frames.js';

const SUBSCRIPTION_TOKEN = /^(?:claude\.ai|CLAUDE_CODE_OAUTH_TOKEN\w*)$/;
const KEY_OUTRANKS_LOGIN =
  'ANTHROPIC_API_KEY is set, so this call is billed to that key and not to your Claude subscription. Unset it to use the subscription, or run "claude auth logout" to keep only the key.';

/** In the order in which Claude Code chooses its credential. `keySource` is a turn's, which is newer than the greeting's. */
export function payerOf({account}: Greeting, keySource?: unknown): string | undefined {
  const {apiProvider, apiKeySource, tokenSource, subscriptionType} = asObject(account);
  const token = named(tokenSource);
  if (named(apiProvider) && apiProvider !== 'firstParty') return named(apiProvider);
  const key = named(keySource ?? apiKeySource);
  return key ?? (subscriptionType || SUBSCRIPTION_TOKEN.test(token ?? '') ? 'subscription' : token);
}

export function reportPayer(channel: Channel, greeting: Greeting, {apiKeySource}: SystemMessage<'init'>): void {
  const paidBy = payerOf(greeting, apiKeySource);
  if (paidBy) channel.report({type: 'payer', paidBy});
  if (paidBy === 'ANTHROPIC_API_KEY' && payerOf(greeting, 'none') === 'subscription') {
    channel.report({type: 'warning', message: KEY_OUTRANKS_LOGIN});
  }
}

function named(source: unknown): string | undefined {
  return source === 'none' ? undefined : asString(source) || undefined;
}
