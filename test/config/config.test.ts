import {mkdirSync, writeFileSync} from 'node:fs';
import {userInfo} from 'node:os';
import {join} from 'node:path';
import {execa} from 'execa';
import {expect, onTestFinished, test, vi} from 'vitest';
import {usualStateDir} from '../../src/request/folder.js';
import {agentFlags, CLI, commandLine, scratchFolder} from '../rig/command.js';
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
  ['['.repeat(100_000), /nested too deeply/],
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

test("the home is meant by ~ and $HOME in an agent's env and args", async () => {
  const env = {ONE: '~/second', TWO: '$HOME/second', LIST: '/bin:~/bin', PLAIN: 'a~/b'};
  const script =
    'console.error(process.env.ONE, process.env.TWO, process.env.LIST, process.env.PLAIN, process.argv[1])';
  const cli = configured(JSON.stringify({agents: {mine: {bin: process.execPath, args: ['-e', script, '~/x'], env}}}));
  const {process: ended} = JSON.parse((await cli(['run', 'mine', 'hi', '--json'])).stdout);
  expect(ended.stderrTail).toBe('H/second H/second /bin:H/bin a~/b H/x\n'.replaceAll('H', cli.home));
});

test.each(['', '.'])('with HOME=%j the working folder is no home, for the bridge or for the agent', async HOME => {
  const cli = configured(plain);
  const env = {HOME, SUBAGENT_BRIDGE_STATE_DIR: join(cli.home, 'state')};
  expect(await cli(['run', 'mine', 'say hi'], {env})).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('no provider "mine"'),
  });
  const tell = ['--bin', process.execPath, '--arg', '-e', '--arg', 'console.error(process.env.HOME)'];
  const {process: ended} = JSON.parse((await cli(['run', 'acp', 'hi', ...tell, '--json'], {env})).stdout);
  expect(ended.stderrTail).toBe(`${userInfo().homedir}\n`);
  vi.stubEnv('HOME', HOME).stubEnv('XDG_STATE_HOME', undefined);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(usualStateDir()).toBe(join(userInfo().homedir, '.local/state/subagent-bridge'));
});

test('with no HOME and no account, a call works', {tags: 'linux'}, async () => {
  const cwd = scratchFolder();
  const args = ['--map-user=54321', process.execPath, CLI, 'run', 'codex', 'say hi', ...agentFlags()];
  const env = {PATH: process.env.PATH, SUBAGENT_BRIDGE_STATE_DIR: join(cwd, 'state')};
  expect(await execa('unshare', args, {cwd, env, extendEnv: false, stdin: 'ignore'})).toMatchObject({
    stdout: 'hi',
    stderr: '',
  });
});
