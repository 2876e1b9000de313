import {asNumber, asObject, type Frame, type Usage} from '../../src/provider.js';

/** Adds a result's own share. Its `total_cost_usd` and `modelUsage` cover the whole session, earlier calls included. */
export function addUsage(total: Usage | undefined, result: Frame): Usage {
  const models = Object.values(asObject(result.model_usage_since_last_result)).map(asObject);
  const main = asObject(result.usage);
  // The figures by model include sub-agents, which `usage` leaves out.
  const sum = (byModel: string, plain = ''): number =>
    models.length > 0 ? models.reduce((all, model) => all + asNumber(model[byModel]), 0) : asNumber(main[plain]);
  const cached = sum('cacheReadInputTokens', 'cache_read_input_tokens');
  const fresh = sum('inputTokens', 'input_tokens') + sum('cacheCreationInputTokens', 'cache_creation_input_tokens');
  const hasCost = models.length > 0 || total?.costUsd !== undefined;
  return {
    inputTokens: asNumber(total?.inputTokens) + fresh + cached,
    outputTokens: asNumber(total?.outputTokens) + sum('outputTokens', 'output_tokens'),
    cachedTokens: asNumber(total?.cachedTokens) + cached,
    ...(hasCost && {costUsd: asNumber(total?.costUsd) + sum('costUSD')}),
  };
}
