import {mkdirSync, readFileSync, symlinkSync, writeFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {execa} from 'execa';
import {expect, test} from 'vitest';
import {DEPTH} from '../../src/process/marks.js';
import {CLI, commandLine} from '../rig/command.js';
import {claudeBin, codexBin, processesIn, setUpModel} from '../rig/real-agents.js';

const manual = readFileSync(new URL('../../docs/mcp.md', import.meta.url), 'utf8').split('\n');

/** A scratch home in which the manual's line has added the server to `client`. */
async function addedTo(client: string, respond?) {
  const {model, cwd} = await setUpModel({respond});
  const bin = join(model.home, 'bin');
  mkdirSync(bin);
  for (const [name, target] of Object.entries({codex: codexBin, claude: claudeBin, node: process.execPath}))
    symlinkSync(target, join(bin, name));
  writeFileSync(join(bin, 'subagent-bridge'), `#!/usr/bin/env node\nimport(${JSON.stringify(CLI)});\n`, {mode: 0o755});
  const env = {...model.env, PATH: `${bin}:/usr/bin:/bin`};

  // Codex passes a server few variables, so those that lead to the scripted model are in the config file.
  const config = join(model.home, '.config/subagent-bridge/config.json');
  mkdirSync(dirname(config), {recursive: true});
  writeFileSync(config, JSON.stringify({agents: {codex: {env}, 'claude-code': {env}}}));

  const run = (args: string[]) => execa(join(bin, client), args, {cwd, env, extendEnv: false, input: ''});
  const line = manual.find(each => each.startsWith(`${client} mcp add `)) ?? '';
  await run(line.split(' ').slice(1));
  return {model, cwd, env, run};
}

/** One message of Claude Code's model that delegates each of the prompts. */
function delegations(prompts: string[]) {
  const message = {id: 'msg_1', type: 'message', role: 'assistant', content: [], usage: {input_tokens: 1}};
  const name = 'mcp__subagents__subagent_codex';
  const calls = prompts.flatMap((prompt, index) => [
    {type: 'content_block_start', index, content_block: {type: 'tool_use', id: `toolu_${index}`, name, input: {}}},
    {type: 'content_block_delta', index, delta: {type: 'input_json_delta', partial_json: JSON.stringify({prompt})}},
    {type: 'content_block_stop', index},
  ]);
  const end = {type: 'message_delta', delta: {stop_reason: 'tool_use'}, usage: {output_tokens: 1}};
  return {events: [{type: 'message_start', message}, ...calls, end, {type: 'message_stop'}]};
}

test('two read-only delegations of the real Claude Code to the real Codex overlap', {timeout: 120_000}, async () => {
  const prompts = ['SAY one', 'SAY two'];
  const {model, cwd, run} = await addedTo('claude', async ({api, toolOutputs}) => {
    if (api === 'messages') return toolOutputs.length > 0 ? {say: 'done'} : delegations(prompts);
    // Neither is answered until both have asked.
    await Promise.all(prompts.map(prompt => model.waitForRequest(({userMessages}) => userMessages.includes(prompt))));
  });
  await run(['-p', 'Delegate.', '--permission-mode', 'dontAsk', '--allowedTools', 'mcp__subagents']);
  expect(model.requests.at(-1).toolOutputs.toSorted()).toEqual([
    expect.stringMatching(/^{"text":"one","ok":true,.*"stderrTail":""/),
    expect.stringMatching(/^{"text":"two","ok":true,.*"stderrTail":""/),
  ]);
  await expect.poll(() => processesIn(cwd), {timeout: 20_000}).toEqual([]);
});

const REQUIRED = ['-c', 'mcp_servers.subagents.required=true'];
const DELEGATE = 'TOOL mcp__subagents__subagent_claude_code {"prompt": "SAY the delegate answers"}';

test('the real Codex delegates to the real Claude Code, unasked under read-only', {timeout: 120_000}, async () => {
  const {model, cwd, run} = await addedTo('codex');
  const {stdout} = await run(['exec', '--skip-git-repo-check', ...REQUIRED, DELEGATE]);
  expect(stdout).toContain('{"text":"the delegate answers","ok":true,');
  expect(model.requests.some(({api}) => api === 'messages')).toBe(true);
  await expect.poll(() => processesIn(cwd), {timeout: 20_000}).toEqual([]);
});

test('the nesting limit holds though the real Codex passes its server none of our variables', async () => {
  const {model, cwd, env} = await addedTo('codex');
  const flags = REQUIRED.flatMap(arg => ['--arg', arg]);
  const {stdout} = await commandLine({...env, [DEPTH]: '3'})(['run', 'codex', DELEGATE, ...flags], {cwd});
  expect(stdout).toContain('already runs inside 4 bridges');
  expect(model.requests.filter(({api}) => api === 'messages')).toEqual([]);
});
