import {existsSync, readdirSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test, vi} from 'vitest';
import {LINES, listOf, repository, treeOf} from './repository.js';

const worktree = true;
const LIVED_IN = `printf '.env\\nbuild/\\n' > .gitignore; echo .env > .worktreeinclude; mkdir src build; ${LINES} > src/a; echo b > b; echo c > c; commit
  sed -i s/9/mine/ src/a; git add src/a; rm c; echo new > untracked; ln -s b link; echo key > .env; echo out > build/out`;

test("a worktree starts with the user's work and the included files, and its changes reach the folder only by apply", async () => {
  const {run, bridge, cwd, sh, tree} = repository(LIVED_IN);
  const [before, status] = [tree(), sh('git status --short')];
  const script = 'git -C .. status --short; pwd; cat ../build/ready; sed -i s/1/agent/ a';
  const {id, text, changes, warnings} = await run(script, {
    worktree,
    cwd: join(cwd, 'src'),
    prepare: 'mkdir ../build; echo yes > ../build/ready',
  });
  expect([text, warnings]).toEqual([`${status}\n${changes.worktree}/src\nyes\n`, []]);
  expect(changes.files).toEqual([{path: 'src/a', status: 'modified', added: 1, removed: 1}]);
  expect(treeOf(changes.worktree)).toMatchObject({'/.env': 'key\n', '/link': '-> b'});
  expect(treeOf(changes.worktree)).not.toHaveProperty(['/build/out']);
  expect((await bridge.undo(id)).files).toEqual([]);
  expect(tree()).toEqual(before);

  expect(await bridge.apply(id)).toMatchObject({ok: true, files: ['src/a'], warnings: []});
  expect([sh('xargs < src/a'), existsSync(changes.worktree), sh('git worktree list | wc -l')]).toEqual([
    'agent 2 3 4 5 6 7 8 mine',
    false,
    '1',
  ]);
  await bridge.undo(id);
  expect(tree()).toEqual(before);
});

test("apply --branch commits the call's changes alone, and touches neither the folder nor the index", async () => {
  const {run, bridge, sh, tree} = repository(`git config core.autocrlf true; ${LIVED_IN}`);
  const before = [tree(), sh('git status --short')];
  const {id} = await run("sed -i s/1/agent/ src/a; rm b; printf 'd\\r\\n' > d", {worktree, label: 'Count anew'});
  await expect(bridge.apply(id, {branch: 'a..b'})).rejects.toThrow(/cannot be the name/);
  expect((await bridge.apply(id, {branch: 'fix'})).files).toEqual(['b', 'd', 'src/a']);
  expect(await bridge.apply(id, {branch: 'fix'})).toMatchObject({ok: true, files: []});
  expect(sh('git log --format=%s fix; git diff --name-status HEAD fix; git show fix:src/a fix:d | xargs')).toBe(
    'Count anew\nWork\nD\tb\nA\td\nM\tsrc/a\nagent 2 3 4 5 6 7 8 9 d',
  );
  expect([tree(), sh('git status --short')]).toEqual(before);

  const next = await run('sed -i s/mine/agent/ src/a', {worktree});
  await expect(bridge.apply(next.id, {branch: 'fix'})).rejects.toThrow(/exists/);
  expect(await bridge.apply(next.id, {branch: 'other'})).toMatchObject({ok: false, conflicts: ['src/a']});
  expect(existsSync(next.changes.worktree)).toBe(true);
});

test('base starts it at a commit, and one that names none fails the call before any agent', async () => {
  const {run, bridge, sh} = repository('echo old > a; commit Old; echo new > a; commit; echo mine > b');
  const {id, text} = await run('cat *; echo c > c', {worktree, base: 'HEAD~'});
  await bridge.apply(id, {branch: 'fix'});
  expect([text, sh('git log --format=%s fix~')]).toEqual(['old\n', 'Old']);
  expect((await run(':', {worktree, base: 'none'})).error).toMatchObject({
    code: 'PREPARE_FAILED',
    message: expect.stringContaining('names no commit'),
  });
});

