// Each vendor's SDK, as its users would call it. All give the answer.
import {PassThrough} from 'node:stream';
import {createSdkMcpServer, type Options, query, tool} from '@anthropic-ai/claude-agent-sdk';
import {Codex, type CodexOptions} from '@openai/codex-sdk';
import type {Job} from './race.js';

type Place = Omit<Job, 'prompt'>;

/** The bridge sets this by itself. */
export const CLAUDE_ENV = {CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1'};

/** At `read-only`, unless the `config` has a profile. */
export function codexSdkThread(
  {bin, cwd, env}: Place,
  config?: CodexOptions['config'],
): (prompt: string) => Promise<string> {
  const settings = {
    workingDirectory: cwd,
    sandboxMode: config ? undefined : 'read-only',
    skipGitRepoCheck: true,
  } as const;
  const thread = new Codex({codexPathOverride: bin, env, config}).startThread(settings);
  return async prompt => (await thread.run(prompt)).finalResponse;
}

export const codexSdk = (job: Job): Promise<string> => codexSdkThread(job)(job.prompt);

export async function claudeSdk(job: Job, strictMcpConfig = true): Promise<string> {
  let text = '';
  for await (const message of query({prompt: job.prompt, options: {...optionsFor(job), strictMcpConfig}}))
    if (message.type === 'result' && message.subtype === 'success') text = message.result;
  return text;
}

/** Its living session, in which the model has the function `ping`. */
export function claudeSdkSession(
  place: Place,
  ping: () => string,
): {talk(prompt: string): Promise<string>; close(): void} {
  const prompts = new PassThrough({objectMode: true});
  const tools = [
    tool('ping', 'Answers.', {}, async () => ({content: [{type: 'text', text: ping()}]}), {alwaysLoad: true}),
  ];
  const served = {
    mcpServers: {host: createSdkMcpServer({name: 'host', tools})},
    allowedTools: ['mcp__host__ping'],
  };
  const session = query({prompt: prompts, options: {...optionsFor(place), strictMcpConfig: true, ...served}});
  return {
    async talk(content) {
      prompts.write({type: 'user', message: {role: 'user', content}, parent_tool_use_id: null});
      for (;;) {
        const {value, done} = await session.next();
        if (done || value.type === 'result') return value && 'result' in value ? String(value.result) : '';
      }
    },
    close: () => session.close(),
  };
}

function optionsFor({bin, cwd, env}: Place): Options {
  return {
    pathToClaudeCodeExecutable: bin,
    cwd,
    env,
    // The prompt, the settings and the streaming that the other contenders have.
    systemPrompt: {type: 'preset', preset: 'claude_code'},
    settingSources: ['user'],
    includePartialMessages: true,
  };
}
