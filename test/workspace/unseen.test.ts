// The user's work that git does not see, and the work of others in the same folder.
import {existsSync, readdirSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test, vi} from 'vitest';
import {PATIENCE} from '../rig/processes.js';
import {nextEvent, standIn} from '../rig/stand-in.js';
import {script} from '../rig/working.js';
import {listOf, repository, SHELL_AGENT, treeOf} from './repository.js';

const saying = (words: string) => expect.arrayContaining([expect.stringContaining(words)]);
const SECRET = 'KEY=only-here';
const WITH_ENV = `printf '.env\\ndata/\\nnode_modules/\\n*.log\\n' > .gitignore; echo a > a; commit; echo ${SECRET} > .env`;

test.each([
  ['overwrites', 'echo KEY=other > .env', ['.env']],
  ['deletes', 'rm .env', ['.env']],
  ['moves', 'mv .env settings', ['.env', 'settings']],
  ['moves over a committed one', 'mv .env a', ['.env', 'a']],
])('an ignored file that the agent %s is named, shown nowhere, and restored', async (_, work, ignored) => {
  const {run, bridge, cli, tree, home} = repository(WITH_ENV);
  const before = tree();
  const {id, changes, warnings} = await run(work);
  const after = tree();
  expect([changes, warnings]).toEqual([{files: [], ignored}, []]);
  expect(await cli(['diff', id])).toMatchObject({stdout: '', stderr: expect.stringContaining('The ignored .env')});
  expect((await cli(['show', id])).stdout).toContain('ignored files changed: .env');
  await cli(['export', id, 'call.sqlite']);
  expect(readFileSync(join(home, 'call.sqlite'), 'latin1')).not.toContain(SECRET);
  expect([(await bridge.undo(id)).files, tree()]).toEqual([ignored, before]);
  expect([(await bridge.apply(id)).files, tree()]).toEqual([ignored, after]);
});

test.each([
  ['a copy of a .env', '', 'cp .env backup'],
  ['a .env in an ignored folder that is worked in', 'data', 'echo B=1 >> .env'],
  ['a large ignored file that was moved', '', 'mv big.log moved'],
])('%s is in no diff', async (_, folder, work) => {
  const {run, bridge, cwd} = repository(
    `${WITH_ENV}; mkdir data; cp .env data; yes ${SECRET} | head -c 2M > big.log; sleep 0.02`,
  );
  const {id, changes} = await run(work, {cwd: join(cwd, folder)});
  expect([changes.files, changes.ignored.length > 0, await bridge.diff(id)]).toEqual([[], true, '']);
});

test('a file stays ignored in a conversation whose earlier call has changed the rules', async () => {
  const {run, bridge, cli} = repository(`echo .env > .worktreeinclude; ${WITH_ENV}`);
  const {id} = await run(': > .gitignore; echo A=1 >> .env', {worktree: true});
  expect(await cli(['continue', id, 'echo B=1 >> .env', ...SHELL_AGENT])).toMatchObject({exitCode: 0});
  expect((await bridge.diff(id)).match(/^diff .*/gm)).toEqual(['diff --git a/.gitignore b/.gitignore']);
});

test('a deletion of another file does not explain one that came out of an ignored folder', async () => {
  const {run, bridge} = repository(`${WITH_ENV}; mkdir data; echo only > data/key; sleep 0.02`);
  const {id} = await run('mv data/key key; rm a');
  await expect(bridge.undo(id)).rejects.toThrow('key came from a place that the patch does not cover');
});

test.each([
  ['a folder that was renamed', 'git mv src lib'],
  ['a file that was renamed and edited', 'mv src/a new; echo 10 >> new'],
])('undo takes back %s', async (_, work) => {
  const {run, bridge, tree} = repository('mkdir src; seq 9 > src/a; echo b > src/b; commit; sleep 1.1');
  const before = tree();
  const {id} = await run(work);
  expect(await bridge.undo(id)).toMatchObject({
    ok: true,
    warnings: expect.not.arrayContaining([expect.stringContaining('Left')]),
  });
  expect(tree()).toEqual(before);
});

test('an ignored folder that has gone, and an ignored file too large to keep, are named; a cache is not', async () => {
  const {run, bridge} = repository(
    `${WITH_ENV}; mkdir data node_modules; touch data/a node_modules/a; truncate -s 2M big.log`,
  );
  const {id, warnings} = await run('rm -r data node_modules big.log');
  const named = [expect.stringContaining('folder data/ has gone'), expect.stringContaining('file big.log has changed')];
  expect([warnings, (await bridge.undo(id)).warnings]).toEqual([named, named]);
});

test('an ignored file that has changed again holds no undo up', async () => {
  const {run, bridge, sh} = repository(`${WITH_ENV}; echo 1 > app.log`);
  const {id} = await run('echo 2 > app.log; echo b > a');
  sh('echo 3 > app.log');
  expect(await bridge.undo(id)).toMatchObject({ok: true, files: ['a'], warnings: saying('ignored app.log')});
  expect(sh('cat app.log')).toBe('3');
});

