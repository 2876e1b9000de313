import {rmSync} from 'node:fs';
import {execa} from 'execa';
import {describe, expect, test, vi} from 'vitest';
import {processesWith} from '../../tools/machine.js';
import {RUNTIMES} from '../../tools/other-versions.js';
import {copyOfPackage, holdingHost} from '../rig/holding-host.js';
import {PATIENCE} from '../rig/processes.js';
import {codexBin, setUpModel} from '../rig/real-agents.js';
import {untilGone} from '../rig/site.js';
import {completed, fixture} from '../rig/stand-in.js';

describe.each(Object.entries(RUNTIMES))('a host on %s', (_, commandOf) => {
  test("gets the real Codex's answer, also through a worker, and exits by itself", async () => {
    const {model, cwd} = await setUpModel();
    const [file, ...args] = [...commandOf(), fixture('stress/main-job'), codexBin];
    const env = {...model.env, DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1'};
    const {plain, stored, detached, fits, endless, ownStallMs} = JSON.parse(
      (await execa(file, args, {cwd, env, extendEnv: false, timeout: 25_000})).stdout,
    );
    expect(plain).toMatchObject({...completed('pong'), warnings: []});
    expect(stored).toEqual(plain);
    expect(detached).toMatchObject({...completed('far'), warnings: []});
    expect([fits.structured, endless.error.code]).toEqual(['Fine', 'OUTPUT_INVALID']);
    expect(ownStallMs).toBeLessThan(250);
    await vi.waitFor(() => expect(processesWith(`HOME=${model.home}`)).toEqual([]), PATIENCE);
  });

  test('leaves nothing when it is killed, and its call is settled', async () => {
    const {host, stored, untilNothingIsLeft} = await holdingHost({command: commandOf()});
    host.kill('SIGKILL');
    expect(await stored()).toMatchObject({error: {code: 'HOST_LOST'}, process: {range: 'empty', reaped: {length: 2}}});
    await untilNothingIsLeft();
  });

  test('leaves nothing when it is killed after the package was removed', async () => {
    const root = copyOfPackage();
    const {host, pids, untilNothingIsLeft} = await holdingHost({command: commandOf(), root});
    rmSync(root, {recursive: true});
    host.kill('SIGKILL');
    await untilGone(...pids);
    await untilNothingIsLeft();
  });
});
