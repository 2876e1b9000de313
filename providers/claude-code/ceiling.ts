import {isAbsolute, relative, resolve, sep} from 'node:path';
import {asObject, asObjects, asString, type Channel, type Frame, type Setup} from '../../src/provider.js';
import type {Control} from './control.js';
import {kindOf, pathOf, SCHEMA_TOOL} from './tools.js';

/** They change nothing outside the conversation. The tools of a sub-agent or a skill are judged one by one. */
const HARMLESS = new Set([
  ...['Read', 'Glob', 'Grep', 'ToolSearch', 'Task', 'Agent', 'Skill', 'ReportFindings', SCHEMA_TOOL],
  ...['TodoWrite', 'TaskCreate', 'TaskGet', 'TaskList', 'TaskUpdate'],
]);

/** On the command line, a leading slash stands for the folder in which Claude Code was started. */
const EDITS_IN_THE_FOLDER = 'Edit(/**)';

/** Each `false` overrides a switch that the user may have turned on. */
const SANDBOX = {
  enabled: true,
  autoAllowBashIfSandboxed: true,
  filesystem: {disabled: false},
  network: {allowAllUnixSockets: false},
};

const NO_SANDBOX =
  "Claude Code's sandbox is unavailable, so a command that does more than read needs an approval. " +
  'On Linux, install bubblewrap and socat ("apt install bubblewrap socat").';
const WIDE_SANDBOX =
  "Claude Code's settings open its sandbox beyond the working folder (additionalDirectories, an Edit rule, " +
  'allowWrite or excludedCommands), so every command needs an approval.';

export function ceilingFlags({permissions, cwd}: Setup): string[] {
  if (permissions === 'full') return [];
  const canWrite = permissions === 'workspace-write';
  const settings = {
    disableAllHooks: true,
    disableSkillShellExecution: true,
    sandbox: canWrite ? SANDBOX : {autoAllowBashIfSandboxed: false},
  };
  // Only in this form does it set aside the domains that the user's allow list opens to the sandbox.
  const policy = {sandbox: {network: {allowManagedDomainsOnly: true}}};
  return [
    // The user's settings hold the login and the model. The folder's could start programs.
    '--setting-sources=user',
    '--strict-mcp-config',
    `--add-dir=${cwd}`,
    `--settings=${JSON.stringify(settings)}`,
    ...(canWrite ? [`--allowedTools=${EDITS_IN_THE_FOLDER}`, `--managed-settings=${JSON.stringify(policy)}`] : []),
  ];
}

/** Without the folder's settings, its CLAUDE.md is read only as that of an added folder. */
export function ceilingEnv({permissions}: Setup): Record<string, string> {
  return permissions === 'full' ? {} : {CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: '1'};
}

/**
 * Keeps allow lists from raising a level below `full`. Claude Code calls our hook before each tool,
 * and a hook's `ask` outranks every allow rule.
 */
export class Ceiling {
  readonly #channel: Channel;
  readonly #setup: Setup;
  /** Which commands may be left to Claude Code's own judgement. */
  #commands: 'none' | 'reading' | 'sandboxed' = 'none';

  constructor(channel: Channel, setup: Setup) {
    this.#channel = channel;
    this.#setup = setup;
  }

