import {mkdirSync, readFileSync, symlinkSync, writeFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {execa} from 'execa';
import {expect, test} from 'vitest';
import {CLI} from '../command.js';
import {claudeBin, codexBin, processesIn, setUpModel} from '../real-agents.js';

const manual = readFileSync(new URL('../../docs/mcp.md', import.meta.url), 'utf8').split('\n');

/** A scratch home in which the manual's line has added the server to `client`. */
async function addedTo(client: string, tool: string, asker: string) {
  const {model, cwd} = await setUpModel({
    respond: ({api, toolOutputs}) => {
      if (api !== asker) return {say: 'the delegate answers'};
      return toolOutputs.length > 0
        ? {say: toolOutputs.join()}
        : {tool: `mcp__subagents__${tool}`, input: {prompt: 'Answer.'}};
    },
  });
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
  return {model, cwd, run};
}

test('the real Claude Code delegates to the real Codex', {timeout: 120_000}, async () => {
  const {model, cwd, run} = await addedTo('claude', 'subagent_codex', 'messages');
  const {stdout} = await run(['-p', 'Delegate.', '--permission-mode', 'dontAsk', '--allowedTools', 'mcp__subagents']);
  expect(stdout).toContain('the delegate answers');
  expect(model.requests.some(({api}) => api === 'responses')).toBe(true);
  await expect.poll(() => processesIn(cwd), {timeout: 20_000}).toEqual([]);
});

test('the real Codex delegates to the real Claude Code', {timeout: 120_000}, async () => {
  const {model, cwd, run} = await addedTo('codex', 'subagent_claude_code', 'responses');
  const settings = ['default_tools_approval_mode="approve"', 'required=true'];
  const overrides = settings.flatMap(setting => ['-c', `mcp_servers.subagents.${setting}`]);
  const {stdout} = await run(['exec', '--skip-git-repo-check', ...overrides, 'Delegate.']);
  expect(stdout).toContain('the delegate answers');
  expect(model.requests.some(({api}) => api === 'messages')).toBe(true);
  await expect.poll(() => processesIn(cwd), {timeout: 20_000}).toEqual([]);
});
