// Real agents, installed or started wrongly.
import {join} from 'node:path';
import {execaSync} from 'execa';
import {expect, onTestFinished, test} from 'vitest';
import {acp} from '../../providers/acp/index.js';
import {claudeCode} from '../../providers/claude-code/index.js';
import {createBridge} from '../../src/index.js';
import {fromCondaForge, kept} from '../../tools/other-versions.js';
import {setUpModel} from '../rig/real-agents.js';
import {ACP_AGENTS} from './acp-agents.js';

async function errorOf(provider, cwd: string) {
  const bridge = createBridge({providers: [provider], stateDir: false});
  onTestFinished(() => bridge.close());
  return (await bridge.run({provider: provider.name, prompt: 'Go.', cwd, startupMs: 90_000})).error;
}

test("Claude Code's launcher without its native package is named with the cure", async () => {
  const {model, cwd} = await setUpModel();
  const folder = kept('claude-code-launcher', into => {
    const flags = ['--prefix', into, '--no-audit', '--no-fund', '--ignore-scripts', '--omit=optional'];
    execaSync('npm', ['install', ...flags, '@anthropic-ai/claude-code@2.1.358'], {cwd: into});
  });
  const bin = join(folder, 'node_modules/.bin/claude');
  const {message} = await errorOf(claudeCode({bin, env: model.env, inheritEnv: false}), cwd);
  expect(message).toMatch(/native binary not installed.*--include=optional --allow-scripts/);
});

test.for(ACP_AGENTS.filter(({name}) => ['gemini', 'qwen', 'claude-agent-acp'].includes(name)))(
  '$name on Node 16 is told to get a newer one',
  async agent => {
    const {model, cwd} = await setUpModel();
    const bin = join(fromCondaForge('nodejs=16'), 'bin', 'node');
    const {message} = await errorOf(acp({...agent.setUp(model), bin}), cwd);
    expect(message).toContain('may be too old');
  },
);
