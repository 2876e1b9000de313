import {asObject, asObjects, asString, type Channel, type Frame, type Setup} from '../../src/provider.js';
import type {Control} from './control.js';
import {asStrings, type Greeting, type RulesState, type ToolCall} from './frames.js';
import {OutrankedRules} from './outranked-rules.js';
import {mayConcern, parseRule, type Rule} from './rules.js';
import {
  type Description,
  describeBySettings,
  describeSandbox,
  NO_SANDBOX,
  type SandboxState,
  stateOf,
} from './sandbox-state.js';
import {kindOf, SCHEMA_TOOL, TASK_LIST_TOOLS} from './tools.js';
import {SUPPORTED} from './version.js';

/** They change nothing outside the conversation. The tools of a sub-agent or a skill are judged one by one. */
const HARMLESS = new Set([
  ...['Read', 'Glob', 'Grep', 'ToolSearch', 'Task', 'Agent', 'Skill', 'ReportFindings', SCHEMA_TOOL],
  ...TASK_LIST_TOOLS,
]);

/** Claude Code drops settings that it finds invalid without a word. This rule forbids nothing, and shows that it kept ours. */
const RECEIPT = 'Skill(subagent-bridge-receipt)';

const WIDE_SANDBOX =
  "Claude Code's settings open its sandbox beyond the working folder (additionalDirectories, an Edit rule, " +
  'allowWrite or excludedCommands), so every command needs an approval. Pass those folders as --add-dir, or name commands with --allow.';
const DECIDING_HOOKS =
  'A PreToolUse or PermissionRequest hook could approve a command beyond the level, so with --trust even one that only reads needs an approval. Name such commands with --allow.';
const UNDISCLOSED =
  'Claude Code did not disclose its allow list and its sandbox, so every command needs an approval. ' +
  `Upgrade it to ${SUPPORTED} or later with "claude update".`;

/** `defer` leaves the tool to Claude Code, which may still ask or deny. Its deny rules outrank all three. */
export type Decision = 'allow' | 'defer' | 'ask';

/**
 * Keeps allow lists from raising a level below `full`. Claude Code calls our hook before each tool,
 * and a hook's `ask` outranks every allow rule.
 */
export class ToolRules {
  readonly #channel: Channel;
  readonly #setup: Setup;
  readonly #control: Control;
  /** Which commands may be left to Claude Code's own judgement. */
  #commands: 'none' | 'reading' | 'sandboxed' = 'none';
  #rules: RulesState = {};
  #described: Description | undefined;
  #restrictions: Frame = {};
  #starting: Promise<void> | undefined;
  /** Under `read-only`, it is unknown until `startSandbox`. */
  sandbox: SandboxState = 'unknown';
  outranked: OutrankedRules | undefined;

  constructor(channel: Channel, setup: Setup, control: Control) {
    this.#channel = channel;
    this.#setup = setup;
    this.#control = control;
  }

