import {resolve} from 'node:path';
import {asObject, asObjects, asString, type Channel, type Frame, type Setup} from '../../src/provider.js';
import type {Failure} from '../failure.js';
import {SandboxWatch} from '../sandbox.js';
import type {AssistantMessage, UserMessage} from './frames.js';
import {detailOf, kindOf, pathOf, SCHEMA_TOOL} from './tools.js';

/** Where Claude Code notes, after a command's output, that its sandbox refused a connection. */
const VIOLATION = /<sandbox_violations>\s*(deny network-outbound \S+)/;
/** Many programs look for an update on the side, as npm does, and lose nothing when that is refused. */
const COMPLAINT =
  /\b(?:E?403|forbidden|blocked|proxy|tunnel|fetch failed|(?:not|failed to|unable to) (?:connect|download|fetch))\b/i;
const NO_ADD_ALL =
  "Claude Code's sandbox puts stand-ins for some files into the working folder, so git could not add all of it. Have the agent name the files, or use git commit -a.";

/** Follows the tools of one turn, a sub-agent's too: what ran, what it changed, and what the sandbox refused. */
export class ToolUses {
  readonly #channel: Channel;
  readonly #setup: Setup;
  readonly #sandbox: SandboxWatch;
  readonly #open = new Map<string, {tool: string; input: Frame}>();

  constructor(channel: Channel, setup: Setup) {
    this.#channel = channel;
    this.#setup = setup;
    this.#sandbox = new SandboxWatch(channel, {agent: 'Claude Code', network: 'proxy'}, setup);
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

  user({message, tool_use_result}: UserMessage, hasSandbox: boolean): void {
    for (const block of asObjects(asObject(message).content)) {
      const id = asString(block.tool_use_id);
      const {tool, input} = this.#open.get(id) ?? {};
      if (tool === undefined || !input) continue;
      this.#open.delete(id);
      const ok = block.is_error !== true;
      const path = kindOf(tool) === 'edit' && pathOf(input);
      if (ok && path) this.#channel.report({type: 'changed', paths: [resolve(this.#setup.cwd, path)]});
      const ending = tool === 'Bash' ? endingOf(ok, textOf(block.content), asObject(tool_use_result)) : undefined;
      // An error without an exit code is a command that was denied or malformed, and never ran.
      if (ending && (ok || ending.exitCode)) this.#ran(input, ok, ending.outputTail, hasSandbox);
      this.#channel.report({type: 'tool-end', id, ok, ...ending});
    }
  }

  /** The failure that takes the place of `completed` if the sandbox could start no command. */
  conclude(): Failure | undefined {
    return this.#sandbox.conclude();
  }

  #ran(input: Frame, ok: boolean, output: string, hasSandbox: boolean): void {
    const command = asString(input.command);
    if (!hasSandbox || input.dangerouslyDisableSandbox) {
      this.#sandbox.unsandboxed();
      return;
    }
    const [own = '', violation] = output.split(VIOLATION);
    const hasSuffered = COMPLAINT.test(own) || (!ok && own.trim() === '');
    if (violation && hasSuffered) this.#sandbox.refused('network', command, violation);
    if (!ok && own.includes('can only add regular files')) this.#channel.report({type: 'warning', message: NO_ADD_ALL});
    this.#sandbox.sandboxed({command, ok, output: own});
  }
}

/** Claude Code also calls it a success when grep finds nothing, or a command goes on in the background. */
function endingOf(ok: boolean, content: string, result: Frame): {exitCode?: number; outputTail: string} {
  const [status = '', code] = ok ? [] : (/^Exit code (\d+)\n?/.exec(content) ?? []);
  const isZero = ok && result.interrupted === false && !result.returnCodeInterpretation && !result.backgroundTaskId;
  return {...((code || isZero) && {exitCode: Number(code ?? 0)}), outputTail: content.slice(status.length)};
}

function textOf(content: unknown): string {
  return (
    asString(content) ||
    asObjects(content)
      .map(({text}) => asString(text))
      .join('\n')
  );
}