test.each([
  ['is in no repository', ':', '', '.', ''],
  ['its repository ignores', 'git init -q', 'echo scratch > .gitignore; commit', 'scratch/notes', 'scratch/notes/'],
])('a folder that %s has a patch and an undo', async (_, init, setUp, folder, prefix) => {
  const files = 'echo a > a; echo b > b; mkdir node_modules; touch node_modules/x; git init -q lib; echo c > lib/c';
  const {run, bridge, cwd, tree} = repository(`${setUp}\nmkdir -p ${folder}; cd ${folder}; ${files}`, init);
  const before = tree();
  const outcome = await run('echo more | tee -a a lib/c > new; rm b', {cwd: join(cwd, folder)});
  expect(outcome.warnings).toEqual([]);
  expect(listOf(outcome)).toEqual([
    `modified ${prefix}a`,
    `deleted ${prefix}b`,
    `modified ${prefix}lib/c`,
    `added ${prefix}new`,
  ]);
  expect(await bridge.diff(outcome.id)).toContain(' a\n+more');
  await bridge.undo(outcome.id);
  expect(tree()).toEqual(before);
});

test('past the size for such a folder, the call warns before its prompt goes out', async () => {
  const {cwd, stateDir} = repository('truncate -s 129M large', ':');
  const bridge = standIn('changes/shell', {stateDir});
  const events = [];
  const call = bridge.start({provider: 'codex', prompt: ':', cwd, permissions: 'full'});
  call.on('event', ({type, message}) => events.push(message ?? type));
  expect((await call.outcome).warnings).toEqual(saying('more than 5,000 files or 128 MiB'));
  expect(events.slice(0, 2)).toEqual([expect.stringContaining('no patch and no undo'), 'started']);
});

test('the prompt waits for the first snapshot, while the agent starts', async () => {
  const {cwd, stateDir, home, sh} = repository();
  const script = `#!/bin/sh\nuntil [ -e ${home}/go ] || [ ! -e ${home} ]; do sleep 0.02; done\nexec ${sh('command -v git')} "$@"`;
  writeFileSync(join(home, 'git'), script, {mode: 0o755});
  vi.stubEnv('PATH', `${home}:${process.env.PATH}`);
  const seen = [];
  const bridge = standIn('changes/shell', {stateDir, onFact: ({type, action}) => seen.push(action ?? type)});
  const call = bridge.start({provider: 'codex', prompt: 'echo c > c', cwd, permissions: 'full'});
  await vi.waitUntil(() => seen.includes('session'), PATIENCE);
  await bridge.get(call.id);
  expect(seen).not.toContain('start');
  writeFileSync(join(home, 'go'), '');
  expect((await call.outcome).changes.files).toMatchObject([{path: 'c'}]);
});

test('undo names an added folder as not covered', async () => {
  const {run, bridge, home, sh, cwd} = repository(`mkdir src ~/other; echo a > a; commit`);
  const {id} = await run('echo b > a', {addDirs: [join(home, 'other'), join(cwd, 'src')], permissions: 'full'});
  expect((await bridge.undo(id)).warnings).toEqual([expect.stringContaining(`folder ${home}/other is not covered`)]);
  expect(sh('cat a')).toBe('a');
});

test('undo leaves and names what the user changed while no tool ran, and takes it by force', async () => {
  const {cwd, home, stateDir, sh, cli, tree} = repository();
  const bridge = standIn('turn/works', {stateDir});
  const before = tree();
  const cue = join(home, 'cue');
  const steps = script(['tool', 'seq 3 > made'], ['say', 'Done'], ['until', cue]);
  const call = bridge.start({provider: 'codex', prompt: steps, cwd, permissions: 'full'});
  await nextEvent(call, 'text');
  sh(`sleep 0.05; echo mine >> a.txt; echo mine > notes; sleep 0.02; rm b.txt; touch ${cue}`);
  const {id} = await call.outcome;
  const withMine = tree();
  expect((await cli(['undo', id, '--dry-run'])).stdout).toBe('Would change 2 files:\n  b.txt\n  made');
  expect(tree()).toEqual(withMine);
  expect(await bridge.undo(id)).toMatchObject({
    files: ['b.txt', 'made'],
    warnings: [
      expect.stringContaining('Left as it is: a.txt, notes.'),
      expect.stringContaining('Brought back: b.txt.'),
    ],
  });
  expect(sh('tail -qn1 a.txt notes; ls')).toBe('mine\nmine\na.txt\nb.txt\nnotes');
  await bridge.undo(id, {force: true});
  expect(tree()).toEqual(before);
  await bridge.apply(id);
  expect(tree()).toEqual(withMine);
});