  /** Puts the project's restrictions in force, and finds out which commands are safe. Gives whether the restrictions hold. */
  async establish(greeting: Greeting, restrictions: Frame): Promise<boolean> {
    const {permissions} = this.#setup;
    if (greeting.hooks_applied === false) {
      throw new Error(`Claude Code refused the hook that keeps it to ${permissions}. Check its managed settings.`);
    }
    this.#commands = 'none';
    this.outranked = undefined;
    this.#restrictions = restrictions;
    this.#starting = undefined;
    const canWrite = permissions === 'workspace-write';
    const isRestricted = Object.keys(restrictions).length > 0;
    // Claude Code answers in order, so these are one round trip.
    const [isApplied, listing, described] = await Promise.all([
      !isRestricted || this.#apply(restrictions, {deny: [RECEIPT]}),
      this.#control.attempt('list_permission_rules'),
      canWrite ? describeSandbox(this.#control) : undefined,
    ]);
    if (!isApplied) return false;
    this.#rules = asObject(listing?.state);
    if (listing && isRestricted && this.#rules.managedOnly !== true && !this.#rulesThat('deny').includes(RECEIPT)) {
      return false;
    }
    if (listing && canWrite) {
      this.#described = described ?? (await describeBySettings(this.#control, greeting));
      this.sandbox = stateOf(this.#described, this.#rules, this.#setup);
    }
    if (!listing || (canWrite && this.sandbox === 'unknown')) this.#warn(UNDISCLOSED);
    else if (this.sandbox === 'wide') this.#warn(WIDE_SANDBOX);
    else if (this.sandbox === 'tight') this.#commands = 'sandboxed';
    else await this.#keepToReading(restrictions);
    for (const {file} of asObjects(this.#rules.errors)) {
      this.#warn(
        `Claude Code skipped settings in ${asString(file)} that it finds invalid. "claude doctor" lists them.`,
      );
    }
    return true;
  }

  /** Under `read-only`. A recording from before that level had a sandbox has no `writablePaths`. */
  async startSandbox(): Promise<void> {
    const start = async (): Promise<void> => {
      const settings = {sandbox: {...asObject(this.#restrictions.sandbox), enabled: true}};
      [, this.#described] = await Promise.all([
        this.#control.attempt('apply_flag_settings', {settings}),
        describeSandbox(this.#control),
      ]);
      this.sandbox = stateOf(this.#described, this.#rules, this.#setup);
    };
    if (this.#setup.permissions !== 'read-only' || !this.#setup.writablePaths) return;
    this.#starting ??= start();
    await this.#starting;
  }

  get hasStartedSandbox(): boolean {
    return this.sandbox === 'tight' || this.sandbox === 'wide';
  }

  /** A hook of the user or the project can answer what Claude Code would ask, so its judgement counts for nothing. */
  distrustReading(): void {
    if (this.#commands !== 'reading') return;
    this.#commands = 'none';
    this.#warn(DECIDING_HOOKS);
  }

  /** Whether the command would run in the sandbox, or there is none to leave. If that is not known, it would not. */
  async keepsToSandbox(input: Frame, greeting: Greeting): Promise<boolean> {
    const {permissions, allow} = this.#setup;
    const hasOne =
      permissions === 'workspace-write'
        ? this.sandbox !== 'absent'
        : this.hasStartedSandbox || greeting.sandbox_enabled === true;
    if (!hasOne) return true;
    if (input.dangerouslyDisableSandbox) return false;
    // Without rules the answer only names a grant, and is not worth a request.
    const now = allow ? await describeSandbox(this.#control) : this.#described;
    const isExcepted = (pattern: unknown): boolean => mayConcern(`Bash(${asString(pattern)})`, asString(input.command));
    return now ? now.isOn === true && !now.exceptions.some(isExcepted) : !allow && permissions === 'read-only';
  }

  /** A rule of Claude Code's own settings that may have allowed this, had the level not set it aside. */
  ruleSetAside(tool: string, input: Frame): string | undefined {
    return this.#rulesThat('allow').find(rule =>
      tool === 'Bash'
        ? parseRule(rule).tool === tool && mayConcern(rule, asString(input.command))
        : rule === tool || tool.startsWith(`${rule.replace(/__\*$/, '')}__`),
    );
  }

  async judge(call: ToolCall, mayEdit: (input: Frame) => Promise<boolean>): Promise<Decision> {
    const tool = asString(call.tool_name);
    const input = asObject(call.tool_input);
    // A skill can bring an allow list of its own.
    if (tool === 'Skill' && this.#commands === 'reading') this.#commands = 'none';
    // An isolated sub-agent gets a git worktree or another machine.
    if (HARMLESS.has(tool)) return input.isolation ? 'ask' : 'defer';
    // The definition of a sub-agent can name a laxer mode.
    if (call.permission_mode !== 'default') return 'ask';
    if (tool !== 'Bash') return kindOf(tool) === 'edit' && (await mayEdit(input)) ? 'defer' : 'ask';
    if (this.sandbox === 'absent' && this.#setup.permissions !== 'read-only') this.#warn(NO_SANDBOX);
    if (this.#commands === 'none' || input.dangerouslyDisableSandbox) return 'ask';
    if (this.#commands === 'sandboxed') return this.#judgeSandboxed(asString(input.command));
    // The definition of a sub-agent can bring hooks too.
    if (this.#setup.trust && call.agent_id) return 'ask';
    this.outranked?.deferred(call, asString(input.command));
    return 'defer';
  }

  /** Claude Code asks about a command that it cannot analyse, such as one with `$?`, although the sandbox would hold it. */
  async #judgeSandboxed(command: string): Promise<Decision> {
    const concerning = (behavior: string): Rule[] =>
      this.#rulesThat(behavior)
        .filter(rule => mayConcern(rule, command))
        .map(parseRule);
    const asking = concerning('ask');
    // The sandbox itself hides the files that may not be read.
    const denying = concerning('deny').filter(({tool}) => tool !== 'Read');
    // In its sandbox, it passes over these rules by itself.
    if (asking.some(({tool, pattern}) => tool === 'Read' || (tool === 'Bash' && !pattern))) return 'ask';
    // The settings can change during a call, and it goes on without a sandbox that fails to start.
    const now = stateOf(await describeSandbox(this.#control), this.#rules, this.#setup);
    if (now === 'wide' || now === 'absent') return 'ask';
    return now === 'tight' && asking.length + denying.length === 0 ? 'allow' : 'defer';
  }

  /** An ask rule outranks the same allow rule. That leaves the commands that Claude Code knows to be read-only. */
  async #keepToReading(restrictions: Frame): Promise<void> {
    this.outranked = new OutrankedRules(this.#rulesThat('allow'), this.#rulesThat('ask'));
    const ask = this.outranked.rules;
    if (ask.length === 0 || (await this.#apply(restrictions, {ask}))) this.#commands = 'reading';
    else this.#warn(UNDISCLOSED);
  }

  /** Each request replaces the `permissions` of the one before, so the project's go with every one. */
  async #apply(restrictions: Frame, rules: {deny: string[]} | {ask: string[]}): Promise<boolean> {
    const permissions = {...asObject(restrictions.permissions)};
    for (const [behavior, more] of Object.entries(rules)) {
      permissions[behavior] = [...asStrings(permissions[behavior]), ...more];
    }
    const settings = {...restrictions, permissions};
    return (await this.#control.attempt('apply_flag_settings', {settings})) !== undefined;
  }

  #rulesThat(behavior: string): string[] {
    return asObjects(this.#rules.rules).flatMap(rule => (rule.behavior === behavior ? asString(rule.rule) : []));
  }

  #warn(message: string): void {
    this.#channel.report({type: 'warning', message});
  }
}
