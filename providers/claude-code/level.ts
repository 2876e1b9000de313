import {resolve} from 'node:path';
import {isDeepStrictEqual} from 'node:util';
import type {PreToolUseHookSpecificOutput} from '@anthropic-ai/claude-agent-sdk';
import {
  asObject,
  asString,
  type Channel,
  type Frame,
  gitSettingsOf,
  type Inspection,
  type Setup,
} from '../../src/provider.js';
import type {Variables} from '../home.js';
import {hostToolsOf} from '../host-tools.js';
import {IS_WINDOWS} from '../paths.js';
import {isAtLeast} from '../versions.js';
import type {Control} from './control.js';
import {mayEdit} from './edits.js';
import type {Greeting, ToolCall} from './frames.js';
import {type Findings, Project, type UsersSettings} from './project/index.js';
import type {SandboxState} from './sandbox-state.js';
import {type Decision, ToolRules} from './tool-rules.js';
import {pathOf} from './tools.js';
import {SUPPORTED, tooOldFor, versionOf} from './version.js';

/** Gives the input with which the tool may run, if it may. */
type Settle = (tool: string, input: Frame, id: unknown) => Promise<Frame | undefined>;

const WEEK_SECONDS = 7 * 24 * 3600;
const TOOL_NAME = /^(?:mcp__|[A-Z])[\w*-]+$/;

/** A level below `full`: the rules for tools, and what is kept of the project. */
export class Level {
  readonly #channel: Channel;
  readonly #setup: Setup;
  readonly #control: Control;
  readonly #toolRules: ToolRules;
  readonly #project: Project;
  #greeting: Greeting = {};
  #findings: Findings = {};
  #ofUser: UsersSettings = {};
  #hasNamedRule = false;
  /** Without it, no prompt may be sent. */
  isInForce = false;

  constructor(channel: Channel, setup: Setup, control: Control, env: Variables) {
    this.#channel = channel;
    this.#setup = setup;
    this.#control = control;
    this.#toolRules = new ToolRules(channel, setup, control);
    this.#project = new Project(channel, setup, env);
  }

  get sandbox(): SandboxState {
    return this.#toolRules.sandbox;
  }

  get hasSandbox(): boolean {
    const isOurs = this.#setup.permissions === 'workspace-write' && this.sandbox !== 'absent';
    return isOurs || this.#toolRules.hasStartedSandbox || this.#greeting.sandbox_enabled === true;
  }

  /** For `initialize`. With `trust` our hook waits for the host's answer, which the call's own limits bound. */
  get hooks(): Frame {
    const timeout = this.#setup.trust ? WEEK_SECONDS : undefined;
    // Any tool but the host's functions, which need no judgement. Their names have no sign of a regular expression.
    const matcher = this.#setup.tools && `^(?!(?:${hostToolsOf(this.#setup).join('|')})$)`;
    return {PreToolUse: [{...(matcher && {matcher}), hookCallbackIds: ['ceiling'], onFailure: 'block', timeout}]};
  }

  /** Reads the project while the agent starts. Gives its instructions. */
  async prepare(): Promise<string | undefined> {
    this.#findings = await this.#project.read();
    return this.#findings.instructions;
  }

