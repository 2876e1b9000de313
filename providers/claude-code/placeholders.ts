import {existsSync, readFileSync} from 'node:fs';
import {rmdir} from 'node:fs/promises';
import {createRequire} from 'node:module';
import {join, resolve} from 'node:path';
import type {Setup} from '../../src/provider.js';
import type {Variables} from '../home.js';
import {foldersUpFrom} from '../paths.js';

/** The variables that make Claude Code run `placeholders.sh` before each command. Only its Linux sandbox has placeholders. */
export function hidingPlaceholders({permissions}: Setup, {CLAUDE_ENV_FILE}: Variables): Variables {
  if (permissions !== 'workspace-write' || process.platform !== 'linux') return {};
  try {
    const script = createRequire(import.meta.url).resolve('#subagent-bridge-claude-env');
    // Inside another call the variable is already ours, and the user's file is already named.
    if (CLAUDE_ENV_FILE?.endsWith('/dist/bin/claude-env.sh')) return {CLAUDE_ENV_FILE: script};
    return {CLAUDE_ENV_FILE: script, SUBAGENT_BRIDGE_USER_ENV_FILE: CLAUDE_ENV_FILE};
  } catch {
    // A host that has bundled this package lacks the script. The agent can still add files by name.
    return {};
  }
}

/** Its sandbox makes these empty folders, also under `read-only`, and leaves them. Gives the way to remove those that are new. */
export function noteMissingFolders({cwd, origin}: Setup): () => Promise<void> | undefined {
  const projects = [cwd, origin ?? [], mainWorktreeOf(cwd) ?? []].flat();
  const missing = projects
    .flatMap(folder => ['.claude/.cc-writes', '.claude'].map(name => join(folder, name)))
    .filter(path => !existsSync(path));
  const remove = async (): Promise<void> => {
    for (const path of missing) await rmdir(path).catch(() => {});
  };
  return () => (missing.some(existsSync) ? remove() : undefined);
}

/** Claude Code takes that for the project when it works in a linked worktree. */
function mainWorktreeOf(cwd: string): string | undefined {
  const root = foldersUpFrom(cwd).find(folder => existsSync(join(folder, '.git'))) ?? cwd;
  try {
    const [, main] = /^gitdir: (.+)\/\.git\/worktrees\//.exec(readFileSync(join(root, '.git'), 'utf8')) ?? [];
    return main && resolve(root, main);
  } catch {
    // It is a folder, or there is no repository.
    return undefined;
  }
}
