import {resolve} from 'node:path';
import {isDeepStrictEqual} from 'node:util';
import type {PreToolUseHookSpecificOutput} from '@anthropic-ai/claude-agent-sdk';
import {asObject, asString, type Channel, type Frame, type Setup} from '../../src/provider.js';
import {isAtLeast} from '../versions.js';
import {Ceiling} from './ceiling.js';
import type {Control} from './control.js';
import type {Greeting, ToolCall} from './frames.js';
import {type Findings, Project} from './project/index.js';
import type {Environment} from './project/layout.js';
import type {SandboxState} from './sandbox-state.js';
import {pathOf} from './tools.js';
import {SUPPORTED, tooOldFor, versionOf} from './version.js';

/** A level below `full`: the ceiling on tools, and what is kept of the project. */
export class Level {
  readonly #channel: Channel;
  readonly #setup: Setup;
  readonly #control: Control;
  readonly #ceiling: Ceiling;
  readonly #project: Project;
  #greeting: Greeting = {};
  #findings: Findings = {};
  #usersHooks: string[] = [];
  /** Without it, no prompt may be sent. */
  isInForce = false;

  constructor(channel: Channel, setup: Setup, control: Control, env: Environment) {
    this.#channel = channel;
    this.#setup = setup;
    this.#control = control;
    this.#ceiling = new Ceiling(channel, setup, control);
    this.#project = new Project(channel, setup.cwd, env);
  }

  get sandbox(): SandboxState {
    return this.#ceiling.sandbox;
  }

  /** Reads the project while the agent starts. Gives its instructions. */
  async prepare(): Promise<string | undefined> {
    this.#findings = await this.#project.read();
    return this.#findings.instructions;
  }

  /** `greeting` is the reply to `initialize`. */
  async establish(greeting: Greeting): Promise<void> {
    this.#greeting = greeting;
    const [{leftOut = []}] = await Promise.all([this.#project.readUsersHooks(greeting), this.#restrict()]);
    this.#usersHooks = leftOut;
  }

  /** For a standby, which read the project some time ago. Gives the instructions if they have changed. */
  async refresh(): Promise<string | undefined> {
    const before = this.#findings;
    const instructions = await this.prepare();
    const {restrictions, unreadable} = this.#findings;
    if (unreadable || !this.isInForce || !isDeepStrictEqual(restrictions, before.restrictions)) await this.#restrict();
    return instructions === before.instructions ? undefined : instructions;
  }

  warnOfWhatIsLeftOut(): void {
    this.#warnOf([...(this.#findings.leftOut ?? []), ...this.#usersHooks]);
  }

  /** Our hook's answer. In older versions a hook that fails lets the tool run, so this never rejects. */
  async beforeTool(call: ToolCall): Promise<Frame> {
    const decision = await this.#ceiling.judge(call).catch(() => 'ask' as const);
    const additionalContext = await this.#instructionsFor(call).catch(() => undefined);
    if (decision === 'defer' && !additionalContext) return {};
    const hookSpecificOutput: PreToolUseHookSpecificOutput = {
      hookEventName: 'PreToolUse',
      additionalContext,
      ...(decision !== 'defer' && {permissionDecision: decision}),
      ...(decision === 'ask' && {
        permissionDecisionReason: `This is beyond the permission level ${this.#setup.permissions}.`,
      }),
    };
    return {hookSpecificOutput};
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
    this.isInForce = !unreadable && (await this.#ceiling.establish(this.#greeting, restrictions));
    if (this.isInForce) return;
    const version = await versionOf(this.#control, this.#greeting);
    if (!unreadable && !isAtLeast(version, SUPPORTED)) {
      this.#channel.report(tooOldFor(`this project's rules under ${this.#setup.permissions}`, version));
      return;
    }
    const cause = unreadable ?? "Claude Code did not accept the restrictions in the project's .claude/settings*.json";
    const message = `${cause}, so the project's rules could not be kept under ${this.#setup.permissions}. Correct the file.`;
    this.#channel.report({type: 'failed', code: 'UNSUPPORTED', reason: 'settings', message});
  }

  #warnOf(leftOut: string[]): void {
    if (leftOut.length === 0) return;
    const fix = 'If the task needs them and you trust the folder, pass --permissions full.';
    const message = `Under ${this.#setup.permissions}, Claude Code runs without: ${leftOut.join('; ')}. ${fix}`;
    this.#channel.report({type: 'warning', message});
  }
}
