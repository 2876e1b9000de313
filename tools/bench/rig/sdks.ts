// One call through each vendor's SDK. Both give the answer.
import {type Options, query} from '@anthropic-ai/claude-agent-sdk';
import {Codex} from '@openai/codex-sdk';
import type {Job} from './race.js';

/** The bridge sets this by itself. */
export const CLAUDE_ENV = {CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1'};

export async function codexSdk({bin, cwd, env, prompt}: Job): Promise<string> {
  const settings = {workingDirectory: cwd, sandboxMode: 'read-only', skipGitRepoCheck: true} as const;
  const thread = new Codex({codexPathOverride: bin, env}).startThread(settings);
  return (await thread.run(prompt)).finalResponse;
}

export async function claudeSdk({bin, cwd, env, prompt}: Job, strictMcpConfig = true): Promise<string> {
  const options: Options = {
    pathToClaudeCodeExecutable: bin,
    cwd,
    env,
    // The prompt, the settings and the streaming that the other contenders have.
    systemPrompt: {type: 'preset', preset: 'claude_code'},
    settingSources: ['user'],
    strictMcpConfig,
    includePartialMessages: true,
  };
  let text = '';
  for await (const message of query({prompt, options}))
    if (message.type === 'result' && message.subtype === 'success') text = message.result;
  return text;
}
