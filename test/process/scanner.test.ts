/** @module-tag linux */
import {spawn} from 'node:child_process';
import {setImmediate as nextTurn} from 'node:timers/promises';
import {expect, onTestFinished, test} from 'vitest';
import {systemClock} from '../../src/base/clock.js';
import {MARKER} from '../../src/process/marks.js';
import {procfsTable} from '../../src/process/posix/procfs.js';
import {Scanner} from '../../src/process/posix/scanner.js';

function sleeper(env = {}) {
  const child = spawn('/bin/sleep', ['120'], {env, stdio: 'ignore'});
  onTestFinished(() => void child.kill('SIGKILL'));
  return child.pid;
}

const scanOf = table => new Scanner(table, systemClock).scan('42', 0);

test('a scan completes although a process is started in every turn of the event loop', async () => {
  const pids = [process.pid, sleeper({PADDING: 'x'.repeat(100_000), [MARKER]: '42'})];
  let isOver = false;
  const scanning = scanOf({...procfsTable(), list: async () => [...pids]}).finally(() => {
    isOver = true;
  });
  for (await nextTurn(); !isOver; await nextTurn()) if (pids.length < 200) pids.push(sleeper());

  const {complete, rows} = await scanning;
  expect(complete).toBe(true);
  expect(rows[1].marks).toContain('42');
});

test('a starved host goes on listing a table that is quick', async () => {
  let now = 0;
  const pids = [process.pid];
  async function read() {
    now += 300;
    if (pids.length < 6) pids.push(pids.at(-1) + 1);
    return {rows: [], unreadable: new Map()};
  }
  const scanner = new Scanner({...procfsTable(), list: async () => [...pids], read}, {...systemClock, now: () => now});
  expect(await scanner.scan('42', 0)).toMatchObject({complete: true});
});
