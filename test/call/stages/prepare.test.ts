import {mkdirSync, rmSync, symlinkSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test, vi} from 'vitest';
import {agentFlags, commandLine} from '../../rig/command.js';
import {PATIENCE} from '../../rig/processes.js';
import {site} from '../../rig/site.js';
import {completed, failed, isAlive} from '../../rig/stand-in.js';

const COUNT = 'echo ran >> runs';
const UNTIL_GO = `${COUNT}; echo $$ > pid; until [ -e go ]; do sleep 0.05; done`;
const STATES = 'SELECT state FROM preparations';

test('a missing folder is made and prepared once, by whichever path it is named', async () => {
  const {bridge, request, cwd, home, lines} = site();
  symlinkSync(cwd, join(home, 'link'));
  for (const parent of [join(home, 'link'), cwd]) {
    const outcome = await bridge().run(request({cwd: join(parent, 'new/deep'), prepare: COUNT}));
    expect(outcome).toMatchObject(completed('Done'));
  }
  expect(lines('new/deep/runs')).toHaveLength(1);
});

test('another command, or a new folder at the same path, is prepared anew', async () => {
  const {bridge, request, cwd, lines} = site();
  await bridge().run(request({prepare: COUNT}));
  await bridge().run(request({prepare: `${COUNT}; true`}));
  expect(lines('runs')).toHaveLength(2);
  rmSync(cwd, {recursive: true});
  mkdirSync(cwd);
  await bridge().run(request({prepare: COUNT}));
  expect(lines('runs')).toHaveLength(1);
});

test('a failure quotes the output, leaves the files, and is tried again by the next call', async () => {
  const {bridge, request, lines, attempts} = site();
  const prepare = `${COUNT}; echo cloning; echo no network >&2; exit 7`;
  for (const runs of [1, 2]) {
    const outcome = await bridge().run(request({prepare, retries: 2}));
    expect(outcome).toMatchObject({...failed('PREPARE_FAILED'), text: '', attempts: []});
    expect(outcome.error.reason).toBe('exit');
    for (const words of ['cloning', 'no network']) expect(outcome.error.message).toContain(words);
    expect(lines('runs')).toHaveLength(runs);
  }
  expect(attempts()).toEqual([]);
});

test('a writer that the command leaves behind is ended before the agent starts', {tags: 'linux'}, async () => {
  const {bridge, request, lines} = site();
  const alive = [];
  const authorize = ({stage}) => stage === 'prepare' || alive.push(isAlive(Number(lines('pid')[0]))) > 0;
  const prepare = `setsid sh -c 'trap "" TERM; echo $$ > pid; exec sleep 120' & until [ -s pid ]; do sleep 0.05; done`;
  expect(await bridge({authorize}).run(request({prepare, teardownMs: 3000}))).toMatchObject(completed('Done'));
  expect(alive).toEqual([false]);
});

test('a cancel in the first instant runs nothing', async () => {
  const {bridge, request, lines} = site();
  const call = bridge().start(request({prepare: COUNT}));
  call.cancel();
  expect(await call.outcome).toMatchObject({turn: 'cancelled'});
  expect(lines('runs')).toEqual([]);
});

test('the deadline covers the command', async () => {
  const {bridge, request, pid, sql} = site();
  const outcome = await bridge().run(request({prepare: UNTIL_GO, timeoutMs: 2500}));
  expect(outcome).toMatchObject({kind: 'timeout', error: {message: expect.stringContaining('preparing')}});
  expect(isAlive(await pid())).toBe(false);
  expect(sql(STATES)).toEqual([{state: 'interrupted'}]);
});

test('an interrupted command runs again only for the id of the interrupted call', async () => {
  const {bridge, request, pid, cwd, lines} = site();
  const call = bridge().start(request({id: 'first', prepare: UNTIL_GO}));
  const shell = await pid();
  call.cancel();
  expect(await call.outcome).toMatchObject({turn: 'cancelled', process: {range: 'empty'}});
  expect(isAlive(shell)).toBe(false);
  writeFileSync(join(cwd, 'go'), '');
  const again = reprepare => bridge().run(request({prepare: UNTIL_GO, reprepare}));
  for (const id of [undefined, 'stale']) {
    const {error} = await again(id);
    expect(error).toMatchObject({reason: 'interrupted', message: expect.stringContaining('--reprepare first')});
  }
  expect(lines('runs')).toHaveLength(1);
  expect(await again('first')).toMatchObject(completed('Done'));
  expect(await again('first')).toMatchObject(completed('Done'));
  expect(lines('runs')).toHaveLength(2);
});

test('a host that dies mid-prepare leaves the folder interrupted, and recovery runs no command', async () => {
  const {stateDir, cwd, pid, sql, lines} = site();
  const cli = commandLine({SUBAGENT_BRIDGE_STATE_DIR: stateDir});
  const run = (...more) =>
    cli(['run', 'codex', 'say Done', '--cwd', cwd, '--prepare', UNTIL_GO, '--json', ...agentFlags(), ...more]);
  const host = run('--id', 'first');
  const shell = await pid();
  host.kill('SIGKILL');
  await host;
  await cli(['recover']);
  await vi.waitFor(() => expect(sql(STATES)).toEqual([{state: 'interrupted'}]), PATIENCE);
  expect(isAlive(shell)).toBe(false);
  expect(JSON.parse((await run()).stdout)).toMatchObject(failed('PREPARE_FAILED'));
  expect(lines('runs')).toHaveLength(1);
  writeFileSync(join(cwd, 'go'), '');
  expect(await run('--reprepare', 'first')).toMatchObject({exitCode: 0});
});

test('a second call waits for the folder, and does not prepare it again', async () => {
  const {bridge, request, pid, cwd, lines, sql} = site();
  const first = bridge().run(request({prepare: UNTIL_GO}));
  await pid();
  const second = bridge().run(request({prepare: UNTIL_GO}));
  const states = () => sql('SELECT state FROM calls ORDER BY seq').map(({state}) => state);
  await vi.waitFor(() => expect(states()).toEqual(['preparing', 'queued']), PATIENCE);
  writeFileSync(join(cwd, 'go'), '');
  expect(await Promise.all([first, second])).toMatchObject([completed('Done'), completed('Done')]);
  expect(lines('runs')).toHaveLength(1);
});

test('where no record can be written, the command does not run', async () => {
  const {bridge, request, stateDir, lines} = site();
  writeFileSync(stateDir, 'not a folder');
  expect(await bridge().run(request({prepare: COUNT}))).toMatchObject(failed('JOURNAL_UNAVAILABLE'));
  await expect(bridge({stateDir: false}).run(request({prepare: COUNT}))).rejects.toThrow(/prepare/);
  expect(lines('runs')).toEqual([]);
});

test("the command's exit and output do not pass for the agent's", async () => {
  const args = ['run', 'codex', 'x', '--prepare', 'echo made', '--bin', '/nowhere', '--json'];
  const outcome = JSON.parse((await commandLine()(args)).stdout);
  expect(outcome).toMatchObject({error: {code: 'SPAWN_FAILED'}, process: {exit: null, stderrTail: ''}});
});
