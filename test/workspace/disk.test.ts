// What stays in the state directory, and for how long.
import {readdirSync, statSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {repository, workspacesIn} from './repository.js';

const DAY_MS = 86_400_000;

function storedBytes(stateDir: string) {
  const files = readdirSync(join(stateDir, 'changes'), {recursive: true}).map(name =>
    statSync(join(stateDir, 'changes', name)),
  );
  return files.filter(stats => stats.isFile()).reduce((sum, {size}) => sum + size, 0);
}

test('only the contents that a patch needs are kept', async () => {
  const {run, bridge, stateDir} = repository('echo a > a; commit; head -c 3M /dev/urandom > untracked');
  await run(':');
  await run('touch untracked; echo bb > a');
  await bridge.close();
  expect(storedBytes(stateDir)).toBe('a\nbb\n'.length);
});

test('patches that were made in place, applied or undone expire after 30 days, and other work never does', async () => {
  const {run, bridge, stateDir} = repository();
  const inCopy = name => run(`echo ${name} > ${name}`, {worktree: true, id: name});
  await run('echo 1 > place', {id: 'place'});
  await Promise.all(['applied', 'undone', 'discarded', 'waiting'].map(inCopy));
  for (const [step, id] of [
    ['apply', 'applied'],
    ['apply', 'undone'],
    ['undo', 'undone'],
    ['discard', 'discarded'],
  ])
    await bridge[step](id);
  const leftAfter = async days => {
    const later = workspacesIn(stateDir, days * DAY_MS);
    await later.close('another call', {hasRun: true});
    await later.held();
    const ids = ['place', 'applied', 'undone', 'discarded', 'waiting'];
    const patches = await Promise.all(ids.map(id => bridge.diff(id).catch(({message}) => message)));
    await later.end();
    return ids.filter((id, index) => !patches[index].includes('has expired') && patches[index].includes(`b/${id}`));
  };
  expect(await leftAfter(29)).toHaveLength(5);
  expect(await leftAfter(31)).toEqual(['discarded', 'waiting']);
  expect(await leftAfter(5000)).toEqual(['discarded', 'waiting']);
  await bridge.close();
  expect(storedBytes(stateDir)).toBe('discarded\nwaiting\n'.length);
});

test('a damaged record stops neither prune nor the next call', async () => {
  const {run, cli, sql, stateDir, bridge} = repository();
  await run('echo c > c', {id: 'damaged'});
  await run('echo d > d', {worktree: true});
  sql("UPDATE steps SET notes = '{'");
  expect((await cli(['diff', 'damaged'])).exitCode).toBe(1);
  expect(await run('echo e > e')).toMatchObject({ok: true, warnings: []});
  await bridge.close();
  expect((await cli(['prune', '--older-than', '0', '--force'])).stdout).toBe('Deleted 3 calls.');
  expect([storedBytes(stateDir), readdirSync(join(stateDir, 'worktrees')), sql('SELECT * FROM workspaces')]).toEqual([
    0,
    [],
    [],
  ]);
});
