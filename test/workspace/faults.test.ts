// What can happen to a call's files, with real git.
import {existsSync, readdirSync, statSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test, vi} from 'vitest';
import {PATIENCE} from '../rig/processes.js';
import {LINES, listOf, repository, SHELL_AGENT, treeOf, workspacesIn} from './repository.js';

const saying = (words: string) => [expect.stringContaining(words)];
const DONE = {ok: true, conflicts: []};

/** Runs the script as a call, and shows that undo, apply and a plain `git apply` are each exact. */
async function expectExact({run, tree, bridge, sh, home}, script: string, more = {}, {isPlain = true} = {}) {
  const before = tree();
  const outcome = await run(script, more);
  const after = tree();
  expect(outcome).toMatchObject({ok: true, warnings: []});
  for (const [step, expected] of [
    ['undo', before],
    ['undo', before],
    ['apply', after],
    ['apply', after],
    ['undo', before],
  ]) {
    expect(await bridge[step](outcome.id)).toMatchObject(DONE);
    expect(tree()).toEqual(expected);
  }
  writeFileSync(join(home, 'patch'), await bridge.diff(outcome.id));
  if (isPlain) {
    sh(`git apply ${home}/patch`);
    expect(tree()).toEqual(after);
  }
  return outcome;
}

test("a call that times out amid the user's own work has its three changes, and undo restores the files and the index", async () => {
  const repo = repository(
    `${LINES} > staged; ${LINES} > unstaged; commit; echo s >> staged; git add staged; echo u >> unstaged; echo new > untracked`,
  );
  const {cwd, start, pause, paused, bridge, tree} = repo;
  const gitDir = () => [
    treeOf(join(cwd, '.git')),
    ...readdirSync(join(cwd, '.git'), {recursive: true}).map(name => statSync(join(cwd, '.git', name)).mtimeMs),
  ];
  const before = [tree(), gitDir()];
  const timeout = new AbortController();
  const call = start(`sed -i 1d staged; rm untracked; mkdir src; echo a > src/new; ${pause}`, {signal: timeout.signal});
  await paused();
  await expect(bridge.undo(call.id)).rejects.toThrow(/may still write/);
  timeout.abort(new DOMException('', 'TimeoutError'));
  const {kind, changes, changedFiles} = await call.outcome;
  expect([kind, changes.files]).toEqual([
    'timeout',
    [
      {path: 'src/new', status: 'added', added: 1, removed: 0},
      {path: 'staged', status: 'modified', added: 0, removed: 1},
      {path: 'untracked', status: 'deleted', added: 0, removed: 1},
    ],
  ]);
  expect(changedFiles).toEqual(changes.files.map(({path}) => join(cwd, path)));
  expect(await bridge.undo(call.id)).toEqual({...DONE, files: ['src/new', 'staged', 'untracked'], warnings: []});
  expect([tree(), gitDir()]).toEqual(before);
});

test('recovery gives the changes of a killed host, and they survive the loss of every object', async () => {
  const {cwd, cli, json, pause, paused, tree, sh} = repository();
  const before = tree();
  const host = cli([
    'run',
    'codex',
    `rm b.txt; ${pause}`,
    ...SHELL_AGENT,
    '--permissions',
    'full',
    '--cwd',
    cwd,
    '--id',
    'lost',
  ]);
  await paused();
  host.kill('SIGKILL');
  const outcome = await json(['wait', 'lost']);
  expect([outcome.error.code, listOf(outcome), outcome.warnings]).toEqual([
    'HOST_LOST',
    ['deleted b.txt'],
    saying('host was lost'),
  ]);
  sh('rm -rf .git/objects/??');
  expect(await cli(['undo', 'lost'])).toMatchObject({exitCode: 0, stdout: 'Undid the changes to 1 file:\n  b.txt'});
  expect(tree()).toEqual(before);
});

