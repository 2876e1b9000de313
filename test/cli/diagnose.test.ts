import {writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {fileURLToPath} from 'node:url';
import {expect, test} from 'vitest';
import {commandLine} from '../rig/command.js';

const CODEX_HOME = fileURLToPath(new URL('../../fixtures/logs', import.meta.url));

test("diagnose finds the log in Codex's home, and says that a missing row proves nothing", async () => {
  const {stdout, exitCode} = await commandLine({CODEX_HOME})(['diagnose']);
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(/status is not logged.*an error was logged.*nothing is recorded.*proves nothing/s);
});

test('filters choose processes, and --replay gives the outcome of one turn', async () => {
  const cli = commandLine({CODEX_HOME});
  const json = async (...args: string[]) => JSON.parse((await cli(['diagnose', '--json', ...args])).stdout);
  const {processes} = await json('--client', 'completes');
  expect(processes).toHaveLength(1);
  const [{pid, firstAt}] = processes;
  expect((await json('--until', new Date(firstAt).toISOString())).processes).toEqual(processes);
  expect((await json('--since', '2999-01-01')).processes).toEqual([]);
  expect(await json('--replay', String(pid), '--turn', '1')).toMatchObject({turn: 1, outcome: {ok: true}});
});

test.each([
  [[], /\.codex.logs_2\.sqlite .*no such file/],
  [['notes.txt'], /cannot be read as a Codex log.*not a database/],
  [['.'], /not a file/],
  [['--since', '5'], /--since/],
  [['--turn', '1'], /Add --replay/],
])('diagnose %j exits 2 and says why', async (args, why) => {
  const cli = commandLine();
  writeFileSync(join(cli.home, 'notes.txt'), 'no database\n'.repeat(50));
  expect(await cli(['diagnose', ...args])).toMatchObject({exitCode: 2, stderr: expect.stringMatching(why)});
});
