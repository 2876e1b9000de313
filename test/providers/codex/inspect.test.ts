/** @module-tag linux */
import {spawn} from 'node:child_process';
import {randomUUID} from 'node:crypto';
import {once} from 'node:events';
import {mkdtemp, rm, writeFile} from 'node:fs/promises';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {createInterface} from 'node:readline';
import {expect, onTestFinished, test} from 'vitest';
import {codex} from '../../../providers/codex/index.js';
import {codexBin, setUpModel} from '../../rig/real-agents.js';
import {put} from './real-codex.js';

async function inspect({bin = codexBin, args = [], hasKey = false, env = {}, files = {}}) {
  const {model, cwd} = await setUpModel();
  if (hasKey) await writeFile(join(model.home, '.codex/auth.json'), '{"OPENAI_API_KEY": "scripted"}');
  for (const [name, text] of Object.entries<string>(files)) await put(join(model.env.CODEX_HOME, name), text);
  const provider = codex({args});
  const setup = {cwd, permissions: 'workspace-write'};
  const child = spawn(bin, provider.command(setup).args, {
    cwd,
    env: {...model.env, ...env},
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const closed = once(child, 'close');
  onTestFinished(async () => {
    child.stdin.end();
    await closed;
  });
  const send = frame => child.stdin.write(`${JSON.stringify(frame)}\n`);
  const session = provider.connect({send, report() {}, approve: async () => false, nextId: randomUUID}, setup);
  createInterface(child.stdout).on('line', line => session.receive(JSON.parse(line)));
  await session.handshake();
  const inspection = await session.inspect();
  expect(model.requests).toEqual([]);
  return inspection;
}

test.each([
  ['needs no login', false, false, true],
  ['lacks its login', true, false, false],
  ['has its login', true, true, true],
])('tells the version of a Codex that %s, and asks the model nothing', async (_, needsLogin, hasKey, loggedIn) => {
  const args = ['-c', `model_providers.scripted.requires_openai_auth=${needsLogin}`];
  expect(await inspect({args, hasKey})).toEqual({
    version: expect.stringMatching(/^\d+\.\d+\.\d+$/),
    isSupported: true,
    ...(hasKey && {paidBy: 'the API key of "codex login"'}),
    loggedIn,
    sandbox: {works: true},
  });
});

test('finds a sandbox that cannot start by running a command in it', async () => {
  const {sandbox} = await inspect({bin: 'unshare', args: ['--user', codexBin]});
  expect(sandbox).toEqual({works: false, problem: expect.stringMatching(/bwrap: No permissions.*user namespaces/)});
});

test.each([
  ['works in the scratch home', {}, {works: true}],
  [
    'names the fix for a home in the temporary folder',
    {TMPDIR: tmpdir()},
    {works: false, problem: expect.stringMatching(/codex-linux-sandbox.*CODEX_HOME must be.*update bubblewrap/)},
  ],
])('with a bubblewrap that lacks --argv0, the sandbox %s', async (_, env, expected) => {
  // Codex passes over a bubblewrap in a folder that its sandbox may write, such as /tmp.
  const folder = await mkdtemp('/var/tmp/bridge-');
  onTestFinished(() => rm(folder, {recursive: true}));
  const own = join(codexBin, '../../codex-resources/bwrap');
  const older = `#!/bin/sh
if [ "$1" = --help ]; then '${own}' --help | grep -v argv0; else exec '${own}' "$@"; fi`;
  await writeFile(join(folder, 'bwrap'), older, {mode: 0o755});
  const {sandbox} = await inspect({env: {...env, PATH: `${folder}:${process.env.PATH}`}});
  expect(sandbox).toEqual(expected);
});

test("lists what each level leaves out of the user's own set-up", async () => {
  const files = {
    'hooks.json': JSON.stringify({hooks: {Stop: [{hooks: [{type: 'command', command: 'true'}]}]}}),
    'rules/default.rules': 'prefix_rule(pattern=["touch"], decision="allow")\n',
  };
  expect((await inspect({files})).leftOut).toEqual([
    {what: expect.stringMatching(/Stop hook.*review it/), levels: ['read-only', 'workspace-write', 'full']},
    {what: expect.stringContaining('allow rule'), levels: ['read-only', 'workspace-write']},
  ]);
});
