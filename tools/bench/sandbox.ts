// What the bridge's own sandbox adds to a call with a check. `npm run bench sandbox [rounds]`
import assert from 'node:assert/strict';
import {mkdtempSync, realpathSync} from 'node:fs';
import {join} from 'node:path';
import {codex} from '../../providers/codex/index.js';
import {type CallRequest, createBridge} from '../../src/index.js';
import {startScriptedModel} from '../../src/testing/index.js';
import {codexBin} from '../programs.js';
import {compare, printTarget} from './rig/interleave.js';

const model = await startScriptedModel();
const cwd = realpathSync(mkdtempSync(join(model.home, 'bench-')));
const bridge = createBridge({providers: [codex({bin: codexBin, env: model.env, inheritEnv: false})], stateDir: false});

const timed = (checkPermissions: CallRequest['checkPermissions']) => async (): Promise<void> => {
  const {ok} = await bridge.run({provider: 'codex', prompt: 'SAY hi', cwd, check: 'true', checkPermissions});
  assert.ok(ok);
};

try {
  const medians = await compare(
    {confined: timed('workspace-write'), full: timed('full')},
    Number(process.argv[2] ?? 60),
  );
  printTarget('milliseconds added', medians.confined - medians.full, {atMost: 15});
} finally {
  await bridge.close();
  await model.close();
}
