// What a copy has, what it runs, and what is kept of it.
import {spawnSync} from 'node:child_process';
import {existsSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test, vi} from 'vitest';
import {PATIENCE} from '../rig/processes.js';
import {isAlive} from '../rig/stand-in.js';
import {repository, SHELL_AGENT, treeOf} from './repository.js';

const worktree = true;
const has = (program: string) => spawnSync(program, ['--version']).status === 0;
const keptBy = ({warnings}) => treeOf(/kept in (\S+)\. /.exec(warnings.join())[1]);
const IGNORING = `printf 'out/\\n.env\\nnode_modules/\\n*.local.md\\n' > .gitignore; echo .env > .worktreeinclude; echo a > a; commit; echo key > .env`;

test.each(['apply', 'discard'])('ignored work keeps its copy, and after %s is among the kept files', async step => {
  const {run, bridge, cli, sh} = repository(IGNORING);
  const first = await run('mkdir out; echo report > out/report.md; echo more >> .env', {worktree});
  expect(first).toMatchObject({warnings: [], changes: {files: [], ignored: ['.env', 'out/report.md']}});
  const {id} = await (await bridge.continue(first.id, {prompt: 'echo b > a'})).outcome;
  const ended = await bridge[step](id);
  expect(keptBy(ended)).toMatchObject({'/out/report.md': 'report\n', '/.env': 'key\nmore\n'});
  expect([existsSync(first.changes.worktree), sh('cat .env; ls')]).toEqual([false, 'key\na']);
  expect((await cli(['prune', '--older-than', '0'])).stdout).toContain(`Kept the call ${id} and its files`);
  expect(keptBy(ended)).toHaveProperty(['/out/report.md']);
});

test('caches, and what prepare and the check made, keep no copy', async () => {
  const {run, stateDir, bridge} = repository(IGNORING);
  const stages = {prepare: 'mkdir out; echo built > out/prepared', check: 'echo ran > out/checked; echo more >> .env'};
  const outcome = await run('mkdir -p node_modules/x out/__pycache__; touch node_modules/x/a out/__pycache__/b', {
    worktree,
    ...stages,
  });
  await bridge.close();
  expect([outcome.changes, outcome.warnings, treeOf(join(stateDir, 'worktrees'))]).toEqual([
    {files: []},
    [],
    {'/': ''},
  ]);
});

test("discard keeps the user's own later edits", async () => {
  const {run, bridge, sh} = repository();
  const {id, changes} = await run('echo c > c', {worktree});
  sh('sleep 0.02; echo mine >> c', changes.worktree);
  expect(keptBy(await bridge.discard(id))).toEqual({'/': '', '/c': 'c\nmine\n'});
});

test.each([
  ['all of it', 's/9/nine/', 'one 2 3 4 5 6 7 8 nine later', []],
  [
    'none of it, if it conflicts',
    's/1/uno/',
    'one 2 3 4 5 6 7 8 9 b',
    [expect.stringContaining('changes to a.txt conflict')],
  ],
])("a copy that is made again after the user's next commit has %s", async (_, edit, text, warnings) => {
  const {run, bridge, sh} = repository();
  const {id} = await run('sed -i s/1/one/ a.txt', {worktree});
  await bridge.discard(id);
  sh(`sed -i ${edit} a.txt; echo later > b.txt; commit`);
  const next = await (await bridge.continue(id, {prompt: 'cat a.txt b.txt | xargs'})).outcome;
  expect(next).toMatchObject({text: `${text}\n`, warnings});
  expect((await bridge.diff(next.id)).match(/^[-+]\w+/gm)).toEqual(['-1', '+one']);
});

test.each([{}, {base: 'HEAD'}])('ignored instructions hold in a copy, given %j', async more => {
  const {run} = repository(
    `${IGNORING}; echo AGENTS.md >> .git/info/exclude; mkdir src; touch src/a; commit; echo 1 > CLAUDE.local.md; echo 2 > src/AGENTS.md; echo 3 > other.local.md`,
  );
  expect(await run('cat *.local.md src/AGENTS.md', {worktree, ...more})).toMatchObject({
    text: '1\n2\n',
    changes: {files: []},
  });
});

const SITE = '~/venv/lib/python3/site-packages';

test.runIf(has('python3')).each([
  ['PYTHONPATH', ':', 'PYTHONPATH'],
  ['a path file', `echo $PWD/src > ${SITE}/app.pth`, 'an editable install'],
  [
    'a finder',
    `echo "MAPPING: dict[str, str] = {'app': '$PWD/src/app'}" > ${SITE}/__editable___app_finder.py`,
    'an editable install',
  ],
])("a check runs the copy's code, although %s leads to the original", async (name, install, named) => {
  const {run, cwd, home} = repository(
    `mkdir -p src/app ${SITE}; echo 'ok = True' > src/app/__init__.py; echo __pycache__ > .gitignore; commit; ${install}`,
  );
  vi.stubEnv(...(name === 'PYTHONPATH' ? [name, join(cwd, 'src')] : ['VIRTUAL_ENV', join(home, 'venv')]));
  // As Python does it: what is installed comes after PYTHONPATH.
  const check = `python3 -c 'import sys; sys.path.append("${cwd}/src"); import app; assert app.ok'`;
  const [broken, sound] = await Promise.all(
    ['False', '1'].map(value => run(`echo 'ok = ${value}' > src/app/__init__.py`, {worktree, check})),
  );
  expect(broken.error).toMatchObject({code: 'CHECK_FAILED', message: expect.stringMatching(`${named}.*--prepare`)});
  expect(sound).toMatchObject({ok: true, warnings: []});
});