  /** For the `initialize` request. */
  get hooks(): Frame | undefined {
    if (this.#setup.permissions === 'full') return undefined;
    return {PreToolUse: [{hookCallbackIds: ['ceiling'], onFailure: 'block'}]};
  }

  /** `greeting` is the reply to `initialize`. */
  async establish(control: Control, greeting: Frame): Promise<void> {
    const {permissions} = this.#setup;
    if (permissions === 'full') return;
    if (greeting.hooks_applied === false) {
      throw new Error(`Claude Code refused the hook that keeps it to ${permissions}. Check its managed settings.`);
    }
    const isSandboxed = permissions === 'workspace-write' && greeting.sandbox_enabled === true;
    if (permissions === 'workspace-write' && !isSandboxed) this.#warn(NO_SANDBOX);
    try {
      const state = asObject((await control.request('list_permission_rules')).state);
      const allowed = asObjects(state.rules)
        .filter(
          ({behavior, rule, source}) => behavior === 'allow' && !(source === 'cliArg' && rule === EDITS_IN_THE_FOLDER),
        )
        .map(({rule}) => asString(rule));
      await (isSandboxed ? this.#checkSandbox(control, allowed) : this.#cancelAllowedCommands(control, allowed));
    } catch {
      this.#warn('Claude Code did not disclose its allow list, so every command needs an approval. Update it.');
    }
  }

  /** The hook's answer. An empty one leaves the tool to Claude Code, which may still ask or deny. */
  judge(call: Frame): Frame {
    const tool = asString(call.tool_name);
    // A skill can bring an allow list of its own.
    if (tool === 'Skill' && this.#commands === 'reading') this.#commands = 'none';
    if (this.#isWithin(tool, asObject(call.tool_input), call.permission_mode)) return {};
    const permissionDecisionReason = `This is beyond the permission level ${this.#setup.permissions}.`;
    return {hookSpecificOutput: {hookEventName: 'PreToolUse', permissionDecision: 'ask', permissionDecisionReason}};
  }

  #isWithin(tool: string, input: Frame, mode: unknown): boolean {
    // An isolated sub-agent gets a git worktree or another machine.
    if (HARMLESS.has(tool)) return !input.isolation;
    // The definition of a sub-agent can name a laxer mode.
    if (mode !== 'default') return false;
    if (tool === 'Bash') return this.#commands !== 'none' && !input.dangerouslyDisableSandbox;
    return kindOf(tool) === 'edit' && this.#setup.permissions === 'workspace-write' && this.#isInside(pathOf(input));
  }

  /** An ask rule outranks the same allow rule. That leaves the commands that Claude Code knows to be read-only. */
  async #cancelAllowedCommands(control: Control, allowed: string[]): Promise<void> {
    const ask = allowed.filter(rule => /^Bash\b/.test(rule));
    if (ask.length > 0) await control.request('apply_flag_settings', {settings: {permissions: {ask}}});
    this.#commands = 'reading';
  }

  async #checkSandbox(control: Control, allowed: string[]): Promise<void> {
    const settings = asObject((await control.request('get_settings')).effective);
    const sandbox = asObject(settings.sandbox);
    const writable = [
      ...listOf(asObject(settings.permissions).additionalDirectories),
      ...listOf(asObject(sandbox.filesystem).allowWrite),
      ...allowed.flatMap(rule => this.#pathsOpenedBy(rule)),
    ];
    // A relative path starts at the settings file.
    const staysInside = writable.every(path => isAbsolute(path) && this.#isInside(path));
    const exceptions = [...listOf(sandbox.excludedCommands), ...listOf(asObject(sandbox.filesystem).allow)];
    if (!staysInside || exceptions.length > 0) this.#warn(WIDE_SANDBOX);
    else this.#commands = 'sandboxed';
  }

  /** In a rule, `//a` is absolute, `/a` starts at the settings file, and `a` at the working folder. */
  #pathsOpenedBy(rule: string): string[] {
    const pattern = /^Edit\((.+)\)$/s.exec(rule)?.[1];
    if (pattern === undefined) return [];
    return [/^[/~]/.test(pattern) ? pattern.replace(/^\//, '') : resolve(this.#setup.cwd, pattern)];
  }

  #isInside(path: string): boolean {
    const way = relative(this.#setup.cwd, resolve(this.#setup.cwd, path));
    return path !== '' && !path.startsWith('~') && !isAbsolute(way) && way.split(sep)[0] !== '..';
  }

  #warn(message: string): void {
    this.#channel.report({type: 'warning', message});
  }
}

function listOf(value: unknown): string[] {
  return Array.isArray(value) ? value.map(asString) : [];
}