  /** `greeting` is the reply to `initialize`. */
  async establish(greeting: Greeting): Promise<void> {
    this.#greeting = greeting;
    [this.#ofUser] = await Promise.all([this.#project.readUsersSettings(greeting), this.#restrict()]);
    if (this.#ofUser.hasDecidingHooks) this.#toolRules.distrustReading();
  }

  /** For a standby, which read the project some time ago. Gives the instructions if they have changed. */
  async refresh(): Promise<string | undefined> {
    const before = this.#findings;
    const instructions = await this.prepare();
    const {restrictions, unreadable} = this.#findings;
    if (unreadable || !this.isInForce || !isDeepStrictEqual(restrictions, before.restrictions)) await this.#restrict();
    return instructions === before.instructions ? undefined : instructions;
  }

  /** For an agent that is kept: whether the project now has other restrictions or instructions than those in force. */
  async hasChanged(): Promise<boolean> {
    const before = this.#findings;
    const instructions = await this.prepare();
    const {restrictions, unreadable} = this.#findings;
    return (
      unreadable !== undefined ||
      instructions !== before.instructions ||
      !isDeepStrictEqual(restrictions, before.restrictions)
    );
  }

  warnOfWhatIsLeftOut(): void {
    const {permissions, network} = this.#setup;
    const {leftOut = [], domains} = this.#ofUser;
    this.#warnOf([...(this.#findings.leftOut ?? []), ...leftOut]);
    if (permissions === 'read-only' || network || !domains) return;
    this.#warn(`The level sets aside the ${domains}. If the task needs them, pass --network.`);
  }

  warnOfRuleSetAside(tool: string, input: Frame): void {
    const rule = this.#toolRules.ruleSetAside(tool, input);
    if (rule === undefined || this.#hasNamedRule) return;
    this.#hasNamedRule = true;
    this.#warn(
      `Claude Code's own allow rules, such as ${rule}, do not count under ${this.#setup.permissions}. Pass the grant that the denial names.`,
    );
  }

  /** Whether the level covers what Claude Code asks about in this `can_use_tool`. */
  async covers(request: Frame): Promise<boolean> {
    const call = this.#toolRules.outranked?.commandBehind(request);
    if (!call) return false;
    return this.#project.onlyReads(call.command, call.cwd, this.#setup.addDirs ?? []).catch(() => false);
  }

  /** What the levels below `full` leave out of the user's own set-up. */
  async inspect(): Promise<Inspection['leftOut']> {
    const parts = await this.#project.readUsersSetUp(this.#greeting);
    return parts.map(what => ({what, levels: ['read-only', 'workspace-write']}));
  }

  keepsToSandbox(input: Frame): Promise<boolean> {
    return this.#toolRules.keepsToSandbox(input, this.#greeting);
  }

  /** Our hook's answer. In older versions a hook that fails lets the tool run, so this never rejects. */
  async beforeTool(call: ToolCall, settle: Settle): Promise<Frame> {
    const {permissions, trust} = this.#setup;
    const isOpenToEdit = (input: Frame): Promise<boolean> =>
      mayEdit(pathOf(input), this.#setup, path => this.#project.realPathOf(path));
    const judge = async (): Promise<Decision> => {
      if (call.tool_name === 'Bash') await this.#toolRules.startSandbox();
      const decision = await this.#toolRules.judge(call, isOpenToEdit);
      return (await this.#isUnheld(call)) ? 'ask' : decision;
    };
    const judged = await judge().catch(() => 'ask' as const);
    // With `trust` hooks are on, and one could answer Claude Code's question before the host does.
    const {decision, updatedInput} =
      trust && judged === 'ask' ? await settled(call, settle) : {decision: judged, updatedInput: undefined};
    const additionalContext = await this.#instructionsFor(call).catch(() => undefined);
    if (decision === 'defer' && !additionalContext) return {};
    const hookSpecificOutput: PreToolUseHookSpecificOutput = {
      hookEventName: 'PreToolUse',
      additionalContext,
      updatedInput,
      ...(decision !== 'defer' && {permissionDecision: decision}),
      ...((decision === 'ask' || decision === 'deny') && {
        permissionDecisionReason: `This is beyond the permission level ${permissions}.`,
      }),
    };
    return {hookSpecificOutput};
  }

  /** With no sandbox, even `git status` would run the programs that the repository's config names. */
  async #isUnheld({tool_name, tool_input}: ToolCall): Promise<boolean> {
    const {cwd, writablePaths} = this.#setup;
    const runsGit = tool_name === 'Bash' && /\bgit\b/.test(asString(asObject(tool_input).command));
    if (!runsGit || this.hasSandbox || !writablePaths) return false;
    return (await this.#channel.lookUp?.(async () => ({runs: gitSettingsOf(cwd).namesProgram})))?.runs === true;
  }

  async #instructionsFor({tool_name, tool_input, agent_id}: ToolCall): Promise<string | undefined> {
    if (tool_name !== 'Read') return undefined;
    const path = resolve(this.#setup.cwd, pathOf(asObject(tool_input)));
    const {instructions, leftOut = []} = await this.#project.readFor(path, asString(agent_id));
    this.#warnOf(leftOut);
    return instructions;
  }

  async #restrict(): Promise<void> {
    const {unreadable, restrictions = {}} = this.#findings;
    this.isInForce = !unreadable && (await this.#toolRules.establish(this.#greeting, restrictions));
    if (this.isInForce) return this.#keepFromAnswering();
    const version = await versionOf(this.#control, this.#greeting);
    if (!unreadable && !isAtLeast(version, SUPPORTED)) {
      this.#channel.report(tooOldFor(`this project's rules under ${this.#setup.permissions}`, version));
      return;
    }
    const cause = unreadable ?? "Claude Code did not accept the restrictions in the project's .claude/settings*.json";
    const message = `${cause}, so the project's rules could not be kept under ${this.#setup.permissions}. Correct the file.`;
    this.#channel.report({type: 'failed', code: 'UNSUPPORTED', reason: 'settings', message});
  }

  /** With no sandbox of ours, a command that a rule approves could answer the questions that are meant for a person. */
  async #keepFromAnswering(): Promise<void> {
    const {controlSockets, allow = []} = this.#setup;
    const rule = allow.find(each => !TOOL_NAME.test(each));
    if (!controlSockets || rule === undefined) return;
    await this.#toolRules.startSandbox();
    if (this.#toolRules.hasStartedSandbox) return;
    this.isInForce = false;
    const fix = IS_WINDOWS ? 'run it in WSL' : 'install bubblewrap and socat';
    const message = `Claude Code would run "${rule}" with no sandbox, where it could answer the call's own questions. Leave out --allow or --approvals ask, or ${fix}.`;
    this.#channel.report({type: 'failed', code: 'UNSUPPORTED', message});
  }

  #warnOf(leftOut: string[]): void {
    // The call has warned of a trust that it took back, and a reviewer is meant to go without.
    if (leftOut.length === 0 || this.#setup.trust === false || this.#setup.skipInstructionFiles) return;
    const fix = 'If the task needs them and you trust the folder, pass --trust.';
    this.#warn(`Under ${this.#setup.permissions}, Claude Code runs without: ${leftOut.join('; ')}. ${fix}`);
  }

  #warn(message: string): void {
    this.#channel.report({type: 'warning', message});
  }
}

async function settled(call: ToolCall, settle: Settle): Promise<{decision: 'allow' | 'deny'; updatedInput?: Frame}> {
  const input = asObject(call.tool_input);
  const allowed = await settle(asString(call.tool_name), input, call.tool_use_id).catch(() => undefined);
  return {decision: allowed ? 'allow' : 'deny', updatedInput: allowed === input ? undefined : allowed};
}
