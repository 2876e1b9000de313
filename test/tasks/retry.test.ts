import {expect, test, vi} from 'vitest';
import {PATIENCE} from '../rig/processes.js';
import {untilGone} from '../rig/site.js';
import {APPROVES, finding, finds, OUT_OF_QUOTA, project} from './rig.js';

test('after a reviewer has failed, only that reviewer is asked again, and the work lands', async () => {
  const {play, run, retry, turns, subjects, lines, home, bridge} = project();
  play({second: [OUT_OF_QUOTA, APPROVES]});
  const failed = await run({land: true, check: `echo >> ${home}/checks`, review: ['first', 'second'], name: 'night'});
  expect(await bridge.list({unlanded: true})).toMatchObject([{id: failed.id}]);
  const outcome = await retry(failed.id);
  expect(outcome).toMatchObject({
    ok: true,
    text: 'Done',
    sessionId: failed.sessionId,
    usage: {inputTokens: 10},
    warnings: [],
  });
  expect(['codex', 'first', 'second'].map(role => turns(role).length)).toEqual([1, 1, 2]);
  expect(turns('second')[1].prompt).toContain('This check has passed');
  expect([lines('checks', home).length, subjects().length, await bridge.find('night')]).toEqual([2, 2, outcome.id]);
  for (const {id} of [failed, outcome]) expect(await retry(id)).toEqual(outcome);
  expect([(await bridge.list()).length, await bridge.list({unlanded: true})]).toEqual([2, []]);
});

test.each([true, false])('after findings, the agent gets them with fresh rounds; worktree: %s', async worktree => {
  const {play, run, retry, turns} = project();
  play({codex: ['echo 1 > x', 'echo 2 > y'], first: [finds(finding('Wrong')), APPROVES]});
  const {id} = await run({review: ['first'], rounds: 1, worktree});
  expect(await retry(id)).toMatchObject({ok: true, rounds: [{files: [{path: 'y'}]}]});
  expect(turns('codex')[1]).toMatchObject({
    isResumed: true,
    cwd: turns('codex')[0].cwd,
    prompt: expect.stringContaining('Wrong'),
  });
  expect(turns('first')[1].prompt).toMatch(/Wrong.*b\/x.*b\/y/s);
});

test('a failed check runs again first, and gets one turn even without retries', async () => {
  const {play, run, retry, turns, sh, home} = project();
  play({codex: ['true', 'touch fixed']});
  const [one, other] = [await run({check: `test -e ${home}/up`}), await run({check: 'test -e fixed -a -e more'})];
  sh(`touch ${home}/up`);
  expect(await retry(one.id)).toMatchObject({ok: true, rounds: []});
  expect(turns('codex')).toHaveLength(2);
  play({codex: 'touch more'});
  expect(await retry(other.id)).toMatchObject({ok: true});
  expect(turns('codex')).toHaveLength(3);
});

test('a turn that was cut off goes on in its session, with what it was mending, and its work so far counts', async () => {
  const {play, start, retry, turns, until, home, sh, bridge} = project();
  play({codex: ['touch x', `touch half ${home}/paused; exec sleep 600`, 'touch good']});
  const call = start({land: true, check: 'echo No good; test -e good'});
  await until('paused');
  await expect(bridge.retry(call.id)).rejects.toThrow('is still');
  call.cancel();
  expect((await call.outcome).rounds).toMatchObject([{files: [{path: 'x'}]}, {files: [{path: 'half'}]}]);
  expect(await retry(call.id)).toMatchObject({ok: true});
  expect(turns('codex')[2]).toMatchObject({
    thread: turns('codex')[0].thread,
    prompt: expect.stringMatching(/cut off.*No good.*Fix the parser/s),
  });
  expect(sh('git show --format= --name-only')).toBe('good\nhalf\nx');
});

test('a call whose prompt never went out starts as it was meant to, with its schema', async () => {
  const {play, run, retry, turns, sh, home} = project();
  play({codex: `echo '{"n": 1}'`});
  const schema = {type: 'object', properties: {n: {type: 'number'}}, required: ['n'], additionalProperties: false};
  const {id, error} = await run({worktree: true, prepare: `test -e ${home}/up`, schema});
  expect(error.code).toBe('PREPARE_FAILED');
  sh(`touch ${home}/up`);
  expect(await retry(id, {timeoutMs: 600_000})).toMatchObject({ok: true, structured: {n: 1}});
  expect(turns('codex')).toMatchObject([{prompt: 'Fix the parser', isResumed: false}]);
});

test('it keeps the task, and refuses a conversation that has gone on or whose facts are gone', async () => {
  const {play, run, retry, bridge, sql, land} = project();
  play({codex: ['exit 1', 'touch x', 'touch y; exit 1']});
  const {id} = await run();
  await expect(bridge.retry(id, {prompt: 'Other'})).rejects.toThrow('keeps the task');
  const later = await (await bridge.continue(id, {prompt: 'More'})).outcome;
  await expect(bridge.retry(id)).rejects.toThrow(`Its last call is ${later.id}`);
  const old = await run({worktree: true});
  sql('DELETE FROM facts');
  expect((await retry(old.id)).error.message).toContain('no longer says where');
  expect(await land(old.id)).toMatchObject({ok: true, changes: {files: [{path: 'y'}]}});
});

test('the command: a worker is killed in the review, and retry detaches and lands; a repeated id names retry', async () => {
  const {play, task, cli, json, until, home, turns, subjects, bridge} = project();
  play({first: [`touch ${home}/paused; exec sleep 600`, finds(finding('A name', {severity: 'low'}))]});
  const words = task('--check', 'true', '--review', 'first', '--land', '--id', 'job');
  await cli([...words, '--detach']);
  await until('paused');
  const {hostPid} = await vi.waitFor(async () => {
    const call = await bridge.get('job');
    expect(call.state).toBe('reviewing');
    return call;
  }, PATIENCE);
  process.kill(hostPid, 'SIGKILL');
  await untilGone(hostPid);
  expect(await json(['wait', 'job'])).toMatchObject({
    error: {code: 'HOST_LOST'},
    text: 'Done',
    process: {range: 'empty'},
  });
  for (const more of [['--json'], ['--detach']])
    expect((await cli([...words, ...more])).stderr).toContain('"subagent-bridge retry job"');
  expect((await cli(['list', '--unlanded'])).stdout).toMatch(/\njob .*HOST_LOST/);

  const {stdout: id} = await cli(['retry', 'job']);
  const waited = await cli(['wait', id]);
  expect(waited).toMatchObject({
    exitCode: 0,
    stdout: 'Done',
    stderr: expect.stringMatching(/a.txt:1: low: A name \(first\).*landed: main at/s),
  });
  expect([subjects().length, turns('codex').length]).toEqual([2, 1]);
  for (const command of ['show', 'follow']) {
    const {stdout, stderr} = await cli([command, id]);
    expect(stdout + stderr).toMatch(/review: first.*first: 1 finding.*rebased onto main.*landed:? (?:on )?main/s);
  }
  expect((await cli(['replay', id])).exitCode).toBe(0);
  const several = await cli(['land', 'job', id, '--json']);
  expect(JSON.parse(several.stdout)).toMatchObject([{ok: true}, {ok: true}]);
  expect(subjects()).toHaveLength(2);
});
