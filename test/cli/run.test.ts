import {once} from 'node:events';
import {readFileSync} from 'node:fs';
import {execa} from 'execa';
import {expect, onTestFinished, test} from 'vitest';
import {remarksOn} from '../../src/cli/summary.js';
import {asData} from '../../src/index.js';
import {agentFlags, CLI, commandLine, printedEvent, scratchFolder} from '../rig/command.js';
import {isAlive} from '../rig/stand-in.js';

const run = (prompt, ...flags) => ['run', 'codex', prompt, ...agentFlags(), ...flags];

test('prints the answer alone, byte for byte in a pipe', async () => {
  const result = await commandLine()(run('say \u001b[31mred $(id)'));
  expect(result).toMatchObject({exitCode: 0, stdout: '\u001b[31mred $(id)', stderr: ''});
});

test.each([[[]], [['-']]])('reads the prompt from standard input, given %j', async words => {
  const result = await commandLine()(['run', 'codex', ...words, ...agentFlags()], {input: 'say piped\n'});
  expect(result.stdout).toBe('piped');
});

const echoing = (...words) => ['run', 'codex', ...words, ...agentFlags('limits/echoes')];

const reviewOf = input => `Review\n\n${asData(input, 'standard input')}`;

test('"-" sends the input after the prompt, as data', async () => {
  const input = 'one\n😀 two\n';
  expect(await commandLine()(echoing('Review', '-'), {input})).toMatchObject({
    exitCode: 0,
    stdout: reviewOf(input),
    stderr: '',
  });
});

test.each(['', '\r\n', '\uFEFF'])(
  '"-" with the input %j is refused, since there is nothing to work on',
  async input => {
    const stderr = expect.stringContaining('Standard input is empty');
    expect(await commandLine()(echoing('Review', '-'), {input})).toMatchObject({exitCode: 2, stdout: '', stderr});
  },
);

test.each([
  ['UTF-8 with a mark', Buffer.from('\uFEFFGrüße 😀')],
  ['UTF-16', Buffer.from('\uFEFFGrüße 😀', 'utf16le')],
  ['big-endian UTF-16', Buffer.from('\uFEFFGrüße 😀', 'utf16le').swap16()],
])('a whole prompt in %s arrives as it was typed', async (_, input) => {
  expect(await commandLine()(echoing(), {input})).toMatchObject({exitCode: 0, stdout: 'Grüße 😀'});
});

test.each([
  ['Latin-1', Buffer.from('Grüße', 'latin1')],
  ['UTF-16 without a mark', Buffer.from('Hello', 'utf16le')],
])('input in %s is refused', async (_, input) => {
  const stderr = expect.stringContaining('Standard input is not UTF-8');
  expect(await commandLine()(echoing('Review', '-'), {input})).toMatchObject({exitCode: 2, stderr});
});

test('the input reaches a detached call, and is part of what its id stands for', async () => {
  const cli = commandLine();
  const words = echoing('Review', '-', '--id', 'one');
  expect((await cli([...words, '--detach'], {input: 'this'})).exitCode).toBe(0);
  expect((await cli(words, {input: 'this'})).stdout).toBe(reviewOf('this'));
  // As it was stored before there were tags.
  expect((await cli(echoing('Review\n\nthis', '--id', 'one'))).stdout).toBe(reviewOf('this'));
  expect(await cli(words, {input: 'that'})).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('ID_CONFLICT'),
  });
});

test("the prompt's limit counts the input too", async () => {
  const result = await commandLine()(echoing('Review', '-'), {
    input: 'x'.repeat(1024 * 1024 + 1 - reviewOf('').length),
  });
  expect(result).toMatchObject({exitCode: 2, stderr: expect.stringContaining('has 1048577 characters')});
});

