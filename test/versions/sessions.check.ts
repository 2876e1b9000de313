import {describe, expect, test} from 'vitest';
import {acp} from '../../providers/acp/index.js';
import {PERMISSIONS} from '../../src/contract.js';
import {branchesOff, setUpTalk, talksAt} from '../sessions/talk.js';
import {ACP_AGENTS} from './acp-agents.js';

const CAN = {opencode: ['fork'], 'codex-acp': ['fork'], 'claude-agent-acp': ['fork', 'systemPrompt']};

describe.each(ACP_AGENTS)('$name', ({name, setUp}) => {
  const providerFor = model => {
    const options = setUp(model);
    return acp({...options, env: {...options.env, GEMINI_CLI_TRUST_WORKSPACE: 'true'}});
  };

  test.each(PERMISSIONS)('talks and calls functions at the level %s', level => talksAt(level, providerFor));

  test('forks and takes a system prompt, if it can', () => branchesOff(CAN[name] ?? [], providerFor));
});

test('Gemini CLI is not prompted without the functions, in a folder that it does not trust', async () => {
  const {model, bridge, request} = await setUpTalk(model => acp(ACP_AGENTS[0].setUp(model)));
  const tools = {noop: {description: 'Nothing.', input: {type: 'object'}, run() {}}};
  const {error} = await bridge.run({...request, prompt: 'Work.', tools});
  expect(error).toMatchObject({code: 'UNSUPPORTED', message: expect.stringContaining('GEMINI_CLI_TRUST_WORKSPACE')});
  expect(model.requests).toEqual([]);
});
