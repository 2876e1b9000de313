/** @module-tag linux */
import {mkdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {execa} from 'execa';
import {expect, onTestFinished, test, vi} from 'vitest';
import {procfsTable} from '../../../src/process/posix/procfs.js';
import {scratchFolder} from '../../rig/command.js';
import {script} from '../../rig/processes.js';

test("a marker is read while the host's thread pool is full", async () => {
  const fifo = join(scratchFolder(), 'fifo');
  await execa('mkfifo', [fifo]);
  const {stdout} = await execa(process.execPath, [script('scans-with-full-pool'), fifo], {
    env: {UV_THREADPOOL_SIZE: '1'},
  });
  expect(JSON.parse(stdout)).toContain('123');
});

test.each([
  ['no pid has been given out', 9, 0, 'old'],
  ['only others have', 10, 0, 'old'],
  ['its pid has been given out', 12, 0, 'new'],
  ['the pids have gone round', 3, 0, 'new'],
  ['the kernel does not say', 'unknown', 0, 'new'],
  ['the last scan is not recent', 9, 200, 'new'],
])('an old row is read again unless nothing can have changed it: %s', async (_, cursor, laterMs, name) => {
  const root = scratchFolder();
  const write = (path, text) => {
    mkdirSync(join(root, path, '..'), {recursive: true});
    writeFileSync(join(root, path), text);
  };
  const now = vi.spyOn(performance, 'now');
  onTestFinished(() => now.mockRestore());
  const table = procfsTable(root);
  async function scan(at, lastPid, processName, ticks) {
    now.mockReturnValue(at);
    write('sys/kernel/ns_last_pid', `${lastPid}\n`);
    write('11/stat', `11 (${processName}) S 1 11 11 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 ${ticks} 0 0\n`);
    return (await table.read([11, process.pid], {since: 500, tokens: new Set()})).rows[0].name;
  }
  await scan(0, 9, 'old', 1);
  expect(await scan(laterMs, cursor, 'new', 100)).toBe(name);
});