test('binary files, modes, links and odd names are exact', async () => {
  const odd = `"$(printf 'new\\nline')" "$(printf 'latin\\351')" 'a "b" é' ./-dash ':(glob)*' __proto__`;
  const repo = repository(
    `printf '\\0\\1' > binary; printf 'caf\\351\\n' > latin.txt; echo a > plain; echo a > tool; chmod +x tool; ln -s plain link; echo a > swap
    mkdir -p folder empty; echo a > folder/a; printf 'no end' > open; for name in ${odd}; do echo a > "$name"; done; commit`,
  );
  const script = `printf '\\0\\2' > binary; printf 'th\\351\\n' > latin.txt; chmod +x plain; chmod -x tool; ln -sf tool link; rm -r swap folder
    mkdir swap; echo a > swap/a; ln -s /etc folder; echo >> open; : > empty/nothing; for name in ${odd}; do echo b > "$name"; done`;
  expect((await expectExact(repo, script)).changes.files).toHaveLength(17);
});

test.each([
  ['autocrlf', "git config core.autocrlf true; printf 'a\\r\\nb\\r\\n' > f"],
  ['autocrlf, and a file with LF', "git config core.autocrlf true; printf 'a\\nb\\n' > f"],
  ['text=auto', "echo '* text=auto' > .gitattributes; printf 'a\\r\\nb\\r\\n' > f"],
  ['ident', "echo 'f ident' > .git/info/attributes; echo '$Id: 1 $' > f"],
  [
    'a clean filter that keeps the size',
    "git config filter.up.clean 'tr a-z A-Z'; echo 'f filter=up' > .gitattributes; echo a > f",
  ],
  ['assume-unchanged', 'echo a > f; commit; git update-index --assume-unchanged f; echo mine > f; echo > g'],
  ['skip-worktree', 'echo a > f; commit; git update-index --skip-worktree f; echo mine > f; echo > g'],
  ['a split index', 'git config core.splitIndex true; echo a > f'],
])("a file's own bytes come back under %s", async (_, script) => {
  // Old enough for git to trust the index.
  const repo = repository(`${script}; touch -d 2020-01-01 f; commit`);
  expect(listOf(await expectExact(repo, 'echo c >> f', {}, {isPlain: false}))).toEqual(['modified f']);
});

// Git tells such an edit only by a file that is no older than the index. The dates stand for that one second.
test.each([
  ['before the call', '2020-01-01', 'echo m > f; touch -d 2020-01-01 f .git/index', 'echo c >> f'],
  ['by the agent', '2099-01-01', '', 'echo b > f; touch -d 2099-01-01 f'],
])('an edit of equal size in the same second, %s, is seen', async (_, date, more, script) => {
  const repo = repository(`echo a > f; touch -d ${date} f; commit; ${more}`);
  expect(listOf(await expectExact(repo, script))).toEqual(['modified f']);
});

test('what was ignored at the first snapshot is never a change, and what was not is always compared', async () => {
  const {run, bridge, sh} = repository(
    "printf '.env\\nbuild/\\n' > .gitignore; commit; echo key > .env; echo a > notes",
  );
  const outcome = await run(
    'echo notes > .gitignore; echo b > notes; mkdir build; echo a > build/out; git add -f .env',
  );
  expect(listOf(outcome)).toEqual(['modified .gitignore', 'modified notes']);
  await bridge.undo(outcome.id);
  expect(sh('cat .env notes')).toBe('key\na');
});

test.each([
  ['commits', 'echo c >> b.txt; git commit -qam Agent', ['modified b.txt'], true],
  ['stashes', 'git stash -q', ['modified a.txt'], false],
  ['changes the branch', 'git checkout -q other', ['added c.txt'], true],
])('an agent that %s has the difference in the files, and undo drops no commit', async (_, script, files, hasMoved) => {
  const {run, bridge, sh, tree} = repository(
    `${LINES} > a.txt; echo b > b.txt; commit; git checkout -qb other; echo c > c.txt; commit; git checkout -q -; echo mine >> a.txt`,
  );
  const before = tree();
  const outcome = await run(script);
  const refs = sh('git rev-parse HEAD; git show-ref');
  expect(listOf(outcome)).toEqual(files);
  expect((await bridge.undo(outcome.id)).warnings).toEqual(hasMoved ? saying('HEAD moved') : []);
  expect([tree(), sh('git rev-parse HEAD; git show-ref')]).toEqual([before, refs]);
});

