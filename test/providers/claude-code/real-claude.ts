import {mkdir, writeFile} from 'node:fs/promises';
import {dirname, join} from 'node:path';
import {expect, onTestFinished, vi} from 'vitest';
import {claudeCode} from '../../../providers/claude-code/index.js';
import {createBridge} from '../../../src/index.js';
import type {ScriptedModelOptions} from '../../../src/testing/index.js';
import {claudeBin, processesIn, setUpModel} from '../../real-agents.js';

export const patiently = {timeout: 30_000, interval: 25};

/** The prompt that has the scripted model call a tool. */
export const tool = (name: string, input: object) => `TOOL ${name} ${JSON.stringify(input)}`;

/** Every test that uses this also shows that nothing is left alive. */
export async function setUpClaude({env = {}, respond = undefined as ScriptedModelOptions['respond']} = {}) {
  const {model, cwd} = await setUpModel({respond});
  const provider = claudeCode({bin: claudeBin, env: {...model.env, ...env}, inheritEnv: false});
  const bridge = createBridge({providers: [provider], stateDir: false});
  onTestFinished(async () => {
    const alive = await processesIn(model.home);
    await bridge.close();
    expect(alive).toEqual([]);
  });

  const start = (prompt: string, request = {}) => bridge.start({provider: 'claude-code', prompt, cwd, ...request});
  const run = (prompt: string, request = {}) => start(prompt, request).outcome;
  const running = (command: string) =>
    vi.waitUntil(async () => (await processesIn(cwd)).find(found => found.command === command), patiently);
  /** Writes a file below the home folder. The working folder is `project`. */
  const put = async (path: string, content: string | object) => {
    await mkdir(dirname(join(model.home, path)), {recursive: true});
    await writeFile(join(model.home, path), typeof content === 'string' ? content : JSON.stringify(content));
  };
  return {model, cwd, start, run, running, put};
}
