// A state directory of format 1, with all that its release kept of calls' files. tools/record/release-files.ts wrote it.
import {execFileSync} from 'node:child_process';
import {existsSync, readdirSync, readFileSync, statSync, writeFileSync} from 'node:fs';
import {join, resolve} from 'node:path';
import {expect, onTestFinished, test} from 'vitest';
import {createSystem} from '../../src/process/system.js';
import {openDatabase, rowOf} from '../../src/store/sqlite.js';
import {fixture} from '../rig/stand-in.js';
import {listOf, repository, treeOf, workspacesIn} from '../workspace/repository.js';

const RECORDED = '/home/recorded';
const [HERE] = createSystem().platform.places();

/** Unpacked into the test's home, as if that had been its place, on this machine before its last start. */
function released() {
  const place = repository('', ':');
  const {home, stateDir} = place;
  // The rig's own `sql` would keep the journal open, as a running call does.
  const inJournal = work => {
    const database = openDatabase(join(stateDir, 'journal.sqlite'), {timeout: 10_000});
    const result = work(database);
    database.close();
    return result;
  };
  const sql = text => inJournal(database => database.exec(text));
  execFileSync('tar', ['-xzf', resolve('fixtures/releases/b2a467e/files.tar.gz'), '--no-same-owner', '-C', home]);
  const files = readdirSync(home, {recursive: true}).filter(path =>
    /(?:\.json|\/\.git|\/gitdir|\/alternates)$/.test(path),
  );
  for (const file of files.map(path => join(home, path)).filter(each => statSync(each).isFile())) {
    const text = readFileSync(file, 'utf8').replaceAll(RECORDED, home);
    // Unpacking has given every file the present time.
    writeFileSync(file, text.replace(/"(closedAt|takenAt)":\d+/g, `"$1":${Date.now() + 1}`));
  }
  for (const [table, column] of [
    ['calls', 'heading'],
    ['requests', 'json'],
    ['outcomes', 'json'],
  ])
    sql(`UPDATE ${table} SET ${column} = replace(${column}, '${RECORDED}', '${home}')`);
  sql(`UPDATE calls SET host = json_set(host, '$.machine', '${HERE.machine}', '$.boot', 'an earlier one')`);
  const sh = (name: string, text: string) => place.sh(text, join(home, name));
  return {
    ...place,
    sh,
    sql,
    version: () => inJournal(database => rowOf(database, 'user_version', 'FROM pragma_user_version')[0]),
  };
}

test('patches, undo and apply of the folder itself work as they would have', async () => {
  const {bridge, sh, version, stateDir} = released();
  expect(await bridge.diff('place')).toMatch(/-1\n\+one[\s\S]*deleted file[\s\S]*GIT binary patch/);
  expect(version()).toBe(2);
  expect(await bridge.undo('place')).toEqual({ok: true, files: ['a', 'b', 'new/c'], conflicts: [], warnings: []});
  expect(sh('place', 'git status --short; ls')).toBe('a\nb');
  expect((await bridge.undo('undone')).files).toEqual([]);
  await bridge.apply('undone');
  expect(sh('undone', 'xargs < a')).toBe('one 2 3 4 5 6 7 8 mine');
  await bridge.undo('checked');
  expect(sh('checked', 'git status --short')).toBe('?? d');
  await bridge.apply('checked');
  expect(sh('checked', 'cat c')).toBe('agent\ncheck');
  await bridge.close();
  expect(readdirSync(join(stateDir, 'changes'), {recursive: true}).filter(path => /json|open/.test(path))).toEqual([]);
});

test('copies can be continued, applied and undone, and their ignored files are kept', async () => {
  const {bridge, sh, json} = released();
  expect((await json(['show', 'waiting-1'])).conversation).toEqual(['waiting-1', 'waiting-2']);
  const next = await (await bridge.continue('waiting-1', {prompt: 'cat out/report; echo c > c'})).outcome;
  expect(next).toMatchObject({text: 'report\n', warnings: []});
  const {files, warnings} = await bridge.apply('waiting-1');
  expect([files, sh('waiting', 'head -1 a; git worktree list | wc -l')]).toEqual([['a', 'b', 'c'], 'one\n1']);
  expect(treeOf(/kept in (\S+)\. /.exec(warnings.join())[1])).toEqual({
    '/': '',
    '/out/': '',
    '/out/report': 'report\n',
  });
  expect([(await bridge.undo('applied')).files, (await bridge.undo('discarded')).files]).toEqual([['a'], []]);
  expect((await bridge.apply('discarded')).files).toEqual(['a']);
});