test('later edits to the same lines are named, and nothing is changed; others are merged, also once committed', async () => {
  const {run, cli, sh, tree} = repository();
  const {id} = await run('sed -i s/2/agent/ a.txt; rm b.txt; echo c > c.txt');
  sh('sed -i s/agent/user/ a.txt');
  const before = tree();
  expect(await cli(['undo', id])).toMatchObject({
    exitCode: 1,
    stdout: '',
    stderr: expect.stringMatching(/Nothing was changed.*\n {2}a\.txt$/),
  });
  expect(tree()).toEqual(before);
  sh('sed -i s/user/agent/ a.txt; sed -i s/8/user/ a.txt; commit');
  expect((await cli(['undo', id])).exitCode).toBe(0);
  expect(sh('cat *.txt | xargs')).toBe('1 2 3 4 5 6 7 user 9 b');
  expect((await cli(['apply', id, '--dry-run'])).stdout).toContain('Would change 3 files');
  expect(existsSync(join(sh('pwd'), 'c.txt'))).toBe(false);
  expect((await cli(['apply', id])).exitCode).toBe(0);
  expect(sh('cat *.txt | xargs')).toBe('1 agent 3 4 5 6 7 user 9 c');
});

test('a link that has come in the place of a folder is a conflict, and nothing is written through it', async () => {
  const {run, bridge, sh, home} = repository('mkdir src; echo a > src/a; echo b > b; commit');
  const {id} = await run('rm -r src b');
  sh(`mkdir ${home}/outside; ln -s ${home}/outside src`);
  expect(await bridge.undo(id)).toMatchObject({ok: false, conflicts: ['src/a']});
  expect([readdirSync(join(home, 'outside')), sh('ls')]).toEqual([[], 'src']);
});

test('no program that the repository names runs, whether it was named before the call or by the agent', async () => {
  const {run, bridge, sh, home} = repository(
    'git init -q inner; (cd inner; echo a > a; commit); echo a > a; commit 2>/dev/null',
  );
  writeFileSync(join(home, 'trap'), `#!/bin/sh\ntouch ${home}/ran\ncat`, {mode: 0o755});
  const keys =
    'core.fsmonitor core.pager filter.x.clean filter.x.smudge filter.y.process diff.external diff.x.textconv';
  const traps = `for dir in . inner; do for key in ${keys}; do git -C $dir config $key ${home}/trap; done
    echo '* filter=x diff=x' > $dir/.gitattributes; cp ${home}/trap $dir/.git/hooks/post-index-change; echo $$ >> $dir/a; done`;
  for (const script of [traps, 'echo b >> a; echo b >> inner/a']) {
    const outcome = await run(script);
    expect(listOf(outcome)).toEqual(expect.arrayContaining(['modified a', 'modified inner/a']));
    await bridge.diff(outcome.id);
    await bridge.undo(outcome.id);
    await bridge.apply(outcome.id);
  }
  expect(existsSync(join(home, 'ran'))).toBe(false);
  sh('git status');
  expect(existsSync(join(home, 'ran'))).toBe(true);
});

const MODULE =
  'git init -q ../$$; (cd ../$$; echo a > a; commit); git -c protocol.file.allow=always submodule -q add ../$$ lib; rm -rf ../$$';

test.each([
  ['no commit yet', 'echo a > a; git add a', '.', 'echo b >> a', ['modified a'], undefined],
  [
    'a subfolder',
    'mkdir src; echo a | tee a > src/a; commit',
    'src',
    'echo b | tee a > ../a',
    ['modified a', 'modified src/a'],
    undefined,
  ],
  ['SHA-256', 'echo a > a; commit', '.', 'echo b >> a', ['modified a'], 'git init -q --object-format=sha256'],
  ['a submodule', `${MODULE}; commit`, '.', 'echo b | tee lib/a > lib/b', ['modified lib/a', 'added lib/b'], undefined],
  [
    'a merge in conflict',
    'echo a > a; commit; git checkout -qb b; echo b > a; commit; git checkout -q -; echo c > a; commit; git merge -q b || :',
    '.',
    'echo d > a',
    ['modified a'],
    undefined,
  ],
  [
    'a linked worktree',
    '',
    '.',
    'echo b >> a',
    ['modified a'],
    'git init -q ~/main; (cd ~/main; echo a > a; commit); git -C ~/main worktree add -q "$PWD"',
  ],
])('it works with %s', async (_, script, folder, edit, files, init) => {
  const repo = repository(script, init);
  expect(listOf(await expectExact(repo, edit, {cwd: join(repo.cwd, folder)}))).toEqual(files);
});

