import {lstat, readdir, readlink, realpath} from 'node:fs/promises';
import {dirname, join, resolve} from 'node:path';
import {AGENT_SETTINGS} from '../request/agent-settings.js';
import {foldersUpFrom, isInside} from '../request/folder.js';
import {type Git, shown} from './git.js';

/** Settings are not nested deeper, and a loop of links ends here. */
const MAX_DEPTH = 6;

/** What these hold decides what an agent or an editor runs unasked. */
const SETTINGS = [...AGENT_SETTINGS, '.vscode', 'subagent-bridge/config.json'];

/** Those of these paths that a model may not write: outside the folders, or an agent's settings, also where a link leads to them. */
export async function offLimitsToModels(
  paths: string[],
  root: string,
  folders: readonly string[],
  git: Git,
): Promise<string[]> {
  const places = new Set([root, ...folders].flatMap(foldersUpFrom).filter(place => isInside(root, place)));
  const named = await git.in(root).records(['config', '-z', '--path', '--get-all', 'core.hooksPath'], '', 1);
  const hooks = named.map(folder => resolve(root, shown(folder)));
  const settings = [...hooks, ...[...places].flatMap(place => SETTINGS.map(name => join(place, name)))];
  const linked = [...hooks, ...(await Promise.all(settings.map(path => targetsOf(path, 0)))).flat()];
  return paths.filter(path => {
    const file = join(root, path);
    const isSetting = SETTINGS.some(name => `/${path.toLowerCase()}/`.includes(`/${name}/`));
    return (
      isSetting || linked.some(target => isInside(target, file)) || !folders.some(folder => isInside(folder, file))
    );
  });
}

/** Where it leads if it is a link, even to nothing yet, and where the links in it do. */
async function targetsOf(path: string, depth: number): Promise<string[]> {
  const stats = depth < MAX_DEPTH ? await lstat(path).catch(() => undefined) : undefined;
  const target = stats?.isSymbolicLink() ? [resolve(await realpath(dirname(path)), await readlink(path))] : [];
  const inside = stats?.isDirectory()
    ? (await readdir(path)).filter(name => name !== 'worktrees').map(name => join(path, name))
    : [];
  const further = await Promise.all([...target, ...inside].map(each => targetsOf(each, depth + 1)));
  return [...target, ...further.flat()];
}
