import {writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, onTestFinished, test} from 'vitest';
import {acp} from '../../providers/acp/index.js';
import {createBridge} from '../../src/index.js';
import {PNG} from '../providers/both/both-agents.js';
import {setUpModel} from '../rig/real-agents.js';
import {fixture} from '../rig/stand-in.js';
import {ACP_AGENTS} from './acp-agents.js';

/** With the scripted model, which OpenCode and Qwen Code do not know to take pictures. */
const REACHES_THE_MODEL = {
  gemini: ['picture', 'tools'],
  opencode: ['tools'],
  qwen: [],
  'codex-acp': ['picture'],
  'claude-agent-acp': ['picture', 'tools'],
};

test.for(ACP_AGENTS)("$name takes a picture and a server's tools as far as the docs say", async agent => {
  const {model, cwd} = await setUpModel({respond: () => ({say: 'Seen.'})});
  const {env, ...options} = agent.setUp(model);
  const provider = acp({...options, env: {...env, GEMINI_CLI_TRUST_WORKSPACE: 'true'}});
  const bridge = createBridge({providers: [provider], stateDir: false});
  onTestFinished(() => bridge.close());
  const images = [join(cwd, 'shot.png')];
  writeFileSync(images[0], Buffer.from(PNG, 'base64'));
  const mcpServers = {docs: {command: process.execPath, args: [fixture('mcp/docs-server')]}};
  const request = {provider: agent.name, prompt: 'Look.', cwd, permissions: 'full', images, mcpServers};
  expect(await bridge.run(request)).toMatchObject({ok: true});
  const sent = JSON.stringify(model.requests.map(({body}) => body));
  const seen = [sent.includes(PNG.slice(0, 30)) && 'picture', /docs_+erase|"erase"/.test(sent) && 'tools'];
  expect(seen).toEqual(expect.arrayContaining(REACHES_THE_MODEL[agent.name]));
});

test.for(['true', undefined])("Gemini CLI with the trust %s has a server's tools, or a warning", async trust => {
  const {model, cwd} = await setUpModel({respond: () => ({say: 'Seen.'})});
  const {env, ...options} = ACP_AGENTS[0].setUp(model);
  const provider = acp({...options, env: {...env, GEMINI_CLI_TRUST_WORKSPACE: trust}});
  const bridge = createBridge({providers: [provider], stateDir: false});
  onTestFinished(() => bridge.close());
  const mcpServers = {docs: {command: process.execPath, args: [fixture('mcp/docs-server')]}};
  const warnings = trust ? [] : [expect.stringMatching(/has not started the call's MCP servers. Trust this folder/)];
  expect(await bridge.run({provider: provider.name, prompt: 'Look.', cwd, mcpServers})).toMatchObject({
    text: 'Seen.',
    warnings,
  });
  expect(/docs_+erase/.test(JSON.stringify(model.requests.map(({body}) => body)))).toBe(trust === 'true');
});