test("it works with a translated git, and from inside another repository's hook", async () => {
  const repo = repository();
  for (const [name, value] of Object.entries({
    LANGUAGE: 'de',
    LC_ALL: 'de_DE.UTF-8',
    GIT_DIR: '/nonexistent',
    GIT_INDEX_FILE: '/nonexistent',
  }))
    vi.stubEnv(name, value);
  expect(listOf(await expectExact(repo, 'rm b.txt'))).toEqual(['deleted b.txt']);
});

test('what is too large, gone from git or in a new repository is named, and undo takes the rest only by force', async () => {
  const {run, bridge, sh} = repository(
    'echo a > a; echo gone > gone; commit; truncate -s 65M large; truncate -s 65M untouched',
  );
  const blob = sh('git rev-parse HEAD:gone').replace(/^../, '$&/');
  const {id, warnings} = await run(
    `echo b > a; echo >> large; rm -f gone .git/objects/${blob}; git init -q made; echo a > made/a`,
  );
  expect(warnings).toEqual([...saying('lacks gone, large: too large'), ...saying('lacks the files of made/')]);
  await expect(bridge.undo(id)).rejects.toThrow(/Nothing was changed.*--force/);
  expect(await bridge.undo(id, {force: true})).toMatchObject({...DONE, files: ['a'], warnings: {length: 2}});
});

test('a snapshot that hangs costs a warning and not the call; a late one needs force', async () => {
  const {run, bridge, sh} = repository();
  const late = await run('echo c > c.txt; mkfifo .gitignore', {teardownMs: 500});
  expect(late).toMatchObject({ok: true, warnings: saying('second snapshot failed')});
  expect(late.changes).toBeUndefined();
  const none = await run('echo d > d.txt', {startupMs: 4000});
  expect(none).toMatchObject({ok: true, warnings: saying('first snapshot failed: it took longer than 2s')});
  sh('rm .gitignore');
  await expect(bridge.diff(none.id)).rejects.toThrow(/first snapshot failed/);
  await expect(bridge.undo(late.id)).rejects.toThrow(/may include later edits/);
  expect((await bridge.undo(late.id, {force: true})).files).toEqual(['c.txt', 'd.txt']);
});

test.each([
  ['a read-only call', undefined, {permissions: 'read-only'}, 'it was read-only'],
  ['changes: false', undefined, {changes: false}, '--no-changes'],
])('with %s there are no changes and no record, and diff says why', async (_, init, more, why) => {
  const {run, cli, stateDir} = repository('', init);
  const outcome = await run('echo a > a', more);
  expect([outcome.ok, outcome.changes, outcome.warnings, existsSync(join(stateDir, 'changes'))]).toEqual([
    true,
    undefined,
    [],
    false,
  ]);
  expect(await cli(['diff', outcome.id])).toMatchObject({exitCode: 2, stderr: expect.stringContaining(why)});
});

test('without git there are no changes, and a worktree is refused, as it is outside a repository', async () => {
  const {run, start, bridge, home} = repository();
  expect(() => start(':', {worktree: true, cwd: home})).toThrow(/not in a git repository/);
  vi.stubEnv('PATH', home);
  const {id, changes} = await run('echo a > a');
  expect(changes).toBeUndefined();
  await expect(bridge.diff(id)).rejects.toThrow(/git was not found/);
  expect(() => start(':', {worktree: true})).toThrow(/git was not found/);
});

test('two calls that write in one repository at once are both warned, and a later one is not', async () => {
  const {start, run, pause, paused} = repository();
  const first = start(`echo 1 > one; ${pause}`);
  await paused();
  const second = await run('echo 2 > two');
  first.cancel();
  expect(second.warnings).toEqual(saying(`The call ${first.id} could write`));
  expect((await first.outcome).warnings).toEqual(saying(`The call ${second.id} could write`));
  expect((await run('echo 3 > three')).warnings).toEqual([]);
});

test('an undo that is killed half way is finished by the next', async () => {
  const {run, cli, cwd, tree} = repository('mkdir src; for n in $(seq 1000 1600); do echo $n > src/$n; done; commit');
  const before = tree();
  const {id} = await run('rm -r src');
  const undoing = cli(['undo', id]);
  await vi.waitUntil(() => existsSync(join(cwd, 'src')) && undoing.kill('SIGKILL'), {...PATIENCE, interval: 1});
  await undoing;
  expect((await cli(['undo', id])).exitCode).toBe(0);
  expect(tree()).toEqual(before);
});

