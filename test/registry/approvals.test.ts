import {expect, test} from 'vitest';
import {acp} from '../../providers/acp/index.js';
import {systemClock} from '../../src/base/clock.js';
import {createBridge} from '../../src/index.js';
import {CLI} from '../rig/command.js';
import {nextEvent, standIn} from '../rig/stand-in.js';
import {ASK, script, working} from '../rig/working.js';

const ask = {approvals: 'ask'};

test('wait returns 75 with all of what is pending, and approve and deny answer it from other processes', async () => {
  const {cli, json, run} = working();
  const long = `echo ${'x'.repeat(3000)}; rm\u001b[1D -rf .`;
  await json(
    run(
      [
        ['ask', long],
        ['ask', 'second'],
      ],
      ...ASK,
      '--detach',
      '--name',
      'job',
    ),
  );
  const waiting = await json(['wait', 'job']);
  expect(waiting).toMatchObject({
    exitCode: 75,
    state: 'running',
    pending: [{tool: 'shell', kind: 'shell', detail: long}],
  });
  const [{requestId}] = waiting.pending;
  const told = await cli(['wait', 'job']);
  expect(told).toMatchObject({exitCode: 75, stdout: ''});
  expect(told.stderr).toContain(`│ ${long.replace('\u001b', '<U+001B>')}\n`);
  expect(told.stderr).toContain(`subagent-bridge approve ${waiting.id} ${requestId}`);

  expect(await cli(['approve', 'job'])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/^Allowed shell:\n│ echo x/),
  });
  expect(await json(['deny', 'job', requestId])).toMatchObject({exitCode: 1, answered: false});
  const {pending} = await json(['wait', 'job']);
  expect(pending).toMatchObject([{detail: 'second'}]);
  expect(await json(['deny', 'job', pending[0].requestId])).toMatchObject({exitCode: 0, answered: true});
  expect(await json(['wait', 'job'])).toMatchObject({
    exitCode: 0,
    text: 'accept\n\ndecline',
    denials: [{detail: 'second'}],
    warnings: [],
  });
  expect((await cli(['approve', 'job'])).exitCode).toBe(1);
});

test('of answers that race, one counts, and it is the one that the agent gets', async () => {
  const {start, bridge, stateDir} = working();
  const call = start([['ask', 'one']], ask);
  const {requestId} = await nextEvent(call, 'approval');
  const answers = [true, false, true, false];
  const other = standIn('turn/works', {stateDir});
  const taken = await Promise.all(
    answers.map((allowed, index) => (index < 2 ? other : bridge).answer(call.id, requestId, allowed)),
  );
  expect(taken.filter(Boolean)).toHaveLength(1);
  expect((await call.outcome).text).toBe(answers[taken.indexOf(true)] ? 'accept' : 'decline');
});

test('a wait with a listener goes on through a question, and one without ends at it', async () => {
  const {start, bridge} = working();
  const {id} = start([['ask', 'one']], ask);
  expect(await bridge.wait(id)).toMatchObject({state: 'running', pending: [{detail: 'one'}]});
  const onEvent = event => event.type === 'approval' && bridge.answer(id, event.requestId, true);
  expect(await bridge.wait(id, {onEvent})).toMatchObject({ok: true, text: 'accept'});
});

test('with several open, approve needs the request named', async () => {
  const {start, cli, pending, bridge} = working();
  const several = start([['ask', 'one', 'two']], ask);
  const [one, two] = await pending(several.id, 2);
  const refused = await cli(['approve', several.id]);
  expect(refused).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(new RegExp(`${one.requestId}.*${two.requestId}`, 's')),
  });
  expect(await bridge.cancel(several.id)).toMatchObject({turn: 'cancelled', denials: [{}, {}]});
  expect(await bridge.answer(several.id, one.requestId, true)).toBe(false);
});

test('a question runs out after approvalMs, and the watchdog does not count the wait', async () => {
  const {start} = working();
  const watchdog = {stallAfterMs: 1000, stallGraceMs: 200};
  expect(await start([['ask', 'one']], {...ask, approvalMs: 2500, watchdog}).outcome).toMatchObject({
    ok: true,
    text: 'decline',
    denials: [{detail: 'one'}],
    warnings: [expect.stringMatching(/^shell was denied because nobody answered in 2\.5s\. .*--approval-timeout/)],
  });
});

test('a request that follows one that ran out is not approved unseen', async () => {
  const {cli, pending, stateDir} = working();
  const approvalMs = 123_456;
  const limits = [];
  const after = (ms, action, options) =>
    ms === approvalMs && limits.push(action) ? () => {} : systemClock.after(ms, action, options);
  const bridge = standIn('turn/works', {stateDir, clock: {...systemClock, after}});
  const call = bridge.start({provider: 'codex', prompt: script(['ask', 'one'], ['ask', 'two']), ...ask, approvalMs});
  const {id} = call;
  await pending(id);
  limits[0]();
  await expect.poll(() => pending(id), {timeout: 20_000}).toMatchObject([{detail: 'two'}]);
  expect(await cli(['approve', id])).toMatchObject({exitCode: 2, stderr: expect.stringContaining('│ two')});
  expect((await cli(['deny', id])).exitCode).toBe(0);
});

test('one that is too long to show is denied', async () => {
  const {start} = working();
  expect(await start([['ask', 'x'.repeat(200_001)]], ask).outcome).toMatchObject({
    text: 'decline',
    warnings: [expect.stringContaining('too long')],
  });
});

test.each(['', 'env -i'])("an answer from the call's own range is refused: %s", async prefix => {
  const {start, stateDir} = working();
  const bridge = `"${process.execPath}" "${CLI}"`;
  const flags = `job --state-dir "${stateDir}"`;
  const line = `${bridge} wait ${flags} 2>/dev/null; ${prefix} ${bridge} approve ${flags} 2>&1; echo "exit $?"`;
  const {text, denials} = await start([['askAndRun', 'one', line]], {...ask, id: 'job'}).outcome;
  expect(text).toMatch(/cannot answer its own question.*\nexit 2/);
  expect(denials).toHaveLength(1);
});

test('the question of a killed worker is no longer pending', async () => {
  const {json, run} = working();
  await json(run([['ask', 'one']], ...ASK, '--detach', '--id', 'job'));
  process.kill((await json(['wait', 'job'])).hostPid, 'SIGKILL');
  await expect
    .poll(() => json(['wait', 'job']), {timeout: 20_000})
    .toMatchObject({exitCode: 1, error: {code: 'HOST_LOST'}});
});

test('run in a pipe says on stderr how to answer', async () => {
  const {cli, run, bridge, until} = working();
  const running = cli(run([['ask', 'one']], ...ASK, '--id', 'job'));
  await until('job', 'running');
  const {pending} = await bridge.wait('job');
  await bridge.answer('job', pending[0].requestId, true);
  expect(await running).toMatchObject({
    stdout: 'accept',
    stderr: expect.stringContaining(`approve job ${pending[0].requestId}`),
  });
});

test('ask is refused for an agent with no sandbox, beside onApproval, and with no journal', () => {
  const {start} = working();
  const request = {prompt: 'x', ...ask};
  const bridge = createBridge({providers: [acp({bin: 'never-started'})]});
  expect(() => bridge.start({...request, provider: 'acp', permissions: 'workspace-write'})).toThrow(
    /cannot put its questions/,
  );
  expect(() => start([], {...ask, onApproval: () => true})).toThrow(/both answer/);
  expect(() => standIn('turn/works').start({...request, provider: 'codex'})).toThrow(/needs the journal/);
});
