import {isDeepStrictEqual} from 'node:util';
import type {Settings} from '@anthropic-ai/claude-agent-sdk';
import type {Setup} from '../../src/provider.js';
import {claudeSandboxOf} from '../claude-settings.js';
import type {Variables} from '../home.js';
import {hostToolsOf} from '../host-tools.js';
import {anchored} from './rules.js';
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

/** Each value is joined to its flag, so that none can be read as a flag itself. */
export function flagsOf(setup: Setup): string[] {
  const values = {
    model: setup.model,
    resume: setup.resume,
    effort: setup.effort,
    'max-budget-usd': setup.budget?.maxCostUsd,
  };
  return [
    ...PROTOCOL_FLAGS,
    // Nothing else shows that it has dropped a picture.
    ...(setup.images ? ['--replay-user-messages'] : []),
    ...(setup.fork ? ['--fork-session'] : []),
    ...hostToolsOf(setup).map(tool => `--allowedTools=${tool}`),
    ...levelFlagsOf(setup),
    ...Object.entries(values).flatMap(([flag, value]) => (value === undefined ? [] : `--${flag}=${value}`)),
  ];
}

/** Whether a process that was `started` for one turn can serve the `next`. Its limit on the cost is one for its whole life. */
export function servesAsStarted(started: Setup, next: Setup): boolean {
  const isSame = (['schema', 'model', 'effort'] as const).every(field =>
    isDeepStrictEqual(started[field], next[field]),
  );
  const hasCostLimit = [started, next].some(({budget}) => budget?.maxCostUsd !== undefined);
  return isSame && !hasCostLimit && (started.images !== undefined || !next.images);
}

export function variablesFor({permissions, effort}: Setup, given: Variables | undefined): Variables {
  return {
    // Some versions refuse to start inside another Claude Code.
    CLAUDECODE: undefined,
    // A background task would be reaped before it could report back.
    CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
    // A failed start then says why in a result, and not only on stderr.
    CLAUDE_CODE_STARTUP_FAILURE_RESULTS: '1',
    // Lets the project's instructions, which we pass on, reach sub-agents too.
    ...(permissions !== 'full' && {CLAUDE_CODE_ENABLE_APPEND_SUBAGENT_PROMPT: '1'}),
    ...given,
    // It outranks the flag.
    ...(effort !== undefined && {CLAUDE_CODE_EFFORT_LEVEL: undefined}),
  };
}

/** The allow rules that open the added folders to the file tools. */
export function editsInAddedFolders({addDirs = [], permissions}: Setup): string[] {
  return permissions === 'workspace-write' ? addDirs.map(folder => ruleFor('Edit', folder)) : [];
}

function levelFlagsOf(setup: Setup): string[] {
  const {permissions, trust, network, addDirs} = setup;
  if (permissions === 'full') return (addDirs ?? []).map(folder => `--add-dir=${folder}`);
  const canWrite = permissions === 'workspace-write';
  const settings: Settings = {
    ...(!trust && {disableAllHooks: true}),
    // Such a command runs before any hook is asked.
    disableSkillShellExecution: true,
    // To start it takes 200 ms, so under `read-only` that waits for the first command.
    sandbox: {...claudeSandboxOf(setup), enabled: canWrite || undefined},
    // Not `--add-dir`, which also loads the folder's skills and plugins.
    permissions: {additionalDirectories: addDirs, allow: editsInAddedFolders(setup), deny: hidingRulesOf(setup)},
  };
  // Only in this form does it set aside the domains that an allow list opens to the sandbox.
  const policy: Settings = {sandbox: {network: {allowManagedDomainsOnly: true}}};
  return [
    // The user's settings hold the login and the model. The folder's could start programs.
    ...(trust ? ['--setting-sources=user,project,local'] : ['--setting-sources=user', '--strict-mcp-config']),
    `--settings=${JSON.stringify(settings)}`,
    ...(canWrite ? [`--allowedTools=${EDITS_IN_THE_FOLDER}`] : []),
    ...(network ? [] : [`--managed-settings=${JSON.stringify(policy)}`]),
  ];
}

/** The file tools run outside the sandbox. */
function hidingRulesOf({hiddenPaths = []}: Setup): string[] {
  return hiddenPaths.map(path => ruleFor('Read', path).replace(/\/\*\*\)$/, ')'));
}

function ruleFor(tool: string, folder: string): string {
  return `${tool}(${anchored('/**', folder).replace(/[()]/g, '\\$&')})`;
}
