// Each real agent installs the plugin as the manual says, and delegates to the other with it. `install.ts` runs this, with the
// `node_modules` that holds the package as its argument.

import assert from 'node:assert/strict';
import {mkdirSync, readFileSync, writeFileSync} from 'node:fs';
import {delimiter, join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {execa} from 'execa';
import {startScriptedModel} from '../../src/testing/index.js';
import {ROOT} from '../programs.js';

const [installed = ''] = process.argv.slice(2);
const manual = readFileSync(join(ROOT, 'docs/mcp.md'), 'utf8').split('\n');
const MOST_TRIES = 20;
const CLIENTS = {
  claude: {
    tool: 'mcp__plugin_subagent-bridge_subagents__subagent_codex',
    args: ['--permission-mode', 'dontAsk', '--allowedTools', 'mcp__plugin_subagent-bridge_subagents', '-p'],
  },
  codex: {tool: 'mcp__subagents__subagent_claude_code', args: ['exec', '--skip-git-repo-check']},
};

for (const [client, {tool, args}] of Object.entries(CLIENTS)) {
  const model = await startScriptedModel({
    async respond({userMessages, toolOutputs}) {
      if (!userMessages.some(message => message.endsWith('Delegate.'))) return undefined;
      const last = toolOutputs.at(-1) ?? '';
      if (last.includes('"ok"') || toolOutputs.length === MOST_TRIES) return {say: last};
      // Codex does not wait for a plugin's server to start.
      if (toolOutputs.length > 0) await sleep(500);
      return {tool, input: {prompt: 'RUN pwd'}};
    },
  });
  try {
    const cwd = join(model.home, 'project');
    const PATH = [join(installed, '.bin'), join(ROOT, 'node_modules/.bin'), model.env.PATH].join(delimiter);
    const env = {...model.env, PATH, CLAUDE_CODE_MCP_STARTUP_WAIT_MS: '60000'};
    const settings = join(model.home, '.codex/config.toml');
    writeFileSync(settings, readFileSync(settings, 'utf8').replace('plugins = false', 'plugins = true'));
    // Codex passes a server few variables, so those that lead to the scripted model are in the config file.
    for (const folder of [cwd, join(model.home, '.config/subagent-bridge')]) mkdirSync(folder, {recursive: true});
    const agents = {codex: {env}, 'claude-code': {env}};
    writeFileSync(join(model.home, '.config/subagent-bridge/config.json'), JSON.stringify({agents}));

    const run = execa({cwd, env, extendEnv: false, input: '', timeout: 120_000});
    if (client === 'claude')
      await run('claude', ['plugin', 'validate', '--strict', join(installed, 'subagent-bridge')]);
    for (const line of manual.filter(each => each.startsWith(`${client} plugin `))) {
      const words = line.split(/ (?!root|-g\))/).slice(1);
      await run(
        client,
        words.map(word => word.replace(/^"\$\(npm root -g\)(.*)"$/, `${installed}$1`)),
      );
    }
    const {stdout} = await run(client, [...args, 'Delegate.']);
    assert.match(stdout, /"ok":true/);
    assert(stdout.includes(cwd), `The delegate did not work in its client's folder: ${stdout}`);
    const sent = JSON.stringify(model.requests.map(({body}) => body));
    assert(sent.includes('subagent-bridge:delegate'), `${client} has not shown the skill to its model.`);
    console.log(`${client} has installed the plugin, and delegated with it`);
  } finally {
    await model.close();
  }
}