/** Runs a line of shell in which `ask` is `run codex` with an agent that repeats its prompt. */
function shell(line, options = {}, wrap = script => ['/bin/sh', ['-c', script]]) {
  const [, NODE, , AGENT] = agentFlags('limits/echoes');
  const HOME = scratchFolder();
  const script = `ask() { "$NODE" "$CLI" run codex "$@" --bin "$NODE" --arg "$AGENT"; }; ${line}`;
  const env = {PATH: process.env.PATH, SHELL: '/bin/sh', HOME, CLI, NODE, AGENT};
  return execa(...wrap(script), {cwd: HOME, env, extendEnv: false, reject: false, ...options});
}

test('an endless input is refused as too long', async () => {
  expect(await shell('yes | ask Review -')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('longer than'),
  });
});

test('on a terminal, "-" asks for the text, and without it nothing is said of the input', {tags: 'linux'}, async () => {
  const onTerminal = script => ['script', ['-qec', script, '/dev/null']];
  const {stdout} = await shell('ask First; ask Review -', {input: 'typed\n\u0004'}, onTerminal);
  expect(stdout).toMatch(/First.*Ctrl-D.*Review\r\n\r\n<data.*>\r\ntyped/s);
  expect(stdout).not.toContain('warning');
});

const UNREAD = /^warning: Standard input was not read\. .*add "-"[^\n]*$/;
const LOOP = 'while read -r line; do ask "$line"; done';

test.each([
  ['pipe', `cat | ${LOOP}`],
  ['file', `cat >lines; ${LOOP} <lines`],
  ['socket', LOOP],
])('input that waits in a %s is warned of and left for the loop, and an empty one is not', async (_, line) => {
  const result = await shell(line, {input: 'one\ntwo\n'});
  expect(result).toMatchObject({exitCode: 0, stdout: 'onetwo', stderr: expect.stringMatching(UNREAD)});
});

test('a detached call warns of unread input too', async () => {
  const {stderr} = await shell('echo text | ask Review --detach --id one && "$NODE" "$CLI" wait one');
  expect(stderr.split('\n')[0]).toMatch(UNREAD);
});

test.each([
  ['/dev/null', 'ask Review </dev/null'],
  ['an idle socket', 'ask Review'],
  ['an idle pipe', 'mkfifo idle; ask Review <>idle'],
])('%s neither holds it up nor is warned of', async (_, line) => {
  expect(await shell(line)).toMatchObject({exitCode: 0, stdout: 'Review', stderr: ''});
});

test('input that comes while the agent works is warned of', async () => {
  const options = {env: {HOME: scratchFolder()}, extendEnv: false, reject: false};
  const child = execa(process.execPath, [CLI, ...run('hold', '--events')], options);
  onTestFinished(() => void child.kill());
  await printedEvent(child, 'started');
  child.stdin.write('late');
  const [warning] = await once(child.stderr, 'data');
  child.kill();
  await child;
  expect(String(warning).trimEnd()).toMatch(UNREAD);
});

test('says when a limit resets, also behind a teardown failure', () => {
  const cause = {code: 'RATE_LIMITED', message: 'Used up.', retryAt: '2030-01-02T03:04:05.000Z'};
  const error = {code: 'TEARDOWN_FAILED', message: 'One is left.', cause};
  expect(remarksOn({warnings: [], denials: [], error, process: {reaped: []}})).toEqual([
    'RATE_LIMITED: Used up.\nretry at: 2030-01-02T03:04:05.000Z',
    'TEARDOWN_FAILED: One is left.',
  ]);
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
  [run('-', 'say x'), /Too many arguments/],
  [run('say x', '--schema', '/dev/zero'), /more than 4 MiB/],
  [run('say x', '--mcp-config', '/dev/zero'), /more than 4 MiB/],
  [run('say x', '--image', '/dev/zero'), /not a regular file/],
  [run('say x', '--check', 'true', '--no-check'), /contradict/],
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

test('on a terminal it shows the current tool and an ending, and no control sequence of the agent', {
  tags: 'linux',
}, async () => {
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

test('a paused terminal does not stop the deadline', {tags: 'linux'}, async () => {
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
