// One whole call of Claude Code, until its process has exited. `npm run bench claude-code [rounds]`
import {type Options, query} from '@anthropic-ai/claude-agent-sdk';
import {claudeCode} from '../../providers/claude-code/index.js';
import {claudeBin} from '../programs.js';
import {bareClaude} from './rig/bare-claude.js';
import {type Job, race} from './rig/race.js';

async function sdk({bin, cwd, env, prompt}: Job): Promise<string> {
  const options: Options = {
    pathToClaudeCodeExecutable: bin,
    cwd,
    env,
    // The prompt, the settings and the streaming that the other contenders have.
    systemPrompt: {type: 'preset', preset: 'claude_code'},
    settingSources: ['user'],
    strictMcpConfig: true,
    includePartialMessages: true,
  };
  let text = '';
  for await (const message of query({prompt, options}))
    if (message.type === 'result' && message.subtype === 'success') text = message.result;
  return text;
}

const rounds = Number(process.argv[2] ?? 15);
// The bridge sets this by itself.
const extraEnv = {CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1'};
await race({provider: claudeCode, bin: claudeBin, sdk, bare: bareClaude, warmUpMs: 1000, rounds, extraEnv});
