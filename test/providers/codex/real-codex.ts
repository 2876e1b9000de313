import {readFile, writeFile} from 'node:fs/promises';
import {join} from 'node:path';
import {expect, onTestFinished, vi} from 'vitest';
import {codex} from '../../../providers/codex/index.js';
import {createBridge} from '../../../src/index.js';
import type {ScriptedModelOptions} from '../../../src/testing/index.js';
import {codexBin, processesIn, setUpModel} from '../../real-agents.js';

export const patiently = {timeout: 30_000, interval: 25};

/** Every test that uses this also shows that nothing is left alive and that `config.toml` is unchanged. */
export async function setUpCodex({
  bin = codexBin,
  args = [] as string[],
  configure = (_cwd: string, config: string) => config as string | Promise<string>,
  respond = undefined as ScriptedModelOptions['respond'],
} = {}) {
  const {model, cwd} = await setUpModel({respond});
  const configFile = join(model.home, '.codex', 'config.toml');
  const readConfig = () => readFile(configFile, 'utf8');
  const config = await configure(cwd, await readConfig());
  await writeFile(configFile, config);
  const bridge = createBridge({providers: [codex({bin, args, env: model.env, inheritEnv: false})]});
  onTestFinished(async () => {
    const alive = await processesIn(model.home);
    await bridge.close();
    expect(alive).toEqual([]);
    expect(await readConfig()).toBe(config);
  });

  const start = (prompt: string, request = {}) => {
    const call = bridge.start({provider: 'codex', prompt, cwd, ...request});
    const events = [];
    call.on('event', event => events.push(event));
    const seen = (expected: object) =>
      vi.waitUntil(() => events.find(event => expect.objectContaining(expected).asymmetricMatch(event)), patiently);
    return {call, events, seen};
  };
  const run = (prompt: string, request = {}) => start(prompt, request).call.outcome;
  const running = (command: string) =>
    vi.waitUntil(async () => (await processesIn(cwd)).find(found => found.command === command), patiently);
  return {model, cwd, start, run, running};
}

/** A prompt on which the model asks to run `cmd` outside the sandbox. */
export const escalate = (cmd: string) =>
  `TOOL exec_command ${JSON.stringify({cmd, sandbox_permissions: 'require_escalated', justification: 'It writes.'})}`;
