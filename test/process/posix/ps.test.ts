import {mkdtempSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {execa} from 'execa';
import {expect, onTestFinished, test} from 'vitest';
import {psTable} from '../../../src/process/posix/ps.js';
import {launch, pidsOf, script} from '../../rig/processes.js';

test('a range is not empty while ps misses a process in the group of a member', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'ps-'));
  onTestFinished(() => rmSync(folder, {recursive: true}));
  const program = join(folder, 'ps');
  const hide = pid => writeFileSync(program, `#!/bin/sh\nps "$@" | grep -v '^ *${pid} '`, {mode: 0o755});
  hide(0);
  const {child, pids, end} = await launch(psTable(program), [script('parent'), 'daemon']);
  expect(pidsOf((await child.range.look()).members)).toContain(pids[1]);

  hide(pids[1]);

  expect(await end(1000)).toMatchObject({range: 'unobservable'});
  expect((await child.range.look()).doubt).toContain('keeps missing a process');
});

test('a ps that cannot be started for lack of descriptors is a refusal, and no crash', {tags: 'linux'}, async () => {
  const {stdout} = await execa('prlimit', ['--nofile=256', process.execPath, script('scans-with-no-descriptor')]);
  expect(stdout).toBe('Ready\nRefused');
});
