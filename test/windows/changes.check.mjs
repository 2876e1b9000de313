import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {existsSync, mkdirSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {test} from 'node:test';
import {matches, runWords, site} from './rig.mjs';

const EDITS = `fs.appendFileSync('src/a b.txt', 'more\\r\\n'); fs.writeFileSync('src/né w.txt', 'new\\r\\n'); fs.rmSync('old.txt')`;
const WRITES = ['--permissions', 'workspace-write', '--id', 'one'];
const FILES = [
  {path: 'old.txt', status: 'deleted'},
  {path: 'src/a b.txt', status: 'modified'},
  {path: 'src/né w.txt', status: 'added'},
];

/** As Git for Windows leaves one: CRLF in the files and LF in the commit. The user has an edit of their own. */
function repository(context) {
  const place = site(context);
  const {cwd, home, env} = place;
  const git = (...args) => execFileSync('git', args, {cwd, env, encoding: 'utf8', stdio: 'pipe'});
  writeFileSync(
    join(home, '.gitconfig'),
    '[user]\r\nname = Check\r\nemail = check@example.com\r\n[core]\r\nautocrlf = true\r\n',
  );
  const script = join(home, 'edit.cjs');
  writeFileSync(script, `const fs = require('fs'); ${EDITS}`);
  mkdirSync(join(cwd, 'src'));
  for (const name of ['src/a b.txt', 'old.txt', 'mine.txt']) writeFileSync(join(cwd, name), 'one\r\n');
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'First']]) git(...args);
  writeFileSync(join(cwd, 'mine.txt'), 'mine\r\n');
  const read = name => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), 'utf8') : undefined);
  const edit = (...more) => place.json(runWords({ending: 'run', command: `node "${script}"`}, ...WRITES, ...more));
  return {...place, git, edit, contents: () => ['src/a b.txt', 'src/né w.txt', 'old.txt', 'mine.txt'].map(read)};
}

const BEFORE = ['one\r\n', undefined, 'one\r\n', 'mine\r\n'];
const AFTER = ['one\r\nmore\r\n', 'new\r\n', undefined, 'mine\r\n'];

test("a call accounts for its files, and undo takes back those and not the user's", async context => {
  const {edit, cli, cwd, contents} = repository(context);
  const outcome = await edit('--cwd', cwd.toUpperCase());
  matches(outcome, {
    ok: true,
    warnings: [],
    changes: {files: FILES},
    changedFiles: FILES.map(({path}) => join(cwd, path)),
  });
  assert.deepEqual(contents(), AFTER);
  matches(await cli(['diff', 'one']), {exitCode: 0, stdout: /\+more/});
  matches(await cli(['undo', 'one']), {exitCode: 0});
  assert.deepEqual(contents(), BEFORE);
});

test('a call in a worktree leaves the folder alone until it is applied', async context => {
  const {edit, cli, git, contents} = repository(context);
  const outcome = await edit('--worktree', '--check-permissions', 'full', '--check', 'type "src\\a b.txt"');
  matches(outcome, {ok: true, changes: {files: FILES}});
  assert.deepEqual(contents(), BEFORE);
  matches(await cli(['apply', 'one']), {exitCode: 0});
  assert.deepEqual(contents(), AFTER);
  assert(!existsSync(outcome.changes.worktree));
  assert.equal(git('worktree', 'list').trim().split('\n').length, 1);
});