test('what a server and the command had noted of a call is its metadata', async () => {
  const {bridge, sql} = released();
  sql(`UPDATE calls SET heading = json_set(heading, '$.detachedBy', 'mcp') WHERE id = 'place';
    UPDATE requests SET json = json_set(json, '$.detachedBy', 'mcp', '$.program', json('{"bin": "mine", "hasArgs": true}'))
    WHERE call = (SELECT seq FROM calls WHERE id = 'place')`);
  expect(await bridge.list({metadata: {bridge_detachedBy: 'mcp'}})).toMatchObject([{id: 'place'}]);
  expect((await bridge.inspect('place')).request.metadata).toEqual({
    bridge_detachedBy: 'mcp',
    bridge_startedBy: 'mcp',
    bridge_bin: 'mine',
    bridge_hasArgs: 'true',
  });
});

test('a call whose host was lost is settled with its changes', async () => {
  const {bridge, sh} = released();
  expect(listOf(await bridge.get('lost'))).toEqual(['modified b', 'deleted untracked']);
  await bridge.undo('lost', {force: true});
  expect(sh('lost', 'cat b untracked')).toBe('b\nmine');
});

test('the 30 days begin at the migration, and not for work that exists nowhere else', async () => {
  const {bridge, stateDir} = released();
  const ids = ['place', 'undone', 'applied', 'waiting-1', 'waiting-2', 'discarded'];
  const leftAfter = async days => {
    await workspacesIn(stateDir, days * 86_400_000).prune(0, false);
    const patches = await Promise.allSettled(ids.map(id => bridge.diff(id)));
    return ids.filter((_, index) => patches[index].status === 'fulfilled');
  };
  expect(await leftAfter(1000)).toEqual(ids);
  expect(await leftAfter(1029)).toEqual(ids);
  expect(await leftAfter(1031)).toEqual(['waiting-1', 'waiting-2', 'discarded']);
});

test('while a call of the older release runs, it says so and changes nothing', async () => {
  const {cli, stateDir, version} = released();
  const older = openDatabase(join(stateDir, 'journal.sqlite'));
  onTestFinished(() => void (older.isOpen && older.close()));
  older.exec('SELECT 1 FROM calls');
  const before = treeOf(join(stateDir, 'changes'));
  expect(await cli(['list'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('still running the call lost'),
  });
  expect([version(), treeOf(join(stateDir, 'changes'))]).toEqual([1, before]);

  older.exec("UPDATE calls SET state = 'settled'");
  expect((await cli(['diff', 'place'])).exitCode).toBe(0);
  expect(() => older.exec('SELECT ending FROM calls')).toThrow('no such column');
});

test.each([1, 12, 30])(
  'a migration that is killed as it reads its document number %i is done again, whole',
  async count => {
    const {node, bridge, version, home} = released();
    const env = {KILL_AT: `readFileSync ${count} ${home}/state/changes`};
    const killed = await node(['--import', fixture('changes/kill-at'), resolve('dist/bin/cli.js'), 'list'], {env});
    expect([killed.signal, version()]).toEqual(['SIGKILL', 1]);
    expect((await bridge.apply('waiting-2')).files).toEqual(['a', 'b']);
  },
);

test('one that is killed after its commit has lost nothing', async () => {
  const {node, bridge, version, home} = released();
  const env = {KILL_AT: `rmSync 5 ${home}/state/changes`};
  const killed = await node(['--import', fixture('changes/kill-at'), resolve('dist/bin/cli.js'), 'list'], {env});
  expect([killed.signal, version()]).toEqual(['SIGKILL', 2]);
  expect((await bridge.undo('place')).files).toHaveLength(3);
});

test('a damaged document costs its own patch and no other, and several processes migrate at once', async () => {
  const {cli, stateDir} = released();
  const folders = readdirSync(join(stateDir, 'changes')).map(name => join(stateDir, 'changes', name));
  const folder = folders.find(
    each => existsSync(join(each, 'call.json')) && readFileSync(join(each, 'call.json'), 'utf8').includes('"place"'),
  );
  writeFileSync(join(folder, 'account.json'), '{"changes": [');
  expect(await Promise.all(['place', 'undone', 'applied'].map(id => cli(['diff', id])))).toMatchObject([
    {exitCode: 2, stderr: expect.stringContaining('damaged')},
    {exitCode: 0},
    {exitCode: 0},
  ]);
});

test('the work in a copy can land', async () => {
  const {bridge, sh} = released();
  sh('waiting', 'git config user.name T; git config user.email t@example.invalid; git branch target');
  const {landed} = await (await bridge.land('waiting-1', {onto: 'target'})).outcome;
  expect(sh('waiting', `git show --format= --name-only ${landed.commit}; git show target:a | head -1`)).toBe(
    'a\nb\none',
  );
});
