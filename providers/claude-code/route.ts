import {join} from 'node:path';
import {asObject, asString, type Setup} from '../../src/provider.js';
import type {Route} from '../connection.js';
import type {Variables} from '../home.js';
import type {Greeting} from './frames.js';
import {readQuietly} from './project/files.js';
import {configDirIn} from './project/layout.js';

const PROXY_VARIABLES = ['https_proxy', 'HTTPS_PROXY', 'http_proxy', 'HTTP_PROXY'];

/** Claude Code's way to its model. Its retries do not say why a connection failed. */
export function routeOf(greeting: () => Greeting, env: Variables, {cwd, permissions, trust}: Setup): Route {
  const findEnv = async (): Promise<Variables> => {
    const ofProject = permissions === 'full' || trust ? ['settings.json', 'settings.local.json'] : [];
    const paths = [
      join(configDirIn(greeting(), env, cwd), 'settings.json'),
      ...ofProject.map(name => join(cwd, '.claude', name)),
    ];
    const entries = (await Promise.all(paths.map(readQuietly))).flatMap(settings =>
      Object.entries(asObject(settings.env)),
    );
    return Object.fromEntries(entries.map(([name, value]) => [name, asString(value)]));
  };
  const findUrl = async (): Promise<string | undefined> => {
    const all = {...env, ...(await findEnv())};
    const isKnown = asObject(greeting().account).apiProvider === 'firstParty';
    // Without a proxy there is nothing to try.
    if (!isKnown || !PROXY_VARIABLES.some(name => all[name])) return undefined;
    return all.ANTHROPIC_BASE_URL || 'https://api.anthropic.com';
  };
  return {agent: 'Claude Code', env, findEnv, findUrl, proxyVariables: PROXY_VARIABLES};
}
