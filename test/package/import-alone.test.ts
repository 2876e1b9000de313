import {readdirSync} from 'node:fs';
import {execa} from 'execa';
import {expect, test} from 'vitest';
import {scratchFolder} from '../rig/command.js';

const LIBRARY = ['', '/codex', '/claude-code', '/acp', '/provider'].map(entry => `subagent-bridge${entry}`);

test('importing the library starts nothing, and loads no host, SQLite, ajv or optional package', async () => {
  const home = scratchFolder();
  const args = ['test/package/import-alone.mjs', ...LIBRARY];
  const {stdout} = await execa(process.execPath, args, {env: {HOME: home}, extendEnv: false});
  const {scripts, resources, newListeners} = JSON.parse(stdout) as Record<string, string[]>;

  expect(scripts).toContainEqual(expect.stringMatching(/\/dist\/src\/bridge\/bridge\.js$/));
  const unwanted =
    /\/dist\/(?:bin|src\/(?:hosts|cli|testing|replay))\/|\/node_modules\/(?:ajv|@photostructure|@modelcontextprotocol|@temporalio|@opentelemetry|koffi)\//;
  expect(scripts.filter(url => unwanted.test(url))).toEqual([]);
  expect(resources.filter(type => /PROCESS|WORKER|TCP|PIPESERVER|SIGNAL|FSEVENT|Timeout/.test(type))).toEqual([]);
  expect(newListeners).toEqual([]);
  expect(readdirSync(home)).toEqual([]);
});
