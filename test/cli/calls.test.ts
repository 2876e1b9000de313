import {join} from 'node:path';
import {execa} from 'execa';
import {expect, test} from 'vitest';
import {CLI} from '../rig/command.js';
import {nextEvent} from '../rig/stand-in.js';
import {WORKER, working} from '../rig/working.js';

const say = text => [['say', text]];
const UUID = (start: string) => `${start}-0000-4000-8000-000000000000`;

test('a <call> is an id, else a name, else last in this folder, else the beginning of a generated id', async () => {
  const {start, cli, cwd, bridge} = working();
  for (const [text, more] of Object.entries({
    old: {name: 'review'},
    named: {name: 'review'},
    twin: {id: UUID('abcdef01'), name: 'abcdef02'},
    here: {id: UUID('abcdef02')},
    own: {id: 'fedcba-of-mine', cwd},
    both: {id: 'both', cwd},
    loser: {name: 'both', cwd},
  }))
    await start(say(text), more).outcome;
  const textOf = async word => JSON.parse((await cli(['show', word, '--json'])).stdout).text;
  const words = ['review', 'last', 'abcdef01', 'abcdef02', 'both', 'fedcba', 'abcde'];
  expect(await Promise.all(words.map(textOf))).toEqual(['named', 'here', 'twin', 'twin', 'both', undefined, undefined]);
  const {exitCode, stderr} = await cli(['wait', 'abcdef']);
  expect([exitCode, ...stderr.split('\n').map(line => line.trim().slice(0, 8))]).toEqual([
    2,
    'subagent',
    'abcdef02',
    'abcdef01',
  ]);
  expect(await bridge.get('review')).toBeUndefined();
  await expect(bridge.wait('abcdef01')).rejects.toThrow('There is no call');
});

test('every command takes one', async () => {
  const {start, cli, home} = working();
  const {id} = await start(say('Hi')).outcome;
  const commands = [
    ['follow'],
    ['wait'],
    ['cancel'],
    ['steer', 'x'],
    ['show'],
    ['replay'],
    ['recover'],
    ['discard'],
    ['approve'],
  ];
  for (const [name, ...more] of [...commands, ['diff'], ['undo'], ['apply'], ['export', join(home, 'x.sqlite')]]) {
    const {stdout, stderr} = await cli([name, id.slice(0, 6), ...more]);
    expect(stdout + stderr, name).not.toMatch(/There is no call|^$/);
  }
});

test("--resume with a call's id says to use continue, and a resume in another folder warns", async () => {
  const {start, json, run, cwd, home} = working();
  const {id, sessionId} = await start(say('Hi')).outcome;
  for (const given of [id, id.slice(0, 8)]) {
    const {error, timings} = await json(run(say('x'), '--resume', given));
    expect([error.code, timings.startupMs]).toEqual(['SESSION_NOT_FOUND', undefined]);
    expect(error.message).toContain(`subagent-bridge continue ${given}`);
  }
  expect((await start(say('x'), {resume: sessionId}).outcome).warnings).toEqual([]);
  const {warnings} = await start(say('x'), {resume: sessionId, cwd}).outcome;
  expect(warnings).toEqual([expect.stringMatching(`last in ${home}, and this call works in ${cwd}.*continue`)]);
});

test.each([
  [['lsit'], 'list'],
  [['contnue', 'x'], 'continue'],
  [['run', 'codx', 'x'], 'codex'],
  [['run', 'claude-cod', 'x'], 'claude-code'],
  [['run', 'codex', 'x', '--perm', 'full'], '--permissions'],
  [['list', '--runing'], '--running'],
  [['zzz'], undefined],
])('%j is answered with: did you mean %s', async (args, meant) => {
  const {exitCode, stderr} = await working().cli(args);
  expect([exitCode, /Did you mean "(.+?)"\?/.exec(stderr)?.[1]]).toEqual([2, meant]);
});

