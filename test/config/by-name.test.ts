import {existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {Client} from '@modelcontextprotocol/client';
import {StdioClientTransport} from '@modelcontextprotocol/client/stdio';
import {expect, onTestFinished, test} from 'vitest';
import {offeredAgents} from '../../src/integrations/dsh/agents.js';
import {codexAcp} from '../../tools/programs.js';
import {CLI, commandLine, scratchFolder} from '../rig/command.js';
import {claudeBin, codexBin, setUpModel} from '../rig/real-agents.js';

/** A PATH with these programs alone. Each notes how it was started, and exits. */
function machineWith(names: string[], agents = {}) {
  const bin = scratchFolder();
  const log = join(bin, 'started');
  for (const name of names) writeFileSync(join(bin, name), `#!/bin/sh\necho ${name} "$@" >${log}`, {mode: 0o755});
  const cli = commandLine({PATH: bin});
  mkdirSync(join(cli.home, '.config/subagent-bridge'), {recursive: true});
  writeFileSync(join(cli.home, '.config/subagent-bridge/config.json'), JSON.stringify({agents}));
  return {cli, bin, started: () => existsSync(log) && readFileSync(log, 'utf8').trim()};
}

test.each([
  ['with no config', {}, ['grok'], 'grok agent stdio'],
  ['with a further argument', {}, ['gemini', '--arg', '--debug'], 'gemini --acp --debug'],
  ['as another program', {}, ['gemini', '--bin', 'mine'], 'mine --acp'],
  ['with an entry that names no program', {gemini: {args: ['-d']}}, ['gemini'], 'gemini --acp -d'],
  ["as the user's entry says, if that names one", {gemini: {bin: 'mine'}}, ['gemini'], 'mine'],
  ["as the user's own claude, which beats the alias", {claude: {bin: 'mine'}}, ['claude'], 'mine'],
])('an agent is started by its name %s', async (_, agents, words, command) => {
  const {cli, started} = machineWith(['grok', 'gemini', 'mine'], agents);
  await cli(['run', ...words, 'Hello', '--permissions', 'full']);
  expect(started()).toBe(command);
});

test('one that is missing is not installed, and the message says how to', async () => {
  const {cli, started} = machineWith(['npm', 'npx']);
  expect(await cli(['run', 'qwen', 'Hello'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/SPAWN_FAILED.*not found on PATH.*npm i -g @qwen-code\/qwen-code/),
  });
  expect(started()).toBe(false);
});

test('doctor shows those that are installed, and starts none of them', async () => {
  const {cli, bin, started} = machineWith(['goose', 'unknown']);
  expect(JSON.parse((await cli(['doctor', '--json'])).stdout).installed).toEqual([
    {name: 'goose', path: join(bin, 'goose')},
  ]);
  expect(started()).toBe(false);
});

test('MCP and dsh offer them only on request', async () => {
  const {cli, bin} = machineWith(['gemini', 'qwen']);
  const client = new Client({name: 'test', version: '1'});
  onTestFinished(() => client.close());
  const args = [CLI, 'mcp', '--agent', 'gemini', '--agent', 'claude'];
  await client.connect(new StdioClientTransport({command: process.execPath, args, env: {HOME: cli.home, PATH: bin}}));
  const tools = (await client.listTools()).tools.map(({name}) => name.replace('subagent_', ''));
  expect(tools).toEqual(['codex', 'claude_code', 'gemini', 'continue', 'review', 'wait', 'cancel', 'steer', 'diff']);

  const inDsh = agents => offeredAgents({defaults: {}, agents: new Map()}, {agents}).map(({name}) => name);
  expect([inDsh(undefined), inDsh(['qwen', 'claude'])]).toEqual([
    ['codex', 'claude-code'],
    ['qwen', 'claude-code'],
  ]);
});

test.each([
  ['claude', claudeBin, 'claude-code'],
  ['codex-acp', codexAcp, 'codex-acp'],
])('the real %s answers by that name, also in a worker', async (name, program, provider) => {
  const {model, cwd} = await setUpModel();
  const bin = scratchFolder();
  symlinkSync(program, join(bin, name));
  const cli = commandLine({
    ...model.env,
    CODEX_PATH: codexBin,
    PATH: `${bin}:${dirname(process.execPath)}:/usr/bin:/bin`,
  });
  const {stdout: id} = await cli(['run', name, 'SAY pong', '--detach'], {cwd});
  expect(JSON.parse((await cli(['wait', id.trim(), '--json'])).stdout)).toMatchObject({
    ok: true,
    text: 'pong',
    provider,
  });
});
