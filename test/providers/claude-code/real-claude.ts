import {spawnSync} from 'node:child_process';
import {mkdir, writeFile} from 'node:fs/promises';
import {dirname, join} from 'node:path';
import {expect, onTestFinished, vi} from 'vitest';
import {claudeCode} from '../../../providers/claude-code/index.js';
import {createBridge} from '../../../src/index.js';
import type {ScriptedModelOptions} from '../../../src/testing/index.js';
import {claudeBin, processesIn, setUpModel} from '../../rig/real-agents.js';

export const patiently = {timeout: 30_000, interval: 25};

/** The prompt that has the scripted model call a tool. */
export const tool = (name: string, input: object) => `TOOL ${name} ${JSON.stringify(input)}`;

export const works = (program: string, ...args: string[]) => spawnSync(program, args).status === 0;
export const hasSandbox = works('socat', '-V') && works('bwrap', '--ro-bind', '/', '/', '--unshare-all', 'true');

/** A model that gives these replies in turn, and then says "done". */
export const inTurn =
  (...replies) =>
  () =>
    replies.shift() ?? {say: 'done'};

/** The words in capitals that start with `MARK_`, as they reached the model. */
export const marksIn = request => JSON.stringify(request.body).match(/(?<=MARK_)[A-Z_]+/g) ?? [];

/** Every test that uses this also shows that nothing is left alive. */
export async function setUpClaude({
  env = {},
  respond = undefined as ScriptedModelOptions['respond'],
  bin = claudeBin,
  args = [],
  isRecorded = false,
} = {}) {
  const {model, cwd} = await setUpModel({respond});
  const provider = claudeCode({bin, args, env: {...model.env, ...env}, inheritEnv: false});
  const bridge = createBridge({providers: [provider], stateDir: isRecorded && join(model.home, 'state')});
  onTestFinished(async () => {
    const alive = processesIn(model.home);
    await bridge.close();
    expect(alive).toEqual([]);
  });

  const start = (prompt: string, request = {}) => bridge.start({provider: 'claude-code', prompt, cwd, ...request});
  const run = (prompt: string, request = {}) => start(prompt, request).outcome;
  const running = (command: string) =>
    vi.waitUntil(async () => processesIn(cwd).find(found => found.command === command), patiently);
  /** Writes a file below the home folder. The working folder is `project`. */
  const put = async (path: string, content: string | object) => {
    await mkdir(dirname(join(model.home, path)), {recursive: true});
    await writeFile(join(model.home, path), typeof content === 'string' ? content : JSON.stringify(content));
  };
  const putAll = (files: Record<string, string | object>) =>
    Promise.all(Object.entries(files).map(([path, content]) => put(path, content)));
  return {model, cwd, provider, bridge, start, run, running, put, putAll};
}

/** What the provider tells `doctor`. */
export async function inspect({provider, cwd}, permissions = 'workspace-write') {
  let inspection: unknown;
  const connect = (channel, setup) => {
    const session = provider.connect(channel, setup);
    const start = async () => {
      inspection = await session.inspect();
      channel.report({type: 'completed'});
    };
    return {receive: frame => session.receive(frame), handshake: () => session.handshake(), start};
  };
  const bridge = createBridge({providers: [{...provider, connect}], stateDir: false});
  await bridge.run({provider: provider.name, prompt: 'unsent', cwd, permissions});
  await bridge.close();
  return inspection;
}
