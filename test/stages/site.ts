import {existsSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, vi} from 'vitest';
import {openDatabase} from '../../src/journal/sqlite.js';
import {scratchFolder} from '../command.js';
import {endAfterTest, PATIENCE} from '../process/machine.js';
import {standIn} from '../stand-in.js';

/** A state directory and a working folder, which any number of bridges can share. */
export function site() {
  const home = scratchFolder();
  const stateDir = join(home, 'state');
  const cwd = scratchFolder();
  const lines = (name, folder = cwd) =>
    existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8').split('\n').slice(0, -1) : [];
  return {
    home,
    stateDir,
    cwd,
    lines,
    attempts: () => lines('attempts').map(line => JSON.parse(line)),
    bridge: (options = {}) => standIn('stages/fails-in-turn', {stateDir, ...options}),
    request: (more = {}) => ({provider: 'codex', prompt: 'answer answer answer', cwd, ...more}),
    /** Waits for the pid that a command writes to the file `pid`. */
    async pid() {
      await vi.waitFor(() => expect(lines('pid')).toHaveLength(1), PATIENCE);
      return endAfterTest([Number(lines('pid')[0])])[0];
    },
    sql(statement) {
      const database = openDatabase(join(stateDir, 'journal.sqlite'), {timeout: 10_000});
      const rows = database.prepare(statement).all();
      database.close();
      return rows;
    },
  };
}
