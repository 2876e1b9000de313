import {existsSync} from 'node:fs';
import {execa} from 'execa';
import {describe, expect, test} from 'vitest';
import type {ScriptedModel} from '../../src/testing/index.js';
import {claudeBin, codexBin, setUpModel} from '../rig/real-agents.js';

const agents = [
  {api: 'responses', shell: 'exec_command', bin: codexBin, args: ['exec', '--skip-git-repo-check']},
  {api: 'messages', shell: 'Bash', bin: claudeBin, args: ['--print', '--allowedTools=Bash']},
];

describe.each(agents)('a real agent on the $api API', ({api, shell, bin, args}) => {
  const ask = async ({model, cwd}: {model: ScriptedModel; cwd: string}, input: string) =>
    (await execa(bin, args, {input, cwd, env: model.env, extendEnv: false, timeout: 50_000})).stdout;

  test('runs the command on the last scripted line and answers with its output', async () => {
    const scene = await setUpModel();
    expect(await ask(scene, 'SAY not this\nRUN expr 6000 + 42')).toContain('6042');
    const request = await scene.model.waitForRequest(({toolOutputs}) => toolOutputs.length > 0);
    expect(request.api).toBe(api);
    expect(request.tools).toContain(shell);
  });

  test('follows replies scripted in code', async () => {
    const scene = await setUpModel({
      respond: async ({toolOutputs}) =>
        toolOutputs.length < 2
          ? {run: `echo step-${toolOutputs.length}`}
          : {say: `${toolOutputs.join().match(/step-\d/g)}`},
    });
    expect(await ask(scene, 'Take two steps.')).toBe('step-0,step-1');
  });
});

const post = ({url}: ScriptedModel, ...messages: string[]) =>
  fetch(`${url}/v1/responses`, {
    method: 'POST',
    body: JSON.stringify({input: messages.map(content => ({role: 'user', content}))}),
  });

test('addresses an MCP tool by its namespace for Codex', async () => {
  const {model} = await setUpModel();
  const stream = await (await post(model, 'TOOL mcp__notes__add_note {"text": "a b"}')).text();
  expect(stream).toContain('"namespace":"mcp__notes","name":"add_note"');
});

test.each([
  [
    '/v1/chat/completions',
    {messages: [{role: 'user', content: 'RUN ls'}], tools: [{function: {name: 'bash'}}]},
    'bash',
  ],
  [
    '/v1/chat/completions',
    {messages: [{role: 'user', content: 'RUN ls'}], tools: [{function: {name: 'run_shell_command'}}]},
    'run_shell_command',
  ],
  [
    '/v1beta/models/any:streamGenerateContent?alt=sse',
    {contents: [{role: 'user', parts: [{text: 'RUN ls'}]}]},
    'run_shell_command',
  ],
])('runs a command on %s in the shell tool that the agent has', async (path, body, shell) => {
  const {model} = await setUpModel();
  const response = await fetch(model.url + path, {method: 'POST', body: JSON.stringify(body)});
  expect(await response.text()).toContain(`"name":"${shell}"`);
});

test('fails with the scripted status', async () => {
  const {model} = await setUpModel();
  expect((await post(model, 'HTTP 429')).status).toBe(429);
});

test.each(['HTTP soon', 'TOOL name {', 'TOOL name 3'])(
  'refuses the broken script "%s" and keeps serving',
  async line => {
    const {model} = await setUpModel();
    const response = await post(model, line);
    expect(response.status).toBe(400);
    expect(await response.text()).toContain('could not reply');
    expect(await (await post(model, line, 'SAY mended')).text()).toContain('mended');
  },
);

test('closing ends held streams and waits, and removes the home', async () => {
  const {model} = await setUpModel();
  const held = expect((await post(model, 'HOLD half')).text()).rejects.toThrow();
  const waiting = expect(model.waitForRequest(() => false)).rejects.toThrow('none of its 1 requests matched');
  await model.close();
  await Promise.all([held, waiting]);
  expect(existsSync(model.home)).toBe(false);
});
