import {resolve} from 'node:path';
import {asObject, asObjects, asString, type Channel, type Frame, type Setup} from '../../src/provider.js';
import {SandboxWatch} from '../sandbox.js';
import type {Failure} from './failures.js';
import type {AssistantMessage, Result, UserMessage} from './frames.js';
import {detailOf, kindOf, pathOf, SCHEMA_TOOL} from './tools.js';

/** Where Claude Code notes, after a command's output, that its sandbox refused a connection. */
const VIOLATION = /<sandbox_violations>\s*(deny network-outbound \S+)/;
/** Many programs look for an update on the side, as npm does, and lose nothing when that is refused. */
const COMPLAINT =
  /\b(?:E?403|forbidden|blocked|proxy|tunnel|fetch failed|(?:not|failed to|unable to) (?:connect|download|fetch))\b/i;

/** Follows the tools of one turn, a sub-agent's too: what ran, what it changed, and what was refused. */
export class ToolUses {
  readonly #channel: Channel;
  readonly #setup: Setup;
  readonly #sandbox: SandboxWatch;
  readonly #open = new Map<string, {tool: string; input: Frame}>();
  /** The uses whose denial, if any, is in the outcome already. */
  readonly #judged = new Set<unknown>();

  constructor(channel: Channel, setup: Setup) {
    this.#channel = channel;
    this.#setup = setup;
    this.#sandbox = new SandboxWatch(channel, 'Claude Code', setup.permissions);
  }

  get isAnyOpen(): boolean {
    return this.#open.size > 0;
  }

  /** Gives whether a tool was started. */
  assistant({message}: AssistantMessage): boolean {
    const uses = asObjects(asObject(message).content).filter(
      ({type, name, id}) => type === 'tool_use' && name !== SCHEMA_TOOL && !this.#open.has(asString(id)),
    );
    for (const use of uses) {
      const [id, tool, input] = [asString(use.id), asString(use.name), asObject(use.input)];
      const [kind, detail] = [kindOf(tool), detailOf(tool, input)];
      this.#open.set(id, {tool, input});
      const title = kind === 'shell' ? detail : `${tool} ${detail.slice(0, 200)}`;
      this.#channel.report({type: 'tool-start', id, kind, title});
    }
    return uses.length > 0;
  }

  user({message}: UserMessage, hasSandbox: boolean): void {
    for (const block of asObjects(asObject(message).content)) {
      const id = asString(block.tool_use_id);
      const {tool, input} = this.#open.get(id) ?? {};
      if (tool === undefined || !input) continue;
      this.#open.delete(id);
      const ok = block.is_error !== true;
      const path = kindOf(tool) === 'edit' && pathOf(input);
      if (ok && path) this.#channel.report({type: 'changed', paths: [resolve(this.#setup.cwd, path)]});
      if (tool === 'Bash') this.#ran(input, ok, textOf(block.content), hasSandbox);
      this.#channel.report({type: 'tool-end', id, ok});
    }
  }

  /** Answers `can_use_tool`. */
  async permit(request: Frame): Promise<Frame> {
    const {permissions} = this.#setup;
    const tool = asString(request.tool_name);
    const input = asObject(request.input);
    this.#judged.add(request.tool_use_id);
    const approval = {tool, kind: kindOf(tool), detail: detailOf(tool, input), input};
    return permissions === 'full' || (await this.#channel.approve(approval))
      ? {behavior: 'allow', updatedInput: input}
      : {behavior: 'deny', message: `The host denied this: it is beyond the permission level ${permissions}.`};
  }

  /** Those that Claude Code made without asking, by a deny rule. */
  listDenials({permission_denials}: Result): void {
    for (const {tool_name, tool_use_id, tool_input} of asObjects(permission_denials)) {
      if (this.#judged.has(tool_use_id)) continue;
      this.#judged.add(tool_use_id);
      const tool = asString(tool_name);
      this.#channel.report({type: 'denial', tool, detail: detailOf(tool, asObject(tool_input))});
    }
  }

  /** The failure that takes the place of `completed` if the sandbox could start no command. */
  conclude(): Failure | undefined {
    return this.#sandbox.conclude();
  }

  #ran(input: Frame, ok: boolean, content: string, hasSandbox: boolean): void {
    const [status = ''] = /^Exit code \d+\n?/.exec(content) ?? [];
    // An error without an exit code is a command that was denied or malformed, and never ran.
    if (!ok && !status) return;
    const [command, output] = [asString(input.command), content.slice(status.length)];
    if (!hasSandbox || input.dangerouslyDisableSandbox) {
      this.#sandbox.unsandboxed();
      return;
    }
    const [own = '', violation] = output.split(VIOLATION);
    const hasSuffered = COMPLAINT.test(own) || (!ok && own.trim() === '');
    if (violation && hasSuffered) this.#sandbox.refused('network', command, violation);
    this.#sandbox.sandboxed({command, ok, output: own});
  }
}

function textOf(content: unknown): string {
  return (
    asString(content) ||
    asObjects(content)
      .map(({text}) => asString(text))
      .join('\n')
  );
}
