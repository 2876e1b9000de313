// One whole call in a home with an MCP server, a rules file and a hook. `npm run bench lived-in [rounds]`
import assert from 'node:assert/strict';
import {mkdirSync} from 'node:fs';
import {join} from 'node:path';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import {createBridge, type Permissions} from '../../src/index.js';
import {startScriptedModel} from '../../src/testing/index.js';
import {liveIn} from '../lived-in.js';
import {claudeBin, codexBin} from '../programs.js';
import {compare, printTarget} from './rig/interleave.js';
import {CLAUDE_ENV, claudeSdk, codexSdk} from './rig/sdks.js';

const rounds = Number(process.argv[2] ?? 10);

for (const event of ['SessionStart', 'SessionEnd']) {
  console.log(`\nWith a ${event} hook`);
  const model = await startScriptedModel();
  await liveIn(model, [event]);
  const job = {cwd: join(model.home, 'project'), env: {...model.env, ...CLAUDE_ENV}, prompt: 'SAY pong'};
  mkdirSync(job.cwd);
  const options = {env: job.env, inheritEnv: false};
  const providers = [codex({...options, bin: codexBin}), claudeCode({...options, bin: claudeBin})];
  const bridge = createBridge({providers, stateDir: join(model.home, 'state')});
  const call = (provider: string, permissions: Permissions) => async () => {
    const {text, error} = await bridge.run({provider, permissions, prompt: job.prompt, cwd: job.cwd});
    assert.deepEqual({text, error}, {text: 'pong', error: undefined});
  };
  try {
    const contenders = {
      Codex: call('codex', 'read-only'),
      'Codex SDK': async () => assert.equal(await codexSdk({...job, bin: codexBin}), 'pong'),
      // Below `full`, the bridge would start neither the server nor the hook.
      'Claude Code': call('claude-code', 'full'),
      'Claude SDK': async () => assert.equal(await claudeSdk({...job, bin: claudeBin}, false), 'pong'),
    };
    const medians = await compare(contenders, rounds);
    printTarget('Codex / SDK', medians.Codex / medians['Codex SDK'], {atMost: 0.25});
    printTarget('Claude Code / SDK', medians['Claude Code'] / medians['Claude SDK'], {atMost: 1});
  } finally {
    await bridge.close();
    await model.close();
  }
}
