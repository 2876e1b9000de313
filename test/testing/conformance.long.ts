import {fileURLToPath} from 'node:url';
import {afterAll, describe, test} from 'vitest';
import {acp} from '../../providers/acp/index.js';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import {conformance, scriptedPrompts, startScriptedModel} from '../../src/testing/index.js';
import {claudeBin, codexBin} from '../rig/real-agents.js';

const model = await startScriptedModel();
afterAll(() => model.close());
const isolated = {env: {...model.env, CLAUDE_CODE_MAX_RETRIES: '0'}, inheritEnv: false};
const modelRequests = () => model.requests.map(({body}) => body);
const tool = (name, input) => `TOOL ${name} ${JSON.stringify(input)}`;

const codexAcp = fileURLToPath(
  new URL('../../node_modules/@agentclientprotocol/codex-acp/dist/index.js', import.meta.url),
);
const rateLimited = () => 'HTTP 429';
const codexPrompts = {
  ...scriptedPrompts,
  rateLimited,
  askToRun: cmd => tool('exec_command', {cmd, sandbox_permissions: 'require_escalated', justification: 'May I?'}),
};

/** Codex warns of a model that it does not know. */
const KNOWN_MODEL = '{"model": "gpt-5.5"}';

const subjects = {
  'the real Codex': {
    provider: codex({bin: codexBin, ...isolated}),
    prompts: {...codexPrompts, leaveForLater: command => tool('spawn_agent', {message: `Do it.\nRUN ${command}`})},
    modelRequests,
  },
  'the real Claude Code': {
    provider: claudeCode({bin: claudeBin, ...isolated}),
    prompts: {
      ...scriptedPrompts,
      askToRun: command => tool('Bash', {command, dangerouslyDisableSandbox: true}),
      sayJson: json => `TOOL StructuredOutput ${json.startsWith('{') ? json : `{"value":${json}}`}`,
      rateLimited,
    },
    modelRequests,
  },
  'ACP, with the real codex-acp': {
    provider: acp({
      bin: process.execPath,
      args: [codexAcp],
      ...isolated,
      env: {...model.env, CODEX_PATH: codexBin, CODEX_CONFIG: KNOWN_MODEL},
    }),
    prompts: codexPrompts,
    otherModel: 'gpt-6.3-astra',
    modelRequests,
  },
};

for (const [title, subject] of Object.entries(subjects)) {
  describe(title, () => {
    for (const {name, run} of conformance({...subject, edition: 2})) test(name, run);
  });
}
