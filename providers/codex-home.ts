// Codex's settings, for its own provider and for its ACP adapter.

import {readFile, stat} from 'node:fs/promises';
import {join} from 'node:path';
import type {AfterLeaving} from '../src/provider.js';
import type {Variables} from './home.js';
import {homeIn} from './home.js';
import {foldersUpFrom, IS_WINDOWS} from './paths.js';

const OF_THE_SYSTEM = IS_WINDOWS ? join(process.env.ProgramData ?? 'C:\\ProgramData', 'OpenAI', 'Codex') : '/etc/codex';
const SETTINGS = ['config.toml', 'hooks.json', 'managed_config.toml', 'requirements.toml'];
/** A plugin's hook runs only once config.toml trusts it, under a key that names the event. */
const LAST_WORK = /session_?end|^\s*\[?otel\b/im;

export const CODEX_PROJECT_FILES = ['config.toml', 'hooks.json', 'hooks', 'rules', 'agents'].map(
  name => `.codex/${name}`,
);

export function codexHomeIn(env: Variables): string {
  return env.CODEX_HOME || join(homeIn(env), '.codex');
}

/** Where Codex may find settings, the user's own first. */
export function configFoldersOf(codexHome: string, cwd: string): string[] {
  const ofProject = foldersUpFrom(cwd).map(folder => join(folder, '.codex'));
  return codexHome ? [...new Set([codexHome, OF_THE_SYSTEM, ...ofProject])] : [];
}

/**
 * Once its input is closed, Codex ends its MCP servers and waits two seconds for their process groups, which only their own
 * uncollected zombies keep alive. Only then does it run SessionEnd hooks and flush its telemetry. Rejects if a file cannot be read.
 */
export async function codexAfterLeaving(codexHome: string, cwd: string): Promise<AfterLeaving | undefined> {
  const files = configFoldersOf(codexHome, cwd).flatMap(folder => SETTINGS.map(name => join(folder, name)));
  const texts = await Promise.all(files.map(readSettings));
  return texts.some(text => LAST_WORK.test(text)) ? 'works' : files.length > 0 ? 'idles' : undefined;
}

/** Empty if there is no such file. */
export async function readSettings(file: string): Promise<string> {
  const found = await stat(file).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error;
  });
  // A read of a named pipe might never end.
  return found?.isFile() ? readFile(file, 'utf8') : '';
}
