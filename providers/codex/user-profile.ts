// Codex would tell its settings (`config/read`), but that reply holds MCP servers' secrets, and every frame is recorded.
import {homedir} from 'node:os';
import {isAbsolute, join} from 'node:path';
import {asObject, asString, type Frame} from '../../src/provider.js';
import {readSettings} from '../codex-home.js';

/** What one file opens to the sandbox. */
export type Opening = {file: string; network: boolean; folders: string[]};
/** `filesystem`: the entries of a profile that deny a path. `unread`: the files that may hold more. */
export type UserProfile = {filesystem: Frame; unread: string[]; openings?: Opening[]};

const DENIALS: unknown[] = ['deny', 'none'];

export async function readServerNames(folders: string[]): Promise<{names: string[]}> {
  const reads = folders.map(folder => readConfig(join(folder, 'config.toml'), /mcp_servers/).catch(() => undefined));
  return {names: (await Promise.all(reads)).flatMap(config => Object.keys(asObject(config?.mcp_servers)))};
}

/** What any of the files hides stays hidden, so a folder that Codex does not trust cannot undo the user's choice. */
export async function readUserProfile(files: string[]): Promise<UserProfile> {
  const read = await Promise.all(
    files.map(file => readConfig(file, /permissions|sandbox_workspace_write/).catch(() => undefined)),
  );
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
  // Only the first is the user's own. A repository's advice on grants is not to be passed on.
  const openings = files.slice(0, 1).flatMap(file => openingOf(file, asObject(configs[0]), [...names]));
  return {filesystem, unread: files.filter((_, index) => !read[index]), ...(openings.length > 0 && {openings})};
}

function openingOf(file: string, config: Frame, names: string[]): Opening[] {
  const {network_access, writable_roots} = asObject(config.sandbox_workspace_write);
  const profiles = names.map(name => asObject(asObject(config.permissions)[name]));
  const entries = profiles.flatMap(({filesystem}) => Object.entries(asObject(filesystem)));
  const written = entries.flatMap(([path, access]) => (access === 'write' ? path : []));
  const folders = [writable_roots, written].flat().flatMap(path => {
    const whole = asString(path).replace(/^~(?=\/|$)/, homedir);
    return isAbsolute(whole) ? whole : [];
  });
  const network = network_access === true || profiles.some(profile => asObject(profile.network).enabled === true);
  return network || folders.length > 0 ? [{file, network, folders}] : [];
}

function addDenials(filesystem: Frame, entries: Frame): void {
  for (const [path, access] of Object.entries(entries)) {
    const inside = Object.entries(asObject(access)).filter(([, each]) => DENIALS.includes(each));
    if (DENIALS.includes(access)) filesystem[path] = access;
    else if (inside.length > 0 && !DENIALS.includes(filesystem[path]))
      filesystem[path] = {...asObject(filesystem[path]), ...Object.fromEntries(inside)};
  }
}

/** The parser is slow to load, so a file that cannot concern us counts as empty. */
async function readConfig(file: string, concerns: RegExp): Promise<Frame> {
  const text = await readSettings(file);
  if (!concerns.test(text)) return {};
  const {parse} = await import('smol-toml');
  return parse(text, {integersAsBigInt: 'asNeeded'});
}