test('list gives the duration, usage, doing and silence, and keeps its table in a pipe', async () => {
  const {start, cli, cwd, bridge} = working();
  const done = await start([['tokens', 10, 5], ...say('Hi')], {cwd}).outcome;
  const busy = start([['tokens', 7, 0], ['command', "/bin/sh -c 'make all'"], ['hold']]);
  await expect
    .poll(() => bridge.list(), {timeout: 20_000})
    .toMatchObject([
      {id: busy.id, doing: 'make all', usage: {inputTokens: 7}, silentMs: expect.toSatisfy(ms => ms > 300)},
      {id: done.id, durationMs: done.timings.totalMs, usage: done.usage},
    ]);
  expect((await bridge.list())[1]).not.toHaveProperty('doing');
  for (const filter of ['--running', '--here'])
    expect(JSON.parse((await cli(['list', filter, '--json'])).stdout)).toMatchObject([{id: busy.id}]);
  expect((await cli(['list'])).stdout.split('\n')[0].split(/ +/)).toEqual([
    'ID',
    'STARTED',
    'STATE',
    'PROVIDER',
    'FOLDER',
    'LABEL',
    'PROMPT',
  ]);
  expect(await cli(['list', '--long'])).toMatchObject({
    stdout: expect.stringMatching(`\n${busy.id} .*\n  .*make all\n${done.id} .* 15 `),
    stderr: '2 calls · 1 running · 22 tokens',
  });
});

test('wait and cancel take several calls', async () => {
  const {start, cli} = working();
  const done = await start(say('Hi')).outcome;
  const [one, two] = [start([['hold']]), start([['hold']])];
  await Promise.all([one, two].map(call => nextEvent(call, 'started')));
  const statesOf = async args => {
    const {stdout, exitCode} = await cli([...args, '--json']);
    return [exitCode, ...JSON.parse(stdout).map(({state, turn}) => state ?? turn)];
  };
  expect(await statesOf(['wait', one.id, done.id, '--any'])).toEqual([0, 'running', 'completed']);
  expect(await statesOf(['wait', done.id, one.id, '--for', '300ms'])).toEqual([75, 'completed', 'running']);
  expect((await cli(['cancel', one.id, 'nobody'])).exitCode).toBe(2);
  const all = statesOf(['wait', done.id, one.id, two.id]);
  expect(await statesOf(['cancel', one.id, two.id])).toEqual([0, 'cancelled', 'cancelled']);
  expect(await all).toEqual([130, 'completed', 'cancelled', 'cancelled']);
  expect((await cli(['wait', done.id, done.id])).stdout).toBe(`==> ${done.id} <==\nHi\n==> ${done.id} <==\nHi`);
});

test("a command's exit status and the tail of its output are in its event, in show and in follow", async () => {
  const {start, cli} = working();
  const call = start([
    ...say('Testing'),
    ['command', 'npm test', 3, `${'long '.repeat(999)}\n1 failed\n`],
    ...say('It fails'),
  ]);
  const event = await nextEvent(call, 'tool-end');
  expect(event).toMatchObject({
    ok: false,
    exitCode: 3,
    outputTail: expect.stringMatching(/^[ long]{1900,2000}\n1 failed\n$/),
  });
  await call.outcome;
  expect((await cli(['show', call.id])).stdout).toContain('failed: npm test (exit 3)');
  const {stdout, stderr, exitCode} = await cli(['follow', call.id]);
  expect([exitCode, stdout.split(/\n+/)]).toEqual([0, ['Testing', 'It fails']]);
  expect(stderr).toMatch(
    new RegExp(`\\$ npm test\n✗ npm test · \\d+ms · exit 3\n.*│ 1 failed\n✓ codex completed.*${call.id}$`, 's'),
  );
});

test('with both streams in one pipe, a warning does not join the answer', async () => {
  const {home} = working();
  const args = [CLI, 'run', 'codex', JSON.stringify([['ask', 'one']]), ...WORKER];
  const {stdout} = await execa('sh', ['-c', '"$@" 2>&1 | cat', 'sh', process.execPath, ...args], {
    env: {HOME: home},
    extendEnv: false,
    input: '',
  });
  expect(stdout).toMatch(/^decline\ndenied: shell: one/);
});
