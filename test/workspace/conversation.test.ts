import {existsSync, rmSync} from 'node:fs';
import {expect, test} from 'vitest';
import {listOf, repository} from './repository.js';

function conversation(script?: string) {
  const place = repository(script);
  const next = async (id, prompt, more = {}) => (await place.bridge.continue(id, {prompt, ...more})).outcome;
  return {...place, next, begin: (prompt, more = {}) => place.run(prompt, {worktree: true, ...more})};
}

test('the calls share a worktree, each has its own patch, and apply and undo take them all', async () => {
  const {begin, next, bridge, sh, tree, cli} = conversation();
  const before = tree();
  const first = await begin('sed -i s/1/one/ a.txt; echo new > new.txt; mkdir dir; touch dir/brief');
  const second = await next(first.id, 'sed -i s/one/uno/ a.txt; rm -r b.txt dir');
  const third = await next(second.id, 'pwd');
  expect([listOf(second), listOf(third)]).toEqual([['modified a.txt', 'deleted b.txt', 'deleted dir/brief'], []]);
  expect([third.text.trim(), third.changes.worktree]).toEqual([first.changes.worktree, first.changes.worktree]);
  expect(await bridge.diff(second.id, {own: true})).toContain('-one\n+uno');
  expect(await bridge.diff(second.id)).toContain('-1\n+uno');
  expect((await cli(['diff', first.id, '--all'])).stdout).toContain('-1\n+uno');
  expect((await cli(['diff', third.id, '--all', '--stat'])).stdout).toMatch(/3 files \+2 -2$/);
  expect(tree()).toEqual(before);

  expect(await bridge.apply(first.id)).toMatchObject({
    files: ['a.txt', 'b.txt', 'new.txt'],
    warnings: [expect.stringContaining(third.id)],
  });
  expect(sh('head -1 a.txt; ls; git worktree list | wc -l')).toBe('uno\na.txt\nnew.txt\n1');
  expect(await bridge.apply(third.id)).toMatchObject({ok: true, files: []});
  await bridge.undo(second.id);
  expect(tree()).toEqual(before);
});

test.each([
  ['discarded', ({bridge}, {id}) => bridge.discard(id)],
  ['deleted by hand', (_, {changes}) => rmSync(changes.worktree, {recursive: true})],
  ['put on a branch', ({bridge}, {id}) => bridge.apply(id, {branch: 'work'})],
  ['applied and undone', ({bridge}, {id}) => bridge.apply(id).then(() => bridge.undo(id))],
])('a worktree that was %s is made again at its place, with the changes and prepared', async (_, remove) => {
  const place = conversation('seq 9 > a.txt; echo b > b.txt; echo built > .gitignore; commit');
  const {begin, next, bridge, sh} = place;
  const first = await begin('sed -i s/1/one/ a.txt; rm b.txt; ln -s a.txt link', {prepare: 'touch built'});
  await remove(place, first);
  sh('sed -i s/9/nine/ a.txt; echo mine > mine.txt');
  const second = await next(first.id, 'sed -i s/2/two/ a.txt; pwd; ls; head -1 link');
  expect(second).toMatchObject({text: `${first.changes.worktree}\na.txt\nbuilt\nlink\nmine.txt\none\n`, warnings: []});
  expect(await bridge.apply(second.id)).toEqual({
    ok: true,
    files: ['a.txt', 'b.txt', 'link'],
    conflicts: [],
    warnings: [],
  });
  expect(sh('echo $(cat a.txt); git worktree list | wc -l')).toBe('one two 3 4 5 6 7 8 nine\n1');
});

test('after an apply it starts from the folder, and the next apply takes only what is new', async () => {
  const {begin, next, bridge, sh} = conversation();
  const idle = await begin('true', {base: 'HEAD'});
  const first = await next(idle.id, 'sed -i s/1/one/ a.txt');
  await bridge.apply(first.id);
  sh('sed -i s/one/mine/ a.txt');
  const second = await next(first.id, 'head -1 a.txt; sed -i s/mine/ours/ a.txt');
  expect(second.text).toBe('mine\n');
  expect(await bridge.apply(second.id)).toMatchObject({ok: true, files: ['a.txt'], warnings: []});
  expect(sh('head -1 a.txt')).toBe('ours');
});

test('a call that never runs loses no work, and nothing is applied or removed while one does', async () => {
  const {begin, next, bridge, pause, paused, sh} = conversation();
  const first = await begin('echo new > new.txt');
  expect(await next(first.id, 'true', {prepare: 'false'})).toMatchObject({error: {code: 'PREPARE_FAILED'}});
  const running = await bridge.continue(first.id, {prompt: `echo more >> new.txt; ${pause}`});
  await paused();
  for (const method of ['apply', 'discard', 'undo'])
    await expect(bridge[method](first.id)).rejects.toThrow(`${running.id} is still`);
  expect(await bridge.diff(first.id)).toContain('+new');
  await bridge.cancel(running.id);
  await bridge.apply(running.id);
  expect(sh('cat new.txt')).toBe('new\nmore');
});

test("the user's own edit between two calls is named, and keeps the worktree", async () => {
  const {begin, next, bridge, sh} = conversation();
  const first = await begin('echo new > new.txt');
  sh('echo mine > mine.txt', first.changes.worktree);
  const second = await next(first.id, 'rm new.txt');
  expect(second.warnings).toEqual([expect.stringContaining('mine.txt changed in the worktree')]);
  expect((await bridge.apply(second.id)).warnings).toEqual([expect.stringMatching(/stays.*mine\.txt/)]);
  await bridge.discard(first.id);
  expect(existsSync(first.changes.worktree)).toBe(false);
});

test('a prune of the earlier calls leaves the last one whole', async () => {
  const {begin, next, bridge, sh, cli} = conversation();
  const first = await begin('echo new > new.txt');
  const second = await next(first.id, 'echo b2 > b.txt');
  await cli(['prune', '--older-than', '0']);
  expect((await bridge.list()).map(({id}) => id)).toEqual([second.id]);
  const third = await next(second.id, 'cat new.txt');
  await bridge.apply(third.id, {branch: 'work'});
  expect(sh('git diff --name-only HEAD work')).toBe('b.txt\nnew.txt');
});
