// What the bridge's own sandbox adds to a call with a check, and to one of an ACP agent. `npm run bench sandbox [rounds]`

import assert from 'node:assert/strict';
import {mkdtempSync, realpathSync} from 'node:fs';
import {join} from 'node:path';
import {acp} from '../../providers/acp/index.js';
import {codex} from '../../providers/codex/index.js';
import {type CallRequest, createBridge} from '../../src/index.js';
import {startScriptedModel} from '../../src/testing/index.js';
import {codexBin, ROOT} from '../programs.js';
import {compare, printTarget} from './rig/interleave.js';

const model = await startScriptedModel();
const cwd = realpathSync(mkdtempSync(join(model.home, 'bench-')));
const scratch = {env: model.env, inheritEnv: false};
const standIn = {bin: process.execPath, args: [join(ROOT, 'fixtures/acp/shell.mjs')], ...scratch};
const providers = [codex({bin: codexBin, ...scratch}), acp(standIn), acp({...standIn, name: 'bare', sandbox: false})];
const bridge = createBridge({providers, stateDir: false});

const timed = (request: Partial<CallRequest>) => async (): Promise<void> => {
  assert.ok((await bridge.run({provider: 'codex', prompt: 'SAY hi', cwd, ...request})).ok);
};
const pairs = {
  'a check': {confined: timed({check: 'true'}), bare: timed({check: 'true', checkPermissions: 'full'})},
  'an agent': {confined: timed({provider: 'acp', prompt: ':'}), bare: timed({provider: 'bare', prompt: ':'})},
};

try {
  for (const [name, pair] of Object.entries(pairs)) {
    const medians = await compare(pair, Number(process.argv[2] ?? 60));
    printTarget(`milliseconds added to ${name}`, medians.confined - medians.bare, {atMost: 15});
  }
} finally {
  await bridge.close();
  await model.close();
}
