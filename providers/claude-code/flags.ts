import type {Settings} from '@anthropic-ai/claude-agent-sdk';
import type {Setup} from '../../src/provider.js';
import {WITHHELD_TOOLS} from './tools.js';

export const PROTOCOL_FLAGS = [
  '--output-format=stream-json',
  '--input-format=stream-json',
  '--verbose',
  '--include-partial-messages',
  // Nothing else gives the words of a hook that stops a turn.
  '--include-hook-events',
  '--permission-prompt-tool=stdio',
  // Also for `full`, where we allow each request: `bypassPermissions` refuses to start as root.
  '--permission-mode=default',
  `--disallowedTools=${WITHHELD_TOOLS.join(',')}`,
];

/** On the command line, a leading slash stands for the folder in which Claude Code was started. */
export const EDITS_IN_THE_FOLDER = 'Edit(/**)';

/** Each `false` overrides a switch that the user may have turned on. */
const SANDBOX: Settings['sandbox'] = {
  enabled: true,
  autoAllowBashIfSandboxed: true,
  filesystem: {disabled: false},
  network: {allowAllUnixSockets: false},
};

/** Each value is joined to its flag, so that none can be read as a flag itself. */
export function flagsOf(setup: Setup): string[] {
  return [
    ...PROTOCOL_FLAGS,
    ...levelFlagsOf(setup),
    ...(setup.model === undefined ? [] : [`--model=${setup.model}`]),
    ...(setup.resume === undefined ? [] : [`--resume=${setup.resume}`]),
  ];
}

export function variablesOf({permissions}: Setup): Record<string, string | undefined> {
  return {
    // Some versions refuse to start inside another Claude Code.
    CLAUDECODE: undefined,
    // A background task would be reaped before it could report back.
    CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
    // A failed start then says why in a result, and not only on stderr.
    CLAUDE_CODE_STARTUP_FAILURE_RESULTS: '1',
    // Lets the project's instructions, which we pass on, reach sub-agents too.
    ...(permissions !== 'full' && {CLAUDE_CODE_ENABLE_APPEND_SUBAGENT_PROMPT: '1'}),
  };
}

function levelFlagsOf({permissions}: Setup): string[] {
  if (permissions === 'full') return [];
  const canWrite = permissions === 'workspace-write';
  const settings: Settings = {
    disableAllHooks: true,
    disableSkillShellExecution: true,
    sandbox: canWrite ? SANDBOX : {autoAllowBashIfSandboxed: false},
  };
  // Only in this form does it set aside the domains that the user's allow list opens to the sandbox.
  const policy: Settings = {sandbox: {network: {allowManagedDomainsOnly: true}}};
  return [
    // The user's settings hold the login and the model. The folder's could start programs.
    '--setting-sources=user',
    '--strict-mcp-config',
    `--settings=${JSON.stringify(settings)}`,
    ...(canWrite ? [`--allowedTools=${EDITS_IN_THE_FOLDER}`, `--managed-settings=${JSON.stringify(policy)}`] : []),
  ];
}
