import {existsSync} from 'node:fs';
import type {Tree} from './tree.js';

/** What tools make again by themselves, in the syntax of `.gitignore`. Not `dist` or `out`, where a report may be put too. */
export const CACHES = [
  'node_modules/ .npm/ .pnpm-store/ .next/ .nuxt/ .turbo/ .vite/ .parcel-cache/ .nyc_output/ .eslintcache *.tsbuildinfo',
  '__pycache__/ .venv/ .tox/ .mypy_cache/ .pytest_cache/ .ruff_cache/ *.egg-info/ *.pyc .coverage',
  '.cache/ .gradle/ .terraform/ *.class *.o *.swp .DS_Store Thumbs.db',
].flatMap(line => line.split(' '));

const NAMES = new RegExp(`(?:^|/)(?:${CACHES.join('|').replaceAll('.', '\\.').replaceAll('*', '[^/]*')})$`);
/** A folder with one of these says itself that it is one. */
const TAGS = ['CACHEDIR.TAG', 'pyvenv.cfg'];

/** A folder's path ends with a slash. */
export function isCache(path: string, tree: Tree): boolean {
  return NAMES.test(path) || (path.endsWith('/') && TAGS.some(tag => existsSync(tree.fileOf(path + tag))));
}

/** The files that are no part of a cache, or of the root's git folder. */
export function filesBelow(folder: string, tree: Tree): Generator<string> {
  return tree.walk(folder, path => /^\.git\/?$/.test(path) || isCache(path, tree));
}
