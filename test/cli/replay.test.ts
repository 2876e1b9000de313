import {existsSync, readdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {readRecording, writeRecording} from '../../src/replay/recording.js';
import {agentFlags, commandLine} from '../rig/command.js';
import {recorded} from '../rig/recorded.js';

test('a call replays by its id, and from its export in another home', async () => {
  const cli = commandLine();
  const run = await cli(['run', 'codex', 'stream one\nstream two\nfail', '--json', ...agentFlags()]);
  const outcome = JSON.parse(run.stdout);
  const file = join(cli.home, 'call.sqlite');
  expect(await cli(['export', outcome.id, file])).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining('prompt'),
  });
  expect(readdirSync(cli.home).filter(name => name.startsWith('call'))).toEqual(['call.sqlite']);
  for (const replayed of [
    await cli(['replay', outcome.id, '--json']),
    await commandLine()(['replay', file, '--json']),
  ]) {
    expect(replayed.exitCode).toBe(0);
    expect(JSON.parse(replayed.stdout)).toEqual(outcome);
  }
});

test('a difference is named, and exits 1', async () => {
  const cli = commandLine();
  const recording = readRecording(recorded('range-never-confirmed'));
  recording.outcome.text = 'Other words.';
  writeRecording(join(cli.home, 'changed.sqlite'), recording);
  expect(await cli(['replay', 'changed.sqlite'])).toMatchObject({
    exitCode: 1,
    stdout: 'The review is done.',
    stderr: expect.stringContaining('differs: text: recorded "Other words.", replayed "The review is done."'),
  });
});

test('an unknown id, and a file that is no recording, are refused', async () => {
  const cli = commandLine();
  writeFileSync(join(cli.home, 'notes.txt'), 'Some words.');
  for (const args of [
    ['replay', 'nobody'],
    ['replay', 'notes.txt'],
    ['export', 'nobody', 'out.sqlite'],
  ]) {
    expect(await cli(args)).toMatchObject({exitCode: 2, stderr: expect.stringContaining(args[1] ?? '')});
  }
  expect(existsSync(join(cli.home, 'out.sqlite'))).toBe(false);
});

test("Codex's own log replays, and lists what was assumed", async () => {
  const cli = commandLine();
  const log = join(import.meta.dirname, '../../fixtures/logs/logs_2.sqlite');
  const [{process}] = JSON.parse((await cli(['diagnose', log, '--json'])).stdout).processes;
  const {exitCode, stdout, stderr} = await cli(['replay', log, '--process', process, '--json']);
  expect(exitCode).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({provider: 'codex', text: ''});
  expect(stderr).toContain('Assumed');
});
