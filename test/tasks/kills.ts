import {existsSync, mkdirSync, symlinkSync} from 'node:fs';
import {join} from 'node:path';
import {expect, vi} from 'vitest';
import {CLI} from '../rig/command.js';
import {PATIENCE} from '../rig/processes.js';
import {processesIn} from '../rig/real-agents.js';
import {fixture} from '../rig/stand-in.js';
import {LINES} from '../workspace/repository.js';
import {APPROVES, finding, finds, project} from './rig.js';

/**
 * Runs a task with a failed check, a finding and a conflict, kills it with its journal's process at one call of git, and retries it.
 * Gives false if the task had no such call.
 */
export async function killedAtGit({when, command = '', number = 0, killsGit = false, isShort = command !== ''}) {
  const {play, task, node, sh, home, asUser, subjects, turns, lines, bridge, retry} = project(
    `${LINES} > a.txt; echo b > b.txt; echo out > .gitignore; commit First`,
  );
  const conflicting = asUser(`sed -i s/^1$/theirs/ a.txt; git commit -qam Second`);
  const work = ['sed -i s/^1$/ours/ a.txt; echo report > out', 'touch good', `rm b.txt; ${conflicting}`];
  const resolve = `${LINES} | sed s/^1$/both/ > a.txt`;
  const turnsOfAgent = isShort ? [`${resolve}; touch good; rm b.txt; echo report > out`] : [...work, resolve];
  play({codex: turnsOfAgent, first: `if test -e b.txt; then ${finds(finding('Remove b'))}\nelse ${APPROVES}\nfi`});
  const bin = join(home, 'bin');
  mkdirSync(bin);
  symlinkSync(fixture('tasks/git').replace(/mjs$/, 'sh'), join(bin, 'git'));
  const log = join(home, 'gits');
  const env = {
    ...{PATH: `${bin}:${process.env.PATH}`, REAL_GIT: sh('command -v git'), KILL_LOG: log},
    ...{KILL_WHEN: when, KILL_COMMAND: command, KILL_NUMBER: String(number), KILL_GIT: killsGit ? '1' : ''},
  };
  const noteTree = `(export GIT_INDEX_FILE=${home}/index; git add -A; git write-tree > ${home}/passed)`;
  await node([CLI, ...task('--land', '--review', 'first', '--check', `test -e good && ${noteTree}`, '--id', 'it')], {
    env,
  });
  const wasKilled = existsSync(`${log}.killed`);
  await vi.waitFor(() => expect(processesIn(home)).toEqual([]), PATIENCE);

  const lost = await bridge.get('it');
  const outcome = await retry('it');
  expect(outcome, `${lines('gits', home).at(-1)}\n${JSON.stringify([lost.error, outcome.error])}`).toMatchObject({
    ok: true,
  });
  expect(outcome.landed).toEqual({branch: 'main', commit: sh('git rev-parse main')});
  expect(subjects()).toEqual(['Fix the parser', ...(isShort ? [] : ['Second']), 'First']);
  expect(sh('git rev-parse main^{tree}')).toBe(lines('passed', home)[0]);
  expect(sh('head -1 a.txt; ls; git status --short; find .git -name "*.lock"; git worktree list | wc -l')).toBe(
    'both\na.txt\ngood\n1',
  );
  expect(turns('codex')).toHaveLength(turnsOfAgent.length);
  expect(sh(`cat ${home}/state/kept/*/out | sort -u`)).toBe('report');
  expect(await bridge.list({unlanded: true})).toEqual([]);
  return wasKilled;
}
