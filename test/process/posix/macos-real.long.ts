/** @module-tag linux */

import {expect, onTestFinished, test} from 'vitest';
import {claudeCode} from '../../../providers/claude-code/index.js';
import {codex} from '../../../providers/codex/index.js';
import {bridgeOf} from '../../../src/bridge/bridge.js';
import {Host} from '../../../src/bridge/host.js';
import {psTable} from '../../../src/process/posix/ps.js';
import {endAfterTest, MACOS_PS, pidsOf} from '../../rig/processes.js';
import {claudeBin, codexBin, processesIn, setUpModel} from '../../rig/real-agents.js';

async function leave(provider, command) {
  const {model, cwd} = await setUpModel();
  const agent = {env: model.env, inheritEnv: false};
  const providers = [codex({...agent, bin: codexBin}), claudeCode({...agent, bin: claudeBin})];
  const bridge = bridgeOf(new Host({providers, stateDir: false}, {table: psTable(MACOS_PS)}));
  onTestFinished(() => bridge.close());
  const outcome = await bridge.run({provider, cwd, prompt: `RUN ${command}`, permissions: 'full'});
  return {outcome, left: endAfterTest(pidsOf(processesIn(cwd)))};
}

const STRAY = 'nohup sleep 40 >/dev/null 2>&1 &';

test.each(['codex', 'claude-code'])(
  'behind the ps of macOS, the stray of a slow command of %s is ended',
  async provider => {
    const {outcome, left} = await leave(provider, `${STRAY} sleep 3`);
    expect([outcome.error, outcome.warnings, left]).toEqual([undefined, [], []]);
  },
);

test.each(['codex', 'claude-code'])('and the stray of a quick command of %s is ended or named', async provider => {
  const {outcome, left} = await leave(provider, STRAY);
  expect(outcome.ok).toBe(true);
  for (const pid of left) expect(outcome.warnings.join()).toContain(`pid ${pid} (sleep 40)`);
});
