import {readdir} from 'node:fs/promises';
import {join} from 'node:path';
import type {AgentOptions, Provider} from '../../src/provider.js';
import {codexHomeIn} from '../codex-home.js';
import {variablesOf} from '../home.js';

const FOLDERS_DEEP = 3;

/** Each is `sessions/<year>/<month>/<day>/rollout-<time>-<id>.jsonl`. */
export function savedSessions(options: AgentOptions): Provider['sessions'] {
  const folder = (): string => join(codexHomeIn(variablesOf(options)), 'sessions');
  /** The newest day first, where a running session nearly always is. */
  async function find(id: string, below = '', depth = 0): Promise<string | undefined> {
    const names = (await readdir(join(folder(), below)).catch(() => [])).sort().reverse();
    for (const name of names) {
      const path = `${below}${name}`;
      const found =
        depth < FOLDERS_DEEP ? await find(id, `${path}/`, depth + 1) : name.endsWith(`-${id}.jsonl`) && path;
      if (found) return found;
    }
    return undefined;
  }
  return {folder, find: id => find(id)};
}
