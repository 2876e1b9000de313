import type {AgentOptions, Provider} from '../../src/provider.js';
import {builtIn} from '../built-in.js';
import {CLAUDE_PROJECT_FILES} from '../claude-settings.js';
import {variablesOf} from '../home.js';
import {withEnglishErrors} from '../locale.js';
import {flagsOf, variablesFor} from './flags.js';
import {hidingPlaceholders} from './placeholders.js';
import {savedSessions} from './saved-sessions.js';
import {ClaudeSession} from './session.js';

/** Anthropic's Claude Code, through the user's own `claude` in stream-json mode. `args` stand before our flags. */
export function claudeCode({bin = 'claude', args = [], env, standby, ...options}: AgentOptions = {}): Provider {
  const given = {...options, bin, args, env};
  return builtIn(given, {
    name: 'claude-code',
    protocol: 'claude-code',
    standby,
    supports: [
      'resume',
      'steer',
      'schema',
      'approvals',
      'model',
      'instructions',
      'network',
      'addDirs',
      'allow',
      'trust',
      'images',
      'effort',
      'mcpServers',
      'tools',
      'fork',
      'systemPrompt',
      'cost',
      'ask',
      'skipInstructionFiles',
    ],
    efforts: ['low', 'medium', 'high', 'xhigh', 'max'],
    projectFiles: CLAUDE_PROJECT_FILES,
    sessions: savedSessions(given),
    install: 'Install it with "npm i -g @anthropic-ai/claude-code".',
    login: 'Log in with "claude auth login", or set ANTHROPIC_API_KEY.',
    command: setup => ({
      ...options,
      bin,
      args: [...args, ...flagsOf(setup)],
      env: {...variablesFor(setup, withEnglishErrors(given, setup)), ...hidingPlaceholders(setup, variablesOf(given))},
    }),
    connect: (channel, setup) => new ClaudeSession(channel, setup, variablesOf(given)),
  });
}
