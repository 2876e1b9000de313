import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {mkdir, readFile, writeFile} from 'node:fs/promises';
import {dirname, join} from 'node:path';
import {createInterface} from 'node:readline';
import {expect, onTestFinished, vi} from 'vitest';
import {codex} from '../../../providers/codex/index.js';
import {createBridge} from '../../../src/index.js';
import type {ScriptedModelOptions} from '../../../src/testing/index.js';
import {codexBin, processesIn, setUpModel} from '../../rig/real-agents.js';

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
    const alive = processesIn(model.home);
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
    vi.waitUntil(async () => processesIn(cwd).find(found => found.command === command), patiently);
  return {model, cwd, start, run, running};
}

/** A prompt on which the model asks to run `cmd` outside the sandbox. */
export const escalate = (cmd: string) =>
  `TOOL exec_command ${JSON.stringify({cmd, sandbox_permissions: 'require_escalated', justification: 'It writes.'})}`;

export async function put(file: string, text: string) {
  await mkdir(dirname(file), {recursive: true});
  await writeFile(file, text);
}

/** Codex runs a hook only once its hash is in config.toml, and only Codex knows the hash. */
export async function trustForHooks(home: string, bin = codexBin) {
  const child = spawn(bin, ['app-server'], {cwd: home, env: {HOME: home}, stdio: ['pipe', 'pipe', 'ignore']});
  const closed = once(child, 'close');
  const send = frame => child.stdin.write(`${JSON.stringify(frame)}\n`);
  send({id: 1, method: 'initialize', params: {clientInfo: {name: 'test', version: '1'}}});
  send({id: 2, method: 'hooks/list', params: {}});
  for await (const line of createInterface(child.stdout)) {
    const {id, result} = JSON.parse(line);
    if (id !== 2) continue;
    child.stdin.end();
    child.stdout.resume();
    await closed;
    const trust = ({key, currentHash}) => `\n[hooks.state."${key}"]\ntrusted_hash = "${currentHash}"\n`;
    return result.data[0].hooks.map(trust).join('');
  }
}

export const patchThatAdds = (file: string) =>
  `apply_patch <<'END'\n*** Begin Patch\n*** Add File: ${file}\n+patched\n*** End Patch\nEND`;

/** Each agent has a list of replies, under the task that it is given. The last reply is repeated. */
export function byTask(scripts: Record<string, object[]>) {
  const asked = new Map<string, number>();
  return async request => {
    const task = Object.keys(scripts).find(name => request.userMessages.some(text => text.endsWith(name)));
    const count = asked.get(task) ?? 0;
    asked.set(task, count + 1);
    const reply = scripts[task][count] ?? scripts[task].at(-1);
    return typeof reply === 'function' ? reply(request) : reply;
  };
}
