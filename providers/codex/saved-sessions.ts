// Each session is `sessions/<year>/<month>/<day>/rollout-<time>-<id>.jsonl`, or has that name in `archived_sessions`.
import {mkdir, readdir, readFile, rename} from 'node:fs/promises';
import {basename, join} from 'node:path';
import type {AgentOptions, Provider} from '../../src/provider.js';
import {codexHomeIn} from '../codex-home.js';
import {variablesOf} from '../home.js';

const FOLDERS_DEEP = 3;
const ARCHIVE = 'archived_sessions';
const DAY = /^rollout-(\d{4})-(\d\d)-(\d\d)T.*/;

export function savedSessions(options: AgentOptions): Provider['sessions'] {
  const home = (): string => codexHomeIn(variablesOf(options));
  const folder = (): string => join(home(), 'sessions');
  /** The newest day first, where a running session nearly always is. */
  async function find(id: string, below = '', depth = 0): Promise<string | undefined> {
    const names = (await readdir(join(folder(), below)).catch(() => [])).sort().reverse();
    for (const name of names) {
      const path = `${below}${name}`;
      const found = depth < FOLDERS_DEEP ? await find(id, `${path}/`, depth + 1) : isFileOf(id, name) && path;
      if (found) return found;
    }
    return undefined;
  }
  return {
    folder,
    find: async id => (await find(id)) ?? (await findArchived(id, home()))?.replace(DAY, '$1/$2/$3/$&'),
    read: path => readFile(join(folder(), path)).catch(() => readFile(join(home(), ARCHIVE, basename(path)))),
  };
}

/**
 * Keeps threads out of the user's `codex resume --last`, once Codex has gone. Its own `thread/archive` moves the same
 * files, but first waits two seconds for its MCP servers, and a Codex that was killed cannot be asked.
 */
export async function archive(files: string[], codexHome: string): Promise<void> {
  const folder = join(codexHome, ARCHIVE);
  await mkdir(folder, {recursive: true});
  // A thread that had no turn has no file.
  await Promise.allSettled(files.map(file => rename(file, join(folder, basename(file)))));
}

/** The name of its file. */
export async function findArchived(id: string, codexHome: string): Promise<string | undefined> {
  const names = await readdir(join(codexHome, ARCHIVE)).catch(() => []);
  return names.find(name => isFileOf(id, name));
}

function isFileOf(id: string, name: string): boolean {
  return name.endsWith(`-${id}.jsonl`);
}
