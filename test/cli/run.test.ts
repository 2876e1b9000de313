import {readFileSync} from 'node:fs';
import {execa} from 'execa';
import {expect, onTestFinished, test} from 'vitest';
import {agentFlags, CLI, commandLine, printedEvent, scratchFolder} from '../command.js';
import {isAlive} from '../stand-in.js';

const run = (prompt, ...flags) => ['run', 'codex', prompt, ...agentFlags(), ...flags];

test('prints the answer alone, byte for byte in a pipe', async () => {
  const result = await commandLine()(run('say \u001b[31mred $(id)'));
  expect(result).toMatchObject({exitCode: 0, stdout: '\u001b[31mred $(id)', stderr: ''});
});

test.each([[[]], [['-']]])('reads the prompt from standard input, given %j', async words => {
  const result = await commandLine()(['run', 'codex', ...words, ...agentFlags()], {input: 'say piped\n'});
  expect(result.stdout).toBe('piped');
});

test('exits 1 for a failed turn, with the cause on stderr', async () => {
  const result = await commandLine()(run('stream half\nfail'));
  expect(result).toMatchObject({exitCode: 1, stdout: 'half', stderr: 'TURN_FAILED: The model refused.\n'});
});

test('exits 124 at the deadline, and prints the outcome with --json', async () => {
  const result = await commandLine()(run('hold', '--timeout', '300ms', '--json'));
  expect(result.exitCode).toBe(124);
  expect(JSON.parse(result.stdout)).toMatchObject({kind: 'timeout', error: {code: 'TOOL_TIMEOUT', reason: 'deadline'}});
});

test.each(['SIGINT', 'SIGTERM', 'SIGHUP'] as const)('%s cancels, and the outcome is still printed', async signal => {
  const child = commandLine()(run('stream half', '--events'));
  await printedEvent(child, 'text');
  child.kill(signal);
  const {exitCode, stdout} = await child;
  const events = stdout
    .trim()
    .split('\n')
    .map(line => JSON.parse(line));
  expect(exitCode).toBe(130);
  expect(events.map(event => event.type)).toEqual(['started', 'text', 'turn', 'outcome']);
  expect(events[3].outcome).toMatchObject({turn: 'cancelled', text: 'half'});
  expect(isAlive(events[0].pid)).toBe(false);
});

test('a closed stdout neither crashes it nor leaks the agent', async () => {
  const child = commandLine()(run('hold', '--events'));
  const {pid} = await printedEvent(child, 'started');
  child.stdout.destroy();
  child.kill('SIGINT');
  expect(await child).toMatchObject({exitCode: 130, stderr: ''});
  expect(isAlive(pid)).toBe(false);
});

test.each([
  [run('say x', '--timeout', '90'), /--timeout must be .* with a unit/],
  [run('say x', '--timeout', '0'), /--timeout must be a positive/],
  [run('say x', '--timeout'), /--timeout needs a value/],
  [run('say x', '--model', '--json'), /--model needs a value/],
  [run('say x', '--permissions', 'all'), /one of read-only, workspace-write, full/],
  [run('say x', '--cwd', 'nowhere'), /nowhere does not exist/],
  [run('say x', '--tiemout', '1s'), /no flag --tiemout/],
  [run('say x', '--json', '--events'), /Choose one/],
  [run('say', 'x'), /put text with spaces in quotes/],
  [run(' '), /prompt is empty/],
  [['run', 'kodex', 'x'], /no provider "kodex". Use one of: codex/],
  [['walk'], /no command "walk"/],
])('refuses bad usage with the fix (%#)', async (args, message) => {
  const result = await commandLine()(args);
  expect(result.exitCode).toBe(2);
  expect(result.stderr).toMatch(message);
});

test('a refusal is {error} with --json', async () => {
  const {stdout} = await commandLine()(run('', '--json'));
  expect(JSON.parse(stdout)).toEqual({error: {code: 'INVALID_REQUEST', message: expect.stringContaining('empty')}});
});

test('prints its version and its help', async () => {
  const cli = commandLine();
  expect((await cli(['--version'])).stdout).toBe(`${JSON.parse(readFileSync('package.json', 'utf8')).version}\n`);
  expect((await cli(['--help'])).stdout).toContain('run ');
  expect((await cli(['run', '--help'])).stdout).toMatch(/--timeout TIME .*\(default: 2h\)/);
});

test('on a terminal it shows the current tool and an ending, and no control sequence of the agent', async () => {
  const env = {PATH: process.env.PATH, HOME: scratchFolder(), TERM: 'xterm', SHELL: '/bin/sh', CLI};
  const [, NODE, , AGENT] = agentFlags();
  const PROMPT = 'stream \u001b]0;title\u0007safe\ntool make';
  const line = 'exec "$NODE" "$CLI" run codex "$PROMPT" --bin "$NODE" --arg "$AGENT"';
  const options = {env: {...env, NODE, AGENT, PROMPT}, extendEnv: false, reject: false};
  const terminal = execa('script', ['-qec', line, '/dev/null'], options);
  let screen = '';
  terminal.stdout.on('data', chunk => {
    screen += chunk;
  });
  await expect.poll(() => screen, {timeout: 30_000}).toMatch(/codex · \d+s · make/);
  terminal.stdin.end('\u0003');
  expect((await terminal).exitCode).toBe(130);
  expect(screen).toMatch(/safe\r\n.*✗ codex cancelled in/s);
  expect(screen).not.toContain('\u001b]0;');
});

test('a standard input that never ends is refused at the deadline', async () => {
  const options = {env: {HOME: scratchFolder()}, extendEnv: false, reject: false};
  const result = await execa(process.execPath, [CLI, 'run', 'codex', '--timeout', '100ms'], options);
  expect(result).toMatchObject({exitCode: 2, stderr: expect.stringContaining('did not end within 100ms')});
});

test('a paused terminal does not stop the deadline', async () => {
  const cli = commandLine();
  const [, NODE, , AGENT] = agentFlags();
  const env = {PATH: process.env.PATH, HOME: cli.home, TERM: 'xterm', SHELL: '/bin/sh', CLI, NODE, AGENT};
  const line = 'read -r _; exec "$NODE" "$CLI" run codex hold --id one --timeout 1s --bin "$NODE" --arg "$AGENT"';
  const terminal = execa('script', ['-qec', line, '/dev/null'], {env, extendEnv: false, reject: false});
  onTestFinished(() => void terminal.kill());
  terminal.stdin.write('\u0013\n');
  await expect
    .poll(async () => JSON.parse((await cli(['show', 'one', '--json'])).stdout).kind, {timeout: 30_000})
    .toBe('timeout');
  terminal.stdin.end('\u0011');
  expect((await terminal).exitCode).toBe(124);
});
