// Build tools write to caches in the home. Code in a sandbox must not, since a later build outside it would run what is there.
import {existsSync} from 'node:fs';
import {join} from 'node:path';
import type {Environment} from '../../platform.js';

const FOLDERS = ['.npm', '.cargo', '.gradle', '.m2', 'go/pkg'];
/** By their usual folders. Not all of `XDG_CACHE_HOME`, where tools also keep programs that a test needs, such as browsers. */
const VARIABLES = {GOCACHE: 'go-build', UV_CACHE_DIR: 'uv', PIP_CACHE_DIR: 'pip', CCACHE_DIR: 'ccache'};

function cacheHomeOf(env: Environment, home: string): string {
  return env.XDG_CACHE_HOME || join(home, '.cache');
}

export function cacheFoldersOf(env: Environment, home: string): string[] {
  return [cacheHomeOf(env, home), ...FOLDERS.map(name => join(home, name))].filter(existsSync);
}

/** The variables that send each cache to a folder in `temporary`, unless it is in one of the `open` ones. */
export function cacheVariables(env: Environment, home: string, open: string[], temporary: string): Environment {
  const shared = cacheHomeOf(env, home);
  const usual = {
    ...(!existsSync(shared) && {XDG_CACHE_HOME: shared}),
    ...Object.fromEntries(Object.entries(VARIABLES).map(([name, folder]) => [name, join(shared, folder)])),
    npm_config_cache: join(home, '.npm'),
  };
  const isOpen = (path: string): boolean => open.some(folder => `${path}/`.startsWith(`${folder}/`));
  const shut = Object.entries(usual).filter(([name, folder]) => !isOpen(env[name] || folder));
  const moved = Object.fromEntries(shut.map(([name]) => [name, join(temporary, 'subagent-bridge-caches', name)]));
  // In its cache npm notes when it has last looked for its own update, and would now look at every start.
  return {...moved, ...(moved.npm_config_cache && {npm_config_update_notifier: 'false'})};
}