test('ten worktrees are made at once, also before the first commit, and those without work go by themselves', async () => {
  const {run, sh, bridge, stateDir} = repository('echo a > a');
  const outcomes = await Promise.all([...Array(10).keys()].map(n => run(n % 2 ? `cp a ${n}` : 'cat a', {worktree})));
  expect(outcomes.map(outcome => [outcome.ok, outcome.warnings, listOf(outcome)])).toEqual(
    outcomes.map((_, n) => [true, [], n % 2 ? [`added ${n}`] : []]),
  );
  await Promise.all(outcomes.map(({id}) => bridge.apply(id)));
  await bridge.close();
  expect([sh('ls | xargs; git worktree list | wc -l'), readdirSync(join(stateDir, 'worktrees'))]).toEqual([
    '1 3 5 7 9 a\n1',
    [],
  ]);
});

test('a worktree stays while it has a new commit, or edits that its patch lacks, until it is discarded', async () => {
  const {run, bridge, sh, cli} = repository();
  const committed = await run('git commit -q --allow-empty -m Agent', {worktree});
  const edited = await run('echo c > c', {worktree});
  sh('sleep 0.02; echo mine > later', edited.changes.worktree);
  expect((await bridge.apply(edited.id)).warnings.join()).toContain('later changed in it after the call');
  for (const {id, changes} of [committed, edited]) {
    expect(existsSync(changes.worktree)).toBe(true);
    expect([
      (await cli(['discard', id])).exitCode,
      (await cli(['discard', id])).exitCode,
      existsSync(changes.worktree),
    ]).toEqual([0, 0, false]);
  }
  expect(await bridge.diff(edited.id)).toContain('+c');
});

test('prune keeps and names a worktree with unapplied changes or a live call, and takes the first only by force', async () => {
  const {run, start, cli, pause, paused, sh} = repository();
  const done = await run('echo c > c', {worktree});
  const live = start(pause, {worktree});
  await paused();
  const prune = async (...flags) => (await cli(['prune', '--older-than', '0', ...flags])).stdout;
  const kept = await prune();
  for (const words of ['Deleted 0', `${done.id} and its worktree ${done.changes.worktree}`, live.id])
    expect(kept).toContain(words);
  expect(await prune('--force')).toMatch(new RegExp(`^Deleted 1 call.\\nKept the call ${live.id}.*$`));
  expect([existsSync(done.changes.worktree), sh('git worktree list | wc -l')]).toEqual([false, '2']);
});

test('undo of a call that was never applied leaves the same change of another call', async () => {
  const {run, bridge, sh} = repository();
  const [one, other] = await Promise.all([0, 1].map(() => run('echo c > c', {worktree})));
  await bridge.apply(one.id);
  expect([(await bridge.undo(other.id)).warnings.join(), sh('cat c')]).toEqual([
    expect.stringContaining('was not applied'),
    'c',
  ]);
});

test('a worktree stays while another call works in it, and new files that the old rules ignored are kept', async () => {
  const {run, start, bridge, pause, paused} = repository('echo lib > .gitignore; commit');
  const hidden = await run(': > .gitignore; mkdir lib; echo work > lib/a', {worktree});
  const [, kept] = /lib\/a is not in the patch.* kept in (\S+)\. /.exec(
    (await bridge.apply(hidden.id)).warnings.join(),
  );
  expect(treeOf(kept)).toMatchObject({'/lib/a': 'work\n'});
  const {id, changes} = await run('echo c > c', {worktree});
  const inside = start(pause, {cwd: changes.worktree});
  await paused();
  await expect(bridge.discard(id)).rejects.toThrow(`${inside.id} is working in that worktree`);
  await bridge.apply(id);
  expect(existsSync(changes.worktree)).toBe(true);
});

test("in a git hook, neither the agent nor the check reaches the user's index from a worktree", async () => {
  const {run, cwd, sh} = repository();
  vi.stubEnv('GIT_INDEX_FILE', join(cwd, '.git/index'));
  expect(
    await run('echo c > c; git add c', {worktree, check: 'git rm -q --cached b.txt', checkPermissions: 'full'}),
  ).toMatchObject({ok: true});
  expect(sh('git status --short')).toBe('');
});
