import {readdirSync, readFileSync} from 'node:fs';
import {relative} from 'node:path';
import {fileURLToPath} from 'node:url';
import {execa} from 'execa';
import {expect, test} from 'vitest';
import {scratchFolder} from '../rig/command.js';

const LIBRARY = ['', '/codex', '/claude-code', '/acp', '/provider'].map(entry => `subagent-bridge${entry}`);

test('importing the library starts nothing, and loads no host, SQLite, ajv or optional package', async () => {
  const home = scratchFolder();
  const args = ['test/package/import-alone.mjs', ...LIBRARY];
  const {stdout} = await execa(process.execPath, args, {env: {HOME: home}, extendEnv: false});
  const {scripts, resources, newListeners} = JSON.parse(stdout) as Record<string, string[]>;

  const bundles = JSON.parse(readFileSync('dist/lib.meta.json', 'utf8'));
  const files = scripts.filter(url => url.startsWith('file:')).map(url => relative('.', fileURLToPath(url)));
  const sources = files.flatMap(file => (bundles[file] ? Object.keys(bundles[file].inputs) : file));
  expect(sources).toContain('src/bridge/bridge.ts');
  const unwanted =
    /^dist\/|^src\/(?:hosts|cli|testing|replay)\/|node_modules\/(?:ajv|@photostructure|@modelcontextprotocol|@temporalio|@opentelemetry|koffi)\//;
  expect(sources.filter(path => unwanted.test(path))).toEqual([]);
  expect(resources.filter(type => /PROCESS|WORKER|TCP|PIPESERVER|SIGNAL|FSEVENT|Timeout/.test(type))).toEqual([]);
  expect(newListeners).toEqual([]);
  expect(readdirSync(home)).toEqual([]);
});
