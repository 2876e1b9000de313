/** @module-tag procfs */
// What a host may be, and what may happen to the programs that work for it.
import {rmSync, truncateSync} from 'node:fs';
import {join} from 'node:path';
import {build} from 'esbuild';
import {expect, test, vi} from 'vitest';
import {ROOT} from '../../tools/programs.js';
import {agentFlags} from '../rig/command.js';
import {copyOfPackage, holdingHost} from '../rig/holding-host.js';
import {PATIENCE} from '../rig/processes.js';
import {site, untilGone} from '../rig/site.js';
import {fixture, isAlive} from '../rig/stand-in.js';

const LOST = {error: {code: 'HOST_LOST'}, process: {range: 'empty'}};

test('the call of a worker thread that is terminated is lost, and its range ended', async () => {
  const {host, pids, stored} = await holdingHost({script: 'in-a-thread'});
  host.stdin.write('terminate\n');
  expect(await stored()).toMatchObject(LOST);
  expect([host.pid, ...pids].filter(isAlive)).toEqual([host.pid]);
});

test('the range of a killed host is ended although the package has been removed', async () => {
  const root = copyOfPackage();
  const {host, pids, json, untilNothingIsLeft} = await holdingHost({root});
  rmSync(root, {recursive: true});
  host.kill('SIGKILL');
  await untilGone(...pids);
  await untilNothingIsLeft();
  expect(await json(['show', 'one'])).toMatchObject(LOST);
});

test('a guardian that is killed is replaced, each time', async () => {
  const {host, pids, guardians, stored, cli} = await holdingHost();
  for (let kills = 0; kills < 2; kills++) {
    const [guardian] = guardians();
    process.kill(guardian, 'SIGKILL');
    await untilGone(guardian);
    await vi.waitFor(() => expect(guardians()).toHaveLength(1), PATIENCE);
    // A host that answers has finished telling the new one.
    expect(await cli(['steer', 'one', 'Go on'])).toMatchObject({exitCode: 0});
  }
  host.kill('SIGKILL');
  expect(await stored()).toMatchObject(LOST);
  expect(pids.filter(isAlive)).toEqual([]);
});

test.each([
  ['is killed', ({journals}) => process.kill(journals()[0], 'SIGKILL')],
  ['loses its shared memory', ({stateDir}) => truncateSync(join(stateDir, 'journal.sqlite-shm'))],
])("a journal's process that %s costs a warning, and the outcome is stored", async (_, harm) => {
  const running = await holdingHost();
  harm(running);
  process.kill(running.pids[0], 'SIGKILL');
  const {tookMs: _tookMs, ...outcome} = await running.outcome();
  expect(outcome).toMatchObject({error: {code: 'AGENT_EXITED'}, warnings: [expect.stringContaining('process died')]});
  expect(await running.exited).toEqual([0, null]);
  expect(await running.stored()).toMatchObject({error: outcome.error, text: outcome.text});
  await running.untilNothingIsLeft();
});

test("a call still takes orders after its journal's process was killed", async () => {
  const {journals, json, outcome} = await holdingHost();
  const [first] = journals();
  process.kill(first, 'SIGKILL');
  await untilGone(first);
  expect(await json(['cancel', 'one'])).toMatchObject({error: {message: 'The call was cancelled.'}});
  expect(await outcome()).toMatchObject({turn: 'cancelled'});
});

test('two copies of the package in one process both store their outcomes', async () => {
  const {node, stateDir} = site();
  const {stdout} = await node(['--expose-gc', fixture('stress/two-copies'), stateDir, ROOT, copyOfPackage()]);
  expect(JSON.parse(stdout)).toMatchObject(['third', 'second', 'first'].map(id => ({id, ok: true})));
});

test.each(['esm', 'cjs'])('a host that is bundled as %s is told to leave the package external', async format => {
  const {node, home} = site();
  const contents = `
    import {createBridge} from './dist/lib/index.js';
    import {echo, saying} from './fixtures/stress/echo.mjs';
    const bridge = createBridge({providers: [echo]});
    const requests = [{}, {id: 'one'}, {schema: {type: 'number'}}].map(more => bridge.run({...saying('1'), ...more}));
    Promise.all(requests.map(each => each.catch(({message}) => message))).then(all => console.log(JSON.stringify(all)));`;
  const outfile = join(home, format === 'esm' ? 'host.mjs' : 'host.cjs');
  const js = format === 'esm' ? "const require = (await import('node:module')).createRequire(import.meta.url);" : '';
  const options = {bundle: true, platform: 'node', logLevel: 'silent', format, outfile, banner: {js}};
  await build({...options, stdin: {contents, resolveDir: ROOT}});

  const [plain, withId, withSchema] = JSON.parse((await node([outfile])).stdout);

  expect(plain).toMatchObject({ok: true, warnings: {length: 2}});
  for (const message of [...plain.warnings, withId.error.message, withSchema]) {
    expect(message).toContain('leave the package "subagent-bridge" external');
    expect(message).not.toMatch(/schema|state-dir/);
  }
});

test('"~" in a folder that no shell has expanded means the home folder', async () => {
  const {json, home, cwd, cli} = site();
  const env = {HOME: cwd};
  await json(['run', 'codex', 'say Done', ...agentFlags(), '--id', 'one', '--state-dir', '~/x', '--cwd', '~'], {env});
  const {stdout} = await cli(['list', '--json', '--state-dir', join(cwd, 'x')]);
  expect(JSON.parse(stdout)).toMatchObject([{id: 'one', cwd}]);
  expect(() => rmSync(join(home, '~'), {recursive: true})).toThrow('ENOENT');
});