test.runIf(has('git-crypt')).each([{}, {base: 'HEAD'}])('git-crypt works in a copy, given %j', async more => {
  const {run, bridge, sh} = repository(
    "git-crypt init; echo 'secret filter=git-crypt' > .gitattributes; echo plain > secret; commit",
  );
  const {id, text} = await run('echo more >> secret; git add secret; git status --short; cat secret', {
    worktree,
    ...more,
  });
  expect(text).toBe('M  secret\nplain\nmore\n');
  await bridge.apply(id, {branch: 'fix'});
  expect(sh('git show fix:secret | head -c 9 | tail -c 8; git cat-file --filters fix:secret')).toBe(
    'GITCRYPTplain\nmore',
  );
});

test.runIf(has('git-lfs'))('git apply takes the diff of files in Git LFS', async () => {
  const {run, bridge, sh, home, tree} = repository(
    "git lfs install --local; git lfs track '*.bin'; printf '\\0a' > a.bin; echo text | tee b.bin > c.bin; commit",
  );
  const {id} = await run("printf '\\0b' > a.bin; echo more >> b.bin; rm c.bin; printf '\\0d' > d.bin");
  const after = tree();
  writeFileSync(join(home, 'patch'), await bridge.diff(id));
  await bridge.undo(id);
  sh(`git apply ${home}/patch`);
  expect(tree()).toEqual(after);
});

test('apply --branch works in a sparse partial clone, and keeps the files that it lacks', async () => {
  const origin =
    'git init -q ~/origin; (cd ~/origin; mkdir in out; echo a > in/a; echo b > out/b; echo c > out/c; commit; git config uploadpack.allowFilter true)';
  const {run, bridge, sh} = repository(
    'git sparse-checkout set --sparse-index in',
    `${origin}; git clone -q --filter=blob:none --sparse file://$HOME/origin .`,
  );
  const {id} = await run('echo more >> in/a', {worktree});
  expect(await bridge.apply(id, {branch: 'fix'})).toMatchObject({ok: true, files: ['in/a']});
  expect(sh('git ls-tree -r --name-only fix | xargs; git show fix:in/a')).toBe('in/a out/b out/c\na\nmore');
});

test.each(['times out', 'loses its host'])(
  'a slow filter is ended with a call that %s while its copy is made',
  async ending => {
    const place = repository("echo a > a; commit; echo 'a filter=slow' > .gitattributes");
    const {start, cli, cwd, sh, pid} = place;
    writeFileSync(join(place.home, 'slow'), `#!/bin/sh\necho $$ > ${cwd}/pid\nexec sleep 600\n`, {mode: 0o755});
    sh('git config filter.slow.clean ~/slow');
    const timeout = new AbortController();
    const call =
      ending === 'times out'
        ? start(':', {worktree, signal: timeout.signal})
        : cli(['run', 'codex', ':', '--worktree', '--cwd', cwd, '--id', 'lost']);
    const filter = await pid();
    if (ending === 'times out') {
      timeout.abort(new DOMException('', 'TimeoutError'));
      expect([(await call.outcome).kind, isAlive(filter)]).toEqual(['timeout', false]);
    } else {
      call.kill('SIGKILL');
      await vi.waitUntil(() => !isAlive(filter), PATIENCE);
      await cli(['wait', 'lost']);
    }
    expect(sh('git worktree list | wc -l')).toBe('1');
  },
);

test.each([
  ['at once', undefined],
  ['after a follow-up', 'echo d > d'],
])('what was written in the copy during the check is kept by an apply %s', async (_, followUp) => {
  const {run, bridge, cli, sh, stateDir} = repository();
  const {id} = await run('echo agent >> b.txt', {
    worktree: true,
    check: '[ -e d ] || echo mine | tee -a b.txt > notes',
  });
  if (followUp) await cli(['continue', id, followUp, ...SHELL_AGENT]);
  expect((await bridge.apply(id)).warnings.at(-1)).toContain('b.txt, notes is not in the patch');
  expect([sh('cat b.txt'), sh('cat kept/*/*', stateDir)]).toEqual(['b\nagent', 'b\nagent\nmine\nmine']);
});

test('what was written in the copy during the check is kept if the agent changed nothing', async () => {
  const {run, sh, stateDir} = repository();
  const {changes, warnings} = await run(':', {worktree: true, check: 'echo mine > notes'});
  expect([changes, warnings]).toEqual([{files: []}, [expect.stringContaining('notes is not in the patch')]]);
  expect(sh('cat kept/*/*', stateDir)).toBe('mine');
});

test('a file that the preparation made and the agent changed is added by force', async () => {
  const {run, bridge, sh} = repository();
  const {id} = await run('echo agent >> lock', {worktree: true, prepare: 'echo made > lock'});
  expect(await bridge.apply(id)).toMatchObject({ok: false, warnings: [expect.stringContaining('has no lock')]});
  expect(await bridge.apply(id, {force: true})).toMatchObject({ok: true});
  expect(sh('cat lock')).toBe('made\nagent');
});

test('discard keeps the history of a repository in an ignored folder, and names a later commit', async () => {
  const {run, bridge, sh, stateDir} = repository('echo out/ > .gitignore; commit');
  const work =
    'git init -q out/r; cd out/r; echo 1 > f; git add f; git -c user.name=T -c user.email= commit -qm One; echo 2 > f';
  const {id, changes} = await run(work, {worktree: true});
  const commit = sh('git commit -q --allow-empty -m Mine; git rev-parse HEAD', changes.worktree);
  expect((await bridge.discard(id)).warnings.at(-1)).toContain(commit);
  expect(sh('cd kept/*/out/r; mkdir -p .git/refs; git show HEAD:f; cat f', stateDir)).toBe('1\n2');
});
