import type {AgentOptions, Provider, Setup} from '../../src/provider.js';
import {ceilingEnv, ceilingFlags} from './ceiling.js';
import {ClaudeSession} from './session.js';

const PROTOCOL_FLAGS = [
  '--output-format=stream-json',
  '--input-format=stream-json',
  '--verbose',
  '--include-partial-messages',
  '--permission-prompt-tool=stdio',
  // Also for `full`, where we allow each request: `bypassPermissions` refuses to start as root.
  '--permission-mode=default',
  // These wait for a person at a terminal.
  '--disallowedTools=AskUserQuestion,EnterPlanMode',
];

/** Anthropic's Claude Code, through the user's own `claude` in stream-json mode. `args` stand before our flags. */
export function claudeCode({bin = 'claude', args = [], env, standby, ...options}: AgentOptions = {}): Provider {
  return {
    name: 'claude-code',
    protocol: 'claude-code',
    options: {...options, bin, args, env},
    standby,
    supports: ['resume', 'steer', 'schema', 'approvals', 'model', 'instructions'],
    install: 'Install it with "npm i -g @anthropic-ai/claude-code".',
    login: 'Log in with "claude auth login", or set ANTHROPIC_API_KEY.',
    command: setup => ({
      ...options,
      bin,
      args: [...args, ...flagsOf(setup)],
      env: {
        // Some versions refuse to start inside another Claude Code.
        CLAUDECODE: undefined,
        // A background task would be reaped before it could report back.
        CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
        ...ceilingEnv(setup),
        ...env,
      },
    }),
    connect: (channel, setup) => new ClaudeSession(channel, setup),
  };
}

/** Each value is joined to its flag, so that none can be read as a flag itself. */
function flagsOf(setup: Setup): string[] {
  return [
    ...PROTOCOL_FLAGS,
    ...ceilingFlags(setup),
    ...(setup.model === undefined ? [] : [`--model=${setup.model}`]),
    ...(setup.resume === undefined ? [] : [`--resume=${setup.resume}`]),
  ];
}
