import {spawn} from 'node:child_process';
import {randomUUID} from 'node:crypto';
import {once} from 'node:events';
import {writeFile} from 'node:fs/promises';
import {join} from 'node:path';
import {createInterface} from 'node:readline';
import {expect, onTestFinished, test} from 'vitest';
import {codex} from '../../../providers/codex/index.js';
import {codexBin, setUpModel} from '../../real-agents.js';

test.each([
  ['needs no login', false, false, true],
  ['lacks its login', true, false, false],
  ['has its login', true, true, true],
])('tells the version of a Codex that %s, and asks the model nothing', async (_, needsLogin, hasKey, loggedIn) => {
  const {model, cwd} = await setUpModel();
  if (hasKey) await writeFile(join(model.home, '.codex/auth.json'), '{"OPENAI_API_KEY": "scripted"}');
  const provider = codex({args: ['-c', `model_providers.scripted.requires_openai_auth=${needsLogin}`]});
  const setup = {cwd, permissions: 'read-only'} as const;
  const child = spawn(codexBin, provider.command(setup).args, {cwd, env: model.env, stdio: ['pipe', 'pipe', 'ignore']});
  const closed = once(child, 'close');
  onTestFinished(async () => {
    child.stdin.end();
    await closed;
  });
  const send = frame => child.stdin.write(`${JSON.stringify(frame)}\n`);
  const session = provider.connect({send, report() {}, approve: async () => false, nextId: randomUUID}, setup);
  createInterface(child.stdout).on('line', line => session.receive(JSON.parse(line)));
  await session.handshake();
  expect(await session.inspect()).toEqual({version: expect.stringMatching(/^\d+\.\d+\.\d+$/), loggedIn});
  expect(model.requests).toEqual([]);
});
