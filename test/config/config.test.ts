import {mkdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {agentFlags, commandLine} from '../rig/command.js';
import {fixture} from '../rig/stand-in.js';

const agents = {mine: {type: 'codex', bin: process.execPath, args: [fixture('turn/obeys')]}};

function configured(content, folder = '.config') {
  const cli = commandLine();
  mkdirSync(join(cli.home, folder, 'subagent-bridge'), {recursive: true});
  writeFileSync(join(cli.home, folder, 'subagent-bridge', 'config.json'), content);
  return cli;
}

const plain = JSON.stringify({agents}, null, 2);

test.each([
  ['a BOM and CRLF', `\uFEFF${plain.replaceAll('\n', '\r\n')}`],
  ['comments and a trailing comma', `// mine\n${plain.slice(0, -1)}, /* end */ }`],
  ['UTF-16', Buffer.from(`\uFEFF${plain}`, 'utf16le')],
])('a file with %s names an agent', async (_, content) => {
  const {stdout} = await configured(content)(['run', 'mine', 'say hi', '--json']);
  expect(JSON.parse(stdout)).toMatchObject({provider: 'mine', text: 'hi'});
});

test('a flag beats its variable, which beats the file; a malformed variable warns and falls back', async () => {
  const cli = configured(JSON.stringify({agents, defaults: {timeout: '30ms'}}));
  const stderrOf = async (variable, ...flags) =>
    (await cli(['run', 'mine', 'hold', ...flags], {env: {SUBAGENT_BRIDGE_TIMEOUT: variable}})).stderr;
  expect(await stderrOf('20ms', '--timeout', '10ms')).toContain('after 10ms');
  expect(await stderrOf('20ms')).toContain('after 20ms');
  expect(await stderrOf('soon')).toMatch(/warning: SUBAGENT_BRIDGE_TIMEOUT must be.*after 30ms/s);
});

test.each([
  ['{"default": {}}', /no key "default"/],
  ['{"defaults": {"timeout": 90}}', /defaults.timeout must be .* with a unit/],
  ['{"agents": {"x": {"bin": "x", "arg": []}}}', /no key "agents.x.arg"/],
  ['{"agents": {"x": {"bin": "x", "args": "--acp"}}}', /agents.x.args must be a list/],
  ['{"agents": {"x": {}}}', /agents.x.bin is missing/],
  ['{"agents": {},\n"agents": {}}', /line 2: the key "agents" stands twice/],
  ['{\n"agents": {}\n"defaults": {}}', /line 3: comma expected/],
])('%s is refused, naming the file and the key', async (content, message) => {
  const {exitCode, stderr} = await configured(content)(['run', 'codex', 'say hi', ...agentFlags()]);
  expect(exitCode).toBe(2);
  expect(stderr).toContain('subagent-bridge/config.json');
  expect(stderr).toMatch(message);
});

test('a relative XDG_CONFIG_HOME cannot make the working folder supply the config', async () => {
  const {stderr} = await configured(plain, 'repo')(['run', 'mine', 'say hi'], {env: {XDG_CONFIG_HOME: 'repo'}});
  expect(stderr).toContain('no provider "mine"');
});

test('--schema reads a file, and a miss exits 1 with the text', async () => {
  const cli = commandLine();
  writeFileSync(join(cli.home, 's.json'), '\uFEFF{"type": "number"}');
  const run = answer => cli(['run', 'codex', `say ${answer}`, '--schema', 's.json', ...agentFlags()]);
  expect(await run('7')).toMatchObject({exitCode: 0, stdout: '7'});
  expect(await run('"7"')).toMatchObject({
    exitCode: 1,
    stdout: '"7"',
    stderr: expect.stringContaining('OUTPUT_INVALID'),
  });
});

test('acp without a program is refused', async () => {
  expect(await commandLine()(['run', 'acp', 'hi'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('--bin'),
  });
});
