import {join} from 'node:path';
import {asObject, type Frame, type Setup} from '../../src/provider.js';
import {claudeRoute} from '../claude-connection.js';
import type {Route} from '../connection.js';
import type {Variables} from '../home.js';
import type {Greeting} from './frames.js';
import {readQuietly} from './project/files.js';
import {configDirIn} from './project/layout.js';

/** Claude Code's way to its model, by the settings that it loads at this level. */
export function routeOf(greeting: () => Greeting, env: Variables, {cwd, permissions, trust}: Setup): Route {
  const readSettings = (): Promise<Frame[]> => {
    const ofProject = permissions === 'full' || trust ? ['settings.json', 'settings.local.json'] : [];
    const paths = [
      join(configDirIn(greeting(), env, cwd), 'settings.json'),
      ...ofProject.map(name => join(cwd, '.claude', name)),
    ];
    return Promise.all(paths.map(readQuietly));
  };
  return claudeRoute(env, readSettings, () => asObject(greeting().account).apiProvider === 'firstParty');
}
