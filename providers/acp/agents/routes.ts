// The way to the model of the agent behind each adapter.
import {join, resolve} from 'node:path';
import {asObject, asString, type Frame} from '../../../src/provider.js';
import {claudeRoute} from '../../claude-connection.js';
import {codexHomeIn, readSettings} from '../../codex-home.js';
import type {Route} from '../../connection.js';
import {homeIn} from '../../home.js';
import type {Surroundings} from './dialect.js';

export function routeOfClaude({env, cwd, loginKind}: Surroundings): Route {
  const ofUser = resolve(cwd, env.CLAUDE_CONFIG_DIR || join(homeIn(env), '.claude'), 'settings.json');
  const files = [ofUser, ...['settings.json', 'settings.local.json'].map(name => join(cwd, '.claude', name))];
  const read = async (file: string): Promise<Frame> => {
    const {parse} = await import('jsonc-parser');
    return asObject(parse(await readSettings(file)));
  };
  const isFirstParty = (): boolean => ['account', 'api_key', 'none'].includes(loginKind());
  return claudeRoute(env, () => Promise.all(files.map(read)), isFirstParty);
}

export function routeOfCodex({env, loginKind}: Surroundings): Route {
  const findUrl = async (): Promise<string | undefined> => {
    const {parse} = await import('smol-toml');
    const given = asObject(JSON.parse(env.CODEX_CONFIG || '{}'));
    const configs = [given, parse(await readSettings(join(codexHomeIn(env), 'config.toml')))];
    const setting = (...path: string[]): string | undefined =>
      configs
        .map(config => config[path.join('.')] ?? path.reduce<unknown>((table, key) => asObject(table)[key], config))
        .map(asString)
        .find(Boolean);
    const provider = env.MODEL_PROVIDER || setting('model_provider') || 'openai';
    if (provider !== 'openai') return setting('model_providers', provider, 'base_url');
    return setting('openai_base_url') ?? (loginKind() === 'account' ? 'https://chatgpt.com' : 'https://api.openai.com');
  };
  return {agent: 'Codex', env, authorityVariable: 'CODEX_CA_CERTIFICATE', findUrl};
}
