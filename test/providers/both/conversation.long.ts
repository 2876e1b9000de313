import {existsSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import {describe, expect, onTestFinished, test} from 'vitest';
import {claudeCode} from '../../../providers/claude-code/index.js';
import {createBridge} from '../../../src/index.js';
import {commandLine} from '../../rig/command.js';
import {claudeBin, codexBin, setUpModel} from '../../rig/real-agents.js';
import {nextEvent} from '../../rig/stand-in.js';
import {onTerminal} from '../../rig/terminal.js';
import {leaving, SANDBOXED, setUpBoth} from './both-agents.js';

const WRITE = ['--permissions', 'workspace-write'];

describe.each(SANDBOXED)('%s', provider => {
  test('is detached, followed, approved there, continued twice and applied', {timeout: 180_000}, async () => {
    const steps = [];
    const {model, cwd, outside, stateDir, put, git} = await setUpBoth({respond: () => steps.shift()});
    put('~/.config/subagent-bridge/config.json', {agents: {codex: {bin: codexBin}, 'claude-code': {bin: claudeBin}}});
    put('mine.txt', 'uncommitted\n');
    const env = {...model.env, SUBAGENT_BRIDGE_STATE_DIR: stateDir};
    const cli = (...args) => commandLine(env)(args, {cwd});
    const command = `touch ${outside}/approved`;
    steps.push({run: 'echo one > work.txt; echo broken; exit 3'}, leaving(provider, command), {say: 'First done.'});
    await cli(
      'run',
      provider,
      'Remember kumquat.',
      ...WRITE,
      '--worktree',
      '--approvals',
      'ask',
      '--detach',
      '--name',
      'job',
    );

    const screen = onTerminal(['follow', 'job'], {cwd, env, columns: 120});
    await screen.shows(/\[y\/N\]$/);
    expect(screen.text()).toMatch(/✗ echo one > work\.txt.* · exit 3\n {2}│ broken\n/);
    expect(screen.text()).toMatch(new RegExp(`│ .*${command}'?\n┆ It runs outside the sandbox`));
    expect(existsSync(join(outside, 'approved'))).toBe(false);
    steps.push(
      {run: 'echo two >> work.txt'},
      {say: 'Second done.'},
      {run: 'echo three >> work.txt'},
      {say: 'Third done.'},
    );
    await cli('continue', 'job', 'More.', '--detach');
    screen.type('y\r');
    expect(await screen.ended()).toBe(0);
    expect(screen.text()).toMatch(
      /touch .* · exit 0\n+First done\.\n.*1 file \+1 -0 · subagent-bridge diff [\da-f]{8}$/s,
    );
    expect(existsSync(join(outside, 'approved'))).toBe(true);

    expect(await cli('continue', 'last', 'Yet more.')).toMatchObject({
      exitCode: 0,
      stdout: 'Third done.',
      stderr: expect.not.stringContaining('warning'),
    });
    expect(JSON.stringify(model.requests.at(-1).body)).toMatch(/kumquat.*More\..*Yet more\./);
    expect(git('status', '--short')).toBe('?? mine.txt');
    expect((await cli('apply', 'job')).exitCode).toBe(0);
    expect(readFileSync(join(cwd, 'work.txt'), 'utf8')).toBe('one\ntwo\nthree\n');
    expect(git('worktree', 'list').split('\n')).toHaveLength(1);
  });

  test.each([{}, {network: true}])('cannot reach the control socket from its sandbox, with %j', async grants => {
    const {work, stateDir, put} = await setUpBoth();
    const probe = put(
      'probe.cjs',
      `const folder = ${JSON.stringify(join(stateDir, 'hosts'))};
       const name = require('fs').readFileSync('socket', 'utf8');
       require('net').connect(folder + '/' + name).on('connect', () => process.exit(console.log('reached'))).on('error', () => console.log('kept out'));`,
    );
    const command = `${process.execPath} ${probe}`;
    const check = `${command} | grep reached`;
    const prepare = `ls ${stateDir}/hosts | tr -d '\\n' > socket`;
    const outcome = await work(provider, [command], {
      approvals: 'ask',
      prepare,
      check,
      checkPermissions: 'full',
      ...grants,
    });
    // The check has no sandbox, and shows that the probe can succeed.
    expect(outcome).toMatchObject({ok: true, outputs: [expect.stringContaining('kept out')]});
  });

  test('shows the text of an edit that it asks for', async () => {
    const patch = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: new.txt\n+the text\n*** End Patch\nEND";
    const write = {tool: 'Write', input: {file_path: 'new.txt', content: 'the text\n'}};
    const steps = [provider === 'codex' ? {run: patch} : write, {say: 'done'}];
    const {bridge, cwd} = await setUpBoth({respond: () => steps.shift()});
    const call = bridge.start({provider, prompt: 'Work.', cwd, approvals: 'ask'});
    const {requestId, ...question} = await nextEvent(call, 'approval');
    expect(question).toMatchObject({
      kind: 'edit',
      detail: expect.stringContaining('new.txt'),
      particulars: expect.stringContaining('the text'),
    });
    await bridge.answer(call.id, requestId, true);
    expect(await call.outcome).toMatchObject({ok: true, changes: {files: [{path: 'new.txt'}]}});
  });
});

test('Claude Code is refused a command rule beside ask only where it has no sandbox', async () => {
  const request = {permissions: 'read-only', approvals: 'ask'};
  expect(await (await setUpBoth()).work('claude-code', [], {...request, allow: ['node']})).toMatchObject({ok: true});
  const {model, cwd} = await setUpModel();
  const provider = claudeCode({bin: claudeBin, env: {...model.env, PATH: cwd}, inheritEnv: false});
  const bridge = createBridge({providers: [provider], stateDir: join(model.home, 'state')});
  onTestFinished(() => bridge.close());
  const run = (allow: string[]) => bridge.run({provider: 'claude-code', prompt: 'SAY hi', cwd, ...request, allow});
  expect((await run(['node'])).error).toMatchObject({code: 'UNSUPPORTED', message: expect.stringContaining('"node"')});
  expect(model.requests).toEqual([]);
  expect(await run(['WebFetch'])).toMatchObject({ok: true, warnings: []});
});