test('undo of one of two calls that worked side by side leaves the files of the other', async () => {
  const {cwd, home, stateDir, sh} = repository();
  const bridge = standIn('turn/works', {stateDir});
  const start = (...steps) => bridge.start({provider: 'codex', prompt: script(...steps), cwd, permissions: 'full'});
  const [cue, end] = [join(home, 'cue'), join(home, 'end')];
  const first = start(['until', cue], ['tool', 'echo 1 > one'], ['say', 'Done'], ['until', end]);
  await nextEvent(first, 'started');
  const said = nextEvent(first, 'text');
  const second = start(['tool', `echo 2 > two; touch ${cue}`], ['say', 'Done'], ['until', end]);
  await Promise.all([said, nextEvent(second, 'text')]);
  writeFileSync(end, '');
  await Promise.all([first.outcome, second.outcome]);
  expect(await bridge.undo(first.id)).toMatchObject({files: ['one'], warnings: saying('Left as it is: two.')});
  expect(await bridge.undo(second.id)).toMatchObject({files: ['two']});
  expect(sh('ls')).toBe('a.txt\nb.txt');
});

test("apply gives back what the user wrote into the agent's file during the check", async () => {
  const {start, bridge, sh, home, tree} = repository();
  const before = tree();
  const call = start('echo agent > new; sed -i s/1/agent/ a.txt', {
    check: `touch ${home}/checking; until [ -e ${home}/cue ]; do sleep 0.02; done`,
    checkPermissions: 'full',
  });
  await vi.waitUntil(() => existsSync(join(home, 'checking')), PATIENCE);
  sh(`echo mine >> new; sed -i s/2/mine/ a.txt; touch ${home}/cue`);
  await call.outcome;
  const after = tree();
  for (const [step, expected] of [
    ['undo', before],
    ['undo', before],
    ['apply', after],
  ]) {
    expect(await bridge[step](call.id)).toMatchObject({ok: true});
    expect(tree()).toEqual(expected);
  }
});

test('undo says how to unstage what the agent staged, and nothing of what the user had', async () => {
  const {run, bridge, sh} = repository('echo a | tee a > b; commit; echo mine >> b; git add b');
  const {id} = await run('echo agent | tee -a a b > new; git add a new');
  expect((await bridge.undo(id)).warnings).toEqual([expect.stringMatching(/staged a, new, .*git restore --staged/)]);
  sh('git restore --staged a new');
  expect(sh('git status --short')).toBe('M  b');
});

test('two apply at once keep both edits of each file, also from two state directories', async () => {
  const {run, cli, sh, home, cwd} = repository('mkdir src; for n in $(seq 60); do seq 9 > src/$n; done; commit');
  const other = ['--state-dir', join(home, 'other')];
  const one = await run('sed -i s/1/one/ src/*', {worktree: true});
  await cli([
    'run',
    'codex',
    'sed -i s/9/nine/ src/*',
    ...SHELL_AGENT,
    '--permissions',
    'full',
    '--worktree',
    '--cwd',
    cwd,
    '--id',
    'two',
    ...other,
  ]);
  expect(await Promise.all([cli(['apply', one.id]), cli(['apply', 'two', ...other])])).toMatchObject([
    {exitCode: 0},
    {exitCode: 0},
  ]);
  expect(sh('cat src/* | grep -c "one\\|nine"; ls .git | grep -c lock || :')).toBe('120\n0');
});

test('Ctrl-C during an apply leaves all of it or none, and no litter', async () => {
  const {run, cli, cwd, tree} = repository('mkdir src; touch src/a; commit');
  const {id, changes} = await run('for n in $(seq 1500); do echo $n > src/$n; done', {worktree: true});
  const [before, after] = [tree(), treeOf(changes.worktree)];
  const applying = cli(['apply', id]);
  await vi.waitUntil(() => readdirSync(join(cwd, 'src')).length > 1 && applying.kill('SIGINT'), {
    ...PATIENCE,
    interval: 1,
  });
  const {exitCode} = await applying;
  expect([exitCode, tree()]).toEqual(exitCode === 0 ? [0, after] : [1, before]);
  expect([(await cli(['apply', id])).exitCode, tree()]).toEqual([0, after]);
});

test('work whose check failed is applied only by force', async () => {
  const {run, bridge, sh} = repository();
  const {id} = await run('echo c > c', {worktree: true, check: 'false'});
  for (const how of [{}, {branch: 'fix'}])
    await expect(bridge.apply(id, how)).rejects.toThrow(/check .* failed.*--force/);
  expect(await bridge.apply(id, {force: true})).toMatchObject({files: ['c']});
  expect(sh('git branch --list fix')).toBe('');
});

test('with the state directory in the repository itself, the patch is right', async () => {
  const {cli, cwd, sh} = repository();
  const here = ['--state-dir', cwd, '--json'];
  for (const flags of [[], ['--worktree']]) {
    const work = `echo c >> b.txt; echo d > new${flags.length}`;
    const outcome = JSON.parse(
      (await cli(['run', 'codex', work, ...SHELL_AGENT, '--permissions', 'full', '--cwd', cwd, ...flags, ...here]))
        .stdout,
    );
    expect([listOf(outcome), outcome.warnings]).toEqual([['modified b.txt', `added new${flags.length}`], []]);
  }
  expect(sh('ls worktrees/*/*')).toBe('a.txt\nb.txt\nnew0\nnew1');
});
