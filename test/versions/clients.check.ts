// Other people's clients, against our two servers.
import {existsSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {execa} from 'execa';
import {describe, expect, test} from 'vitest';
import {acpx, install, node22} from '../../tools/other-versions.js';
import {leaving} from '../providers/both/both-agents.js';
import {CLI, scratchFolder} from '../rig/command.js';
import {claudeBin, codexBin, processesIn, setUpModel} from '../rig/real-agents.js';

describe.each([
  ['codex', codexBin],
  ['claude-code', claudeBin],
])('acpx drives the real %s', (provider, bin) => {
  async function setUp(flags: string[] = [], steps = []) {
    const {model, cwd} = await setUpModel({respond: () => steps.shift()});
    const agent = [process.execPath, CLI, 'acp', provider, '--bin', bin, ...flags].map(word => JSON.stringify(word));
    const options = {cwd, env: model.env, extendEnv: false, reject: false, input: '', all: true};
    const run = (...args: string[]) => execa(node22(), [acpx(), '--agent', agent.join(' '), ...args], options);
    const untilGone = () => expect.poll(() => processesIn(cwd), {timeout: 20_000}).toEqual([]);
    return {model, cwd, run, untilGone};
  }

  test.each([
    ['--approve-all', true],
    ['--deny-all', false],
  ])('through a permission request, with %s', async (flag, isAllowed) => {
    const {cwd, run, untilGone} = await setUp([], [leaving(provider, 'touch made'), {say: 'Done.'}]);
    expect((await run(flag, '--format', 'quiet', 'exec', 'Make it.')).stdout).toBe('Done.');
    expect(existsSync(join(cwd, 'made'))).toBe(isAllowed);
    await untilGone();
  });

  test('into a deadline, which is a failure', async () => {
    const {run, untilGone} = await setUp(['--timeout', '4s']);
    expect(await run('exec', 'HOLD so far')).toMatchObject({
      failed: true,
      all: expect.stringMatching(/so far.*TOOL_TIMEOUT/s),
    });
    await untilGone();
  });

  test('into a cancel', async () => {
    const {model, run, untilGone} = await setUp();
    const running = run('--format', 'json', 'exec', 'HOLD so far');
    await model.waitForRequest();
    running.kill('SIGINT');
    expect((await running).stdout).toContain('"stopReason":"cancelled"');
    await untilGone();
  });

  test('through a stored session, which a second server loads', async () => {
    const {model, run, untilGone} = await setUp();
    await run('sessions', 'new');
    for (const text of ['kumquat', 'medlar']) {
      expect(await run('--ttl', '1', '--format', 'quiet', 'prompt', `SAY ${text}`)).toMatchObject({stdout: text});
      await untilGone();
    }
    expect(JSON.stringify(model.requests.at(-1).body)).toContain('kumquat');
  });
});

test("the MCP inspector's strict check has no warning", async () => {
  const home = scratchFolder();
  const inspector = join(install('@modelcontextprotocol/inspector@2.19.0'), '.bin/mcp-inspector');
  const server = {command: process.execPath, args: [CLI, 'mcp', '-w', '--land', '--detach']};
  writeFileSync(join(home, 'servers.json'), JSON.stringify({mcpServers: {server}}));
  const args = ['--cli', '--config', 'servers.json', '--server', 'server', '--method', 'tools/list', '--strict'];
  const env = {HOME: home, PATH: process.env.PATH, MCP_INSPECTOR_SECRET_STORE: 'memory'};
  const {stdout, stderr} = await execa(node22(), [inspector, ...args], {cwd: home, env, extendEnv: false});
  expect(JSON.parse(stdout).tools.length).toBeGreaterThan(8);
  expect(stderr).not.toMatch(/warning|error/i);
});
