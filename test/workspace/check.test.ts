import {existsSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {completed, standIn} from '../rig/stand-in.js';
import {listOf, repository, SHELL_AGENT} from './repository.js';

const ONE_FIELD = {type: 'object', properties: {n: {type: 'number'}}, required: ['n'], additionalProperties: false};

test('a check that passes leaves the call ok, its strays ended and its leavings out of the changes', async () => {
  const {run, bridge, sh} = repository();
  const check = 'sleep 600 & echo $! > coverage; echo formatted >> c; cat c';
  const outcome = await run('echo c > c', {check});
  expect(outcome).toMatchObject({
    ...completed('Done'),
    check: {command: check, ok: true, exit: {code: 0}, outputTail: 'c\nformatted\n'},
  });
  expect(outcome.changes.files).toEqual([{path: 'c', status: 'added', added: 1, removed: 0}]);
  // By its pid, since it may still be the shell's fork when it is found.
  expect(outcome.process.reaped).toMatchObject([{pid: Number(sh('cat coverage'))}]);
  expect(outcome.warnings).toEqual([expect.stringContaining('The check itself changed c,')]);
  await bridge.undo(outcome.id);
  expect(sh('git status --short')).toBe('?? coverage');
});

test('a check that fails fails the turn, once, and keeps the text; a failed turn is not checked', async () => {
  const {start, run, cli} = repository();
  const call = start('echo answer', {check: 'echo 2 tests failed >&2; exit 3'});
  const turns = [];
  call.on('event', ({type, turn}) => type === 'turn' && turns.push(turn));
  expect(await call.outcome).toMatchObject({
    ok: false,
    turn: 'failed',
    text: 'answer\n',
    error: {code: 'CHECK_FAILED', message: expect.stringMatching(/exit code 3[\s\S]*2 tests failed/)},
    check: {ok: false, exit: {code: 3}},
    process: {exit: {code: 0}, stderrTail: ''},
  });
  expect([turns, (await cli(['replay', call.id])).exitCode]).toEqual([['failed'], 0]);
  expect(await run('false', {check: 'true'})).not.toHaveProperty('check');
});

test('with retries, its output goes back into the session, in the same worktree, and its leavings stay out', async () => {
  const {run, cli} = repository();
  const check = `echo $$ > coverage; echo $$ >> a.txt; rm -f b.txt; test -f fixed || { echo 'cp first fixed; cat answer'; exit 1; }`;
  const outcome = await run(`echo 1 > first; echo '{"n":0}'; echo '{"n":1}' > answer`, {
    check,
    retries: 2,
    worktree: true,
    schema: ONE_FIELD,
  });
  expect(outcome).toMatchObject({
    ok: true,
    structured: {n: 1},
    warnings: [expect.stringMatching(/The check itself changed (?:a.txt, b.txt|b.txt, a.txt),/)],
    attempts: [{error: {code: 'CHECK_FAILED'}}, {turn: 'completed'}],
  });
  expect(listOf(outcome)).toEqual(['added answer', 'added first', 'added fixed']);
  expect((await cli(['replay', outcome.id])).exitCode).toBe(0);
  expect((await run(':', {check: 'echo :; false', retries: 1})).attempts).toHaveLength(2);
});

test.each(['cancelled', 'timed-out'])('a call that is %s during its check is not ok', async turn => {
  const {start, pause, paused, bridge} = repository();
  const stop = new AbortController();
  const call = start('echo c > c', {
    check: `touch left; ${pause}`,
    checkPermissions: 'full',
    signal: stop.signal,
    retries: 1,
  });
  await paused();
  await expect.poll(async () => (await bridge.get(call.id)).state).toBe('checking');
  expect(call.steer('More')).toBe(false);
  stop.abort(turn === 'timed-out' ? new DOMException('', 'TimeoutError') : undefined);
  const outcome = await call.outcome;
  expect(outcome).toMatchObject({turn, text: 'Done', check: {ok: false}, process: {range: 'empty'}});
  expect(listOf(outcome)).toEqual(['added c']);
});

test('a host that is killed during the check leaves no ok call, and no leavings in the changes', async () => {
  const {cli, json, cwd, pause, paused} = repository();
  const flags = ['--permissions', 'full', '--cwd', cwd, '--id', 'lost', '--check', `touch left; ${pause}`];
  const host = cli(['run', 'codex', 'echo c > c', ...SHELL_AGENT, ...flags]);
  await paused();
  host.kill('SIGKILL');
  const outcome = await json(['wait', 'lost']);
  expect([outcome.error.code, outcome.text, listOf(outcome), existsSync(join(cwd, 'left'))]).toEqual([
    'HOST_LOST',
    'Done',
    ['added c'],
    true,
  ]);
});

test('a call that moves during its check runs only the check again', async () => {
  const {start, bridge, home, pause, paused, cli} = repository();
  const request = {
    worktree: true,
    base: 'HEAD',
    schema: ONE_FIELD,
    checkPermissions: 'full',
    check: `test -f ${home}/paused || { ${pause}; }; cat c`,
  };
  const first = start(`echo c > c; echo '{"n":1}'`, request);
  await paused();
  expect(first.progress()).toMatchObject({provider: 'codex', state: 'checking'});
  const checkpoint = JSON.parse(JSON.stringify(await first.checkpoint()));
  first.cancel();
  await first.outcome;
  const moved = {
    provider: 'codex',
    prompt: 'false',
    cwd: (await bridge.inspect(first.id)).request.cwd,
    permissions: 'workspace-write',
  };
  const outcome = await bridge.start({...moved, ...request}, {checkpoint}).outcome;
  expect(outcome).toMatchObject({ok: true, structured: {n: 1}, check: {ok: true, outputTail: 'c\n'}, warnings: []});
  expect(listOf(outcome)).toEqual(['added c']);
  expect((await cli(['replay', outcome.id])).exitCode).toBe(0);
});

test('a queued call makes its copy only when it has its place, and of the folder as it is then', async () => {
  const {cwd, stateDir, sh, pause, paused} = repository();
  const bridge = standIn('changes/shell', {stateDir, maxConcurrent: 1});
  const first = bridge.start({provider: 'codex', prompt: pause, cwd});
  await paused();
  const second = bridge.start({provider: 'codex', prompt: 'cat b.txt', cwd, worktree: true});
  await expect.poll(async () => (await bridge.get(second.id)).state).toBe('queued');
  expect(await bridge.unapplied()).toEqual([]);
  sh('echo later > b.txt');
  first.cancel();
  expect(await second.outcome).toMatchObject(completed('later\n'));
});
