// Each mount here is the test's own: a file system in a scratch file, or a /proc in a namespace that it has made.
import {execFileSync, spawnSync} from 'node:child_process';
import {chmodSync, existsSync, mkdirSync, statSync, truncateSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout as pause} from 'node:timers/promises';
import {execa} from 'execa';
import {describe, expect, onTestFinished, test, vi} from 'vitest';
import {processesWith} from '../../tools/machine.js';
import {agentFlags, CLI, scratchFolder} from '../rig/command.js';
import {holdingHost} from '../rig/holding-host.js';
import {PATIENCE} from '../rig/processes.js';
import {AGENT, site, untilGone} from '../rig/site.js';
import {completed} from '../rig/stand-in.js';

const CONTAINER = ['unshare', '--pid', '--fork', '--kill-child', '--mount-proc'];
const hasNamespaces = spawnSync(CONTAINER[0], [...CONTAINER.slice(1), 'true']).status === 0;
const freeLoop = hasNamespaces ? spawnSync('losetup', ['--find'], {encoding: 'utf8'}).stdout?.trim() : undefined;
const hasLoops = existsSync(freeLoop ?? '');

/** A site whose state directory is on a file system of its own. */
function siteOnOwnDisk() {
  const place = site();
  const image = join(scratchFolder(), 'disk');
  writeFileSync(image, '');
  truncateSync(image, 64 * 1024 * 1024);
  execFileSync('mkfs.ext4', ['-q', image]);
  mkdirSync(place.stateDir);
  execFileSync('mount', ['-o', 'loop', image, place.stateDir]);
  const freeze = () => {
    // Freezing any other file system would stop the machine, and a test that has timed out runs on after its unmount.
    expect(statSync(place.stateDir).dev).not.toBe(statSync(place.home).dev);
    execFileSync('fsfreeze', ['--freeze', place.stateDir]);
  };
  const thaw = () => spawnSync('fsfreeze', ['--unfreeze', place.stateDir]);
  onTestFinished(() => {
    thaw();
    execFileSync('umount', ['--lazy', place.stateDir]);
  });
  return {...place, thaw, freeze};
}

describe.skipIf(!hasLoops)('while the disk of the state directory is frozen', () => {
  const NOT_YET = {kind: 'timeout', warnings: [expect.stringMatching(/not recorded.*has not answered/)]};

  test('a call keeps its deadline and its host exits, and the outcome is stored after the thaw', async () => {
    const place = siteOnOwnDisk();
    const {outcome, exited, stored, untilNothingIsLeft} = await holdingHost({place, timeoutMs: 3000});
    place.freeze();
    const ended = await outcome();
    expect(ended).toMatchObject(NOT_YET);
    expect(ended.tookMs).toBeLessThan(3000 + 2000 + 250);
    expect(await exited).toEqual([0, null]);
    place.thaw();
    expect(await stored()).toMatchObject({kind: 'timeout', text: ended.text});
    await untilNothingIsLeft();
  });

  test.for([
    ['a plain call', ['say Done'], {...completed('Done'), warnings: NOT_YET.warnings}],
    [
      'one that may write, and cannot learn if its folder is free',
      ['say Done', '--permissions', 'full'],
      {...NOT_YET, text: ''},
    ],
    [
      'one with an id, which cannot begin',
      ['say Done', '--id', 'one'],
      {kind: 'timeout', text: '', warnings: [expect.stringContaining('has not answered')]},
    ],
  ])('the command ends %s', async ([, words, expected]) => {
    const {json, freeze, thaw, home, sql} = siteOnOwnDisk();
    await json(['run', 'codex', 'say First', ...AGENT]);
    freeze();
    const began = performance.now();
    const outcome = await json(['run', 'codex', ...words, ...AGENT, '--timeout', '2s', '--teardown', '1s']);
    expect(outcome).toMatchObject(expected);
    expect(outcome.timings.totalMs).toBeLessThan(3250);
    // The whole command, with the start of Node.
    expect(performance.now() - began).toBeLessThan(5000);
    thaw();
    await vi.waitFor(() => expect(processesWith(`HOME=${home}`)).toEqual([]), PATIENCE);
    expect(sql(`SELECT id FROM calls WHERE state != 'settled'`)).toEqual([]);
  });

  test('a detached worker ends its agent at the deadline, and a wait sits the freeze out', async () => {
    const {holding, json, freeze, thaw} = siteOnOwnDisk();
    const {id, agentPid} = await holding(['--timeout', '3s', '--teardown', '1s']);
    freeze();
    const waiting = json(['wait', id]);
    await untilGone(agentPid);
    await pause(5000);
    thaw();
    expect(await waiting).toMatchObject({kind: 'timeout', text: 'Half', exitCode: 124});
  });

  test('the range of a killed host is ended', async () => {
    const place = siteOnOwnDisk();
    const {host, pids, stored} = await holdingHost({place});
    place.freeze();
    host.kill('SIGKILL');
    await untilGone(...pids);
    place.thaw();
    expect(await stored()).toMatchObject({error: {code: 'HOST_LOST'}});
  });
});

describe.skipIf(!hasNamespaces)('in a container', () => {
  test('a call that was killed with it holds its name until recover --force', async () => {
    const {host, json, untilNothingIsLeft} = await holdingHost({command: [...CONTAINER, process.execPath]});
    host.kill('SIGKILL');
    await untilNothingIsLeft();
    const claim = ['run', 'codex', 'say New', ...AGENT, '--name', 'job'];
    expect(await json(claim)).toMatchObject({
      error: {code: 'NAME_HELD', message: expect.stringContaining('recover one --force')},
    });
    expect(await json(['recover', 'one', '--force'])).toMatchObject({0: {process: {range: 'unobservable'}}});
    expect(await json(claim)).toMatchObject(completed('New'));
  });

  // Another user must be able to run this checkout.
  const isShared =
    spawnSync(process.execPath, [CLI, '--version'], hasNamespaces ? {uid: 65534, gid: 65534, cwd: '/'} : {}).status ===
    0;

  test.skipIf(!isShared).for([
    ['a user from whom it hides processes', ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'], 1],
    ['root', [], 0],
  ])('hidepid is a warning, of a call and of doctor, only for %s', async ([, user, count]) => {
    const home = scratchFolder();
    chmodSync(home, 0o777);
    const hiding = ['sh', '-c', 'mount -t proc -o hidepid=2 proc /proc && exec "$@"', 'sh'];
    const [file, ...prefix] = [...CONTAINER, ...hiding, ...user, process.execPath, CLI];
    const options = {cwd: home, env: {HOME: home, PATH: '/usr/bin:/bin'}, extendEnv: false, reject: false, input: ''};
    const json = async args => JSON.parse((await execa(file, [...prefix, ...args, '--json'], options)).stdout);
    const warnings = Array(count).fill(expect.stringMatching(/hidepid.*may be hidden/));

    const outcome = await json(['run', 'codex', 'say Done', ...agentFlags(), '--prepare', 'ssh-agent -a agent.sock']);
    const {ranges} = await json(['doctor', 'codex', ...agentFlags()]);

    expect(outcome).toMatchObject({ok: true, warnings});
    // The warning stands exactly where that process is missed.
    expect(outcome.process.reaped.filter(({command}) => command.includes('ssh-agent'))).toHaveLength(1 - count);
    expect({warnings: [], ...ranges}).toMatchObject({ok: true, warnings});
  });
});
