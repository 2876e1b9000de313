import {stat} from 'node:fs/promises';
import {join} from 'node:path';
import type {AgentOptions, Provider} from '../../src/provider.js';
import {variablesOf} from '../home.js';
import {namesIn} from './project/files.js';
import {configDirOf} from './project/layout.js';

/** Each is `projects/<a name for its working folder>/<id>.jsonl`. */
export function savedSessions(options: AgentOptions): Provider['sessions'] {
  const folder = (): string => join(configDirOf(variablesOf(options), '.'), 'projects');
  return {
    folder,
    // A session that has been in several folders may be under each.
    async find(id) {
      const paths = (await namesIn(folder())).map(project => `${project}/${id}.jsonl`);
      const times = await Promise.all(
        paths.map(async path => (await stat(join(folder(), path)).catch(() => undefined))?.mtimeMs ?? 0),
      );
      const newest = Math.max(0, ...times);
      return newest > 0 ? paths[times.indexOf(newest)] : undefined;
    },
  };
}
