// Codex would tell its settings (`config/read`), but that reply holds MCP servers' secrets, and every frame is recorded.
import {readFile, stat} from 'node:fs/promises';
import {asObject, asString, type Frame} from '../../src/provider.js';

/** `filesystem`: the entries of a profile that deny a path. `unread`: the files that may hold more. */
export type HiddenPaths = {filesystem: Frame; unread: string[]};

const DENIALS: unknown[] = ['deny', 'none'];

/** What any of the files hides stays hidden, so a folder that Codex does not trust cannot undo the user's choice. */
export async function readHiddenPaths(files: string[]): Promise<HiddenPaths> {
  const read = await Promise.all(files.map(file => readConfig(file).catch(() => undefined)));
  const configs = read.map(asObject);
  const names = new Set(configs.map(config => asString(config.default_permissions)));
  const filesystem: Frame = {};
  // The loop also visits the names that it adds, each once.
  for (const name of names) {
    for (const config of name ? configs : []) {
      const profile = asObject(asObject(config.permissions)[name]);
      names.add(asString(profile.extends));
      addDenials(filesystem, asObject(profile.filesystem));
    }
  }
  return {filesystem, unread: files.filter((_, index) => !read[index])};
}

function addDenials(filesystem: Frame, entries: Frame): void {
  for (const [path, access] of Object.entries(entries)) {
    const inside = Object.entries(asObject(access)).filter(([, each]) => DENIALS.includes(each));
    if (DENIALS.includes(access)) filesystem[path] = access;
    else if (inside.length > 0 && !DENIALS.includes(filesystem[path]))
      filesystem[path] = {...asObject(filesystem[path]), ...Object.fromEntries(inside)};
  }
}

async function readConfig(file: string): Promise<Frame> {
  const found = await stat(file).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error;
  });
  // A read of a named pipe might never end.
  const text = found?.isFile() ? await readFile(file, 'utf8') : '';
  if (!text.includes('permissions')) return {};
  const {parse} = await import('smol-toml');
  return parse(text, {integersAsBigInt: 'asNeeded'});
}
