// One whole call, from spawn to exit, on the same Codex and scripted model. `npm run bench call [rounds]`
import assert from 'node:assert/strict';
import {Codex} from '@openai/codex-sdk';
import {createBridge} from 'subagent-bridge';
import {codex} from 'subagent-bridge/codex';
import {startScriptedModel} from 'subagent-bridge/testing';
import {bareCall} from './rig/bare-client.mjs';
import {compare} from './rig/interleave.mjs';
import {nativeCodex as bin} from './rig/native-codex.mjs';

const model = await startScriptedModel();
const {env, home: cwd} = model;
const prompt = 'SAY pong';
const bridge = createBridge({providers: [codex({bin, env, inheritEnv: false})], stateDir: `${model.home}/state`});
const sdk = new Codex({codexPathOverride: bin, env});

async function throughBridge() {
  const {ok, error, text} = await bridge.run({provider: 'codex', prompt, cwd});
  assert(ok, error?.message);
  assert.equal(text, 'pong');
}

async function throughSdk() {
  const thread = sdk.startThread({workingDirectory: cwd, sandboxMode: 'read-only', skipGitRepoCheck: true});
  assert.equal((await thread.run(prompt)).finalResponse, 'pong');
}

async function throughBareClient() {
  assert.equal(await bareCall({bin, cwd, env, prompt}), 'pong');
}

try {
  const contenders = {
    'subagent-bridge': throughBridge,
    '@openai/codex-sdk': throughSdk,
    'bare client': throughBareClient,
  };
  await compare(contenders, Number(process.argv[2] ?? 30));
} finally {
  await bridge.close();
  await model.close();
}
