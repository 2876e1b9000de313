import {join} from 'node:path';
import {execa} from 'execa';
import {expect, test} from 'vitest';
import {scratchFolder} from '../command.js';
import {script} from './machine.js';

test("a marker is read while the host's thread pool is full", async () => {
  const fifo = join(scratchFolder(), 'fifo');
  await execa('mkfifo', [fifo]);
  const {stdout} = await execa(process.execPath, [script('scans-with-full-pool'), fifo], {
    env: {UV_THREADPOOL_SIZE: '1'},
  });
  expect(JSON.parse(stdout)).toContain('123');
});
