import type {AgentOptions, Provider} from '../../src/provider.js';
import {builtIn} from '../built-in.js';
import {CODEX_PROJECT_FILES} from '../codex-home.js';
import {variablesOf} from '../home.js';
import {withEnglishErrors} from '../locale.js';
import {withoutGitPrograms} from './git-programs.js';
import {nativeCodex} from './native.js';
import {savedSessions} from './saved-sessions.js';
import {CodexSession} from './session.js';
import {trustFlagsOf} from './trust.js';

/** OpenAI's Codex, through `codex app-server`. `args` stand before that subcommand. */
export function codex({bin = 'codex', args = [], standby, ...options}: AgentOptions = {}): Provider {
  const given = {...options, bin, args};
  return builtIn(given, {
    name: 'codex',
    protocol: 'codex',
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
      // Its sandbox refuses every connection, and with `network` it hides the sockets.
      'ask',
      'skipInstructionFiles',
    ],
    projectFiles: CODEX_PROJECT_FILES,
    sessions: savedSessions(given),
    install: 'Install it with "npm i -g @openai/codex".',
    login: 'Log in with "codex login".',
    maxPromptLength: 1_048_576,
    // It speaks over stdio by default. An older Codex would reject `--stdio` before it had told its version.
    command(setup) {
      const git = withoutGitPrograms(setup, variablesOf(options));
      return {
        ...options,
        env: {...withEnglishErrors(options, setup), ...git.env},
        bin,
        args: [...args, ...trustFlagsOf(setup), ...git.args, 'app-server'],
        unwrap: nativeCodex,
      };
    },
    connect: (channel, setup) => new CodexSession(channel, setup, given),
  });
}
