import {join} from 'node:path';
import {type AgentOptions, asObject, asString, type Frame} from '../../src/provider.js';
import {readSettings} from '../codex-home.js';
import type {Route} from '../connection.js';
import {variablesOf} from '../home.js';

const OF_SUBSCRIPTIONS = 'https://chatgpt.com';
const OF_KEYS = 'https://api.openai.com';

type Place = {codexHome: string; modelProvider: string; payer: Promise<string | undefined>};

/** Codex's way to its model. */
export function routeOf(options: AgentOptions, {codexHome, modelProvider, payer}: Place): Route {
  async function findUrl(): Promise<string | undefined> {
    // A flag may name another address than the file does.
    if (options.args?.some(arg => arg.includes('base_url'))) return undefined;
    const {parse} = await import('smol-toml');
    const config: Frame = parse(await readSettings(join(codexHome, 'config.toml')), {integersAsBigInt: 'asNeeded'});
    if (modelProvider !== 'openai')
      return asString(asObject(asObject(config.model_providers)[modelProvider]).base_url) || undefined;
    return asString(config.openai_base_url) || ((await payer) === 'subscription' ? OF_SUBSCRIPTIONS : OF_KEYS);
  }
  return {agent: 'Codex', env: variablesOf(options), authorityVariable: 'CODEX_CA_CERTIFICATE', findUrl};
}