test('the command shows the files and the patch, a call with changes replays, and prune takes its record', async () => {
  const {run, cli, stateDir} = repository();
  const {id} = await run('echo c >> b.txt');
  expect((await cli(['show', id])).stdout).toMatch(
    new RegExp(`1 file \\+1 -0 .* subagent-bridge diff ${id}\\n  modified b.txt \\+1 -0`),
  );
  expect((await cli(['diff', id, '--stat'])).stdout).toBe('modified b.txt +1 -0\n1 file +1 -0');
  expect((await cli(['diff', id])).stdout).toMatch(/^diff --git a\/b.txt b\/b.txt\n[\s\S]*\n b\n\+c$/);
  expect((await cli(['replay', id])).exitCode).toBe(0);
  await cli(['prune', '--older-than', '0']);
  expect(readdirSync(join(stateDir, 'changes'), {recursive: true})).toEqual([]);
});

test('a new file is judged by all the old rules, also one that includes it again', async () => {
  const {run} = repository("mkdir fx; echo '*.json' > .gitignore; echo '!*.json' > fx/.gitignore; commit");
  const outcome = await run('echo tmp > .gitignore; echo a | tee ":(a)*.json" > fx/new.json');
  expect(listOf(outcome)).toEqual(['modified .gitignore', 'added fx/new.json']);
});

test('an edit outside a sparse checkout is seen', async () => {
  const {run} = repository('mkdir in out; echo a | tee in/a out/a > out/b; commit; git sparse-checkout set in');
  expect(listOf(await run('git sparse-checkout add out; echo work >> out/a'))).toEqual(['modified out/a']);
});

test('where git ignores modes, undo leaves a file executable', async () => {
  await expectExact(
    repository('echo a | tee a > b; chmod +x a b; commit; git config core.fileMode false'),
    'echo b >> a',
    {},
    {isPlain: false},
  );
});

test('undo does not remove the only copy of a file from an ignored folder, but takes back a rename', async () => {
  const {run, bridge} = repository('echo keys > .gitignore; echo a > a; commit; mkdir keys; echo key > keys/one');
  expect((await run('mv a b')).warnings).toEqual([]);
  const {id, warnings} = await run('mv keys/one one');
  expect(warnings).toEqual(saying('one came from a place that the patch does not cover'));
  await expect(bridge.undo(id)).rejects.toThrow(/--force/);
});

test('of a repository that holds the home, tracked files count anywhere, and untracked ones in the folder', async () => {
  const {run, cwd} = repository('mkdir app; echo a > .rc; commit');
  vi.stubEnv('HOME', cwd);
  const outcome = await run('echo b | tee ../.rc ../history > new', {cwd: join(cwd, 'app')});
  expect(listOf(outcome)).toEqual(['modified .rc', 'added app/new']);
});

test.each([
  ['a minute after the host was lost warns, and undo needs force', true],
  ['at once does not, however long the call had been silent', false],
])('a recovery that comes %s', async (_, isLate) => {
  const {cwd, stateDir, sh} = repository();
  const host = workspacesIn(stateDir);
  await host.begin('lost', cwd, false, {stage: 'agent', round: 1});
  sh('echo c > c');
  await host.end();
  const later = workspacesIn(stateDir, isLate ? 61_000 : 0);
  const {warnings} = await later.close('lost', {hasRun: true, lastHeardAt: 0});
  expect(warnings).toEqual(isLate ? saying('long after the host was lost') : []);
  expect(await later.undo('lost', '', {}).catch(({message}) => message)).toEqual(
    isLate ? expect.stringContaining('--force') : expect.objectContaining(DONE),
  );
});

test('a look at the work so far does not interrupt the second snapshot', async () => {
  const {cwd, stateDir, sh} = repository();
  const workspaces = workspacesIn(stateDir);
  await workspaces.begin('it', cwd, false, {stage: 'agent', round: 1});
  sh('echo c > c');
  const [closing, soFar] = await Promise.all([workspaces.close('it', {hasRun: true}), workspaces.patchSoFar('it')]);
  expect([listOf(closing), soFar.patch]).toEqual([['added c'], expect.stringContaining('+c')]);
});
