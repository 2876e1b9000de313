import {
  asObject,
  asObjects,
  asString,
  type Channel,
  type Frame,
  type Setup,
  type ToolKind,
} from '../../src/provider.js';
import {complaintsIn, type SandboxedCommand, SandboxWatch} from '../sandbox.js';
import type {Shown} from './session-file.js';

type OpenTool = {
  threadId: string;
  type: string;
  title: string;
  paths: string[];
  changes: unknown;
  /** The model went on without waiting for it. */
  isLeftRunning: boolean;
};

/** Reports the tools of all threads, and what the sandbox did to their commands. */
export class Tools {
  /** There is none under `full`. */
  readonly sandbox: SandboxWatch | undefined;
  readonly #channel: Channel;
  readonly #open = new Map<string, OpenTool>();
  readonly #seen = new Set<string>();
  readonly #complaints = new Set<string>();
  readonly #allowed = new Set<string>();
  readonly #idOf: (threadId: string, itemId: string) => string;

  constructor(channel: Channel, setup: Setup, isOurs: (threadId: string) => boolean) {
    this.#channel = channel;
    this.sandbox =
      setup.permissions === 'full' ? undefined : new SandboxWatch(channel, {agent: 'Codex', network: 'direct'}, setup);
    // An item's id is the model's own, and so is unique only in its thread.
    this.#idOf = (threadId, itemId) => (isOurs(threadId) ? itemId : `${threadId}:${itemId}`);
  }

  get isSleeping(): boolean {
    return [...this.#open.values()].some(({type}) => type === 'sleep');
  }

  get leftRunning(): string[] {
    return [...this.#open.values()].filter(({isLeftRunning}) => isLeftRunning).map(({title}) => title);
  }

  find(threadId: string, itemId: string): Pick<OpenTool, 'title' | 'paths' | 'changes'> | undefined {
    return this.#open.get(this.#idOf(threadId, itemId));
  }

  shownIn(threadId: string): Shown {
    return {
      hasItem: itemId => this.#seen.has(this.#idOf(threadId, itemId)),
      // A script may have put a label in front of the line.
      hasComplaint: line => !this.sandbox || [...this.#complaints].some(shown => line.includes(shown)),
    };
  }

  /** The host let it leave the sandbox. */
  allowed(threadId: string, itemId: string): void {
    this.#allowed.add(this.#idOf(threadId, itemId));
    this.sandbox?.unsandboxed();
  }

  /** Whether the tool is new. */
  started(threadId: string, item: Frame): boolean {
    const id = this.#idOf(threadId, asString(item.id));
    if (this.#open.has(id)) return false;
    const tool = toolOf(item);
    this.#seen.add(id);
    this.#open.set(id, {
      threadId,
      type: asString(item.type),
      title: tool.title,
      paths: pathsOf(item),
      changes: item.changes,
      isLeftRunning: false,
    });
    this.#channel.report({type: 'tool-start', id, ...tool});
    return true;
  }

  completed(threadId: string, item: Frame): void {
    const id = this.#idOf(threadId, asString(item.id));
    this.#open.delete(id);
    const ok = (item.status ?? 'completed') === 'completed' && !item.exitCode;
    if (ok && item.type === 'fileChange') this.#channel.report({type: 'changed', paths: pathsOf(item)});
    const output = asString(item.aggregatedOutput);
    const exitCode = typeof item.exitCode === 'number' ? item.exitCode : undefined;
    this.#channel.report({
      type: 'tool-end',
      id,
      ok,
      ...(exitCode !== undefined && {exitCode}),
      ...(output && {outputTail: output}),
    });
    if (!this.sandbox || item.type !== 'commandExecution' || item.status === 'declined') return;
    for (const line of complaintsIn(output)) this.#complaints.add(line.trim());
    if (!this.#allowed.has(id)) this.sandbox.sandboxed({command: scriptOf(item), ok, output});
  }

  /** A failed command for which Codex sent no item. */
  foundLate(threadId: string, itemId: string, {command, output}: Omit<SandboxedCommand, 'ok'>): void {
    const item = {type: 'commandExecution', id: itemId, command, status: 'failed', aggregatedOutput: output};
    this.started(threadId, item);
    this.completed(threadId, item);
  }

  /** That thread's model is writing, or has ended its turn, so it is waiting for no command. */
  modelWentOn(threadId: string): void {
    for (const tool of this.#open.values()) {
      if (tool.threadId === threadId && tool.type === 'commandExecution') tool.isLeftRunning = true;
    }
  }
}

function toolOf(item: Frame): {kind: ToolKind; title: string} {
  switch (item.type) {
    case 'commandExecution':
      return {kind: 'shell', title: asString(item.command)};
    case 'fileChange':
      return {kind: 'edit', title: `edit ${pathsOf(item).join(', ')}`};
    case 'mcpToolCall':
      return {kind: 'other', title: `${asString(item.server)}.${asString(item.tool)}`};
    case 'dynamicToolCall':
    case 'collabAgentToolCall':
      return {kind: 'other', title: asString(item.tool)};
    case 'sleep':
      return {kind: 'other', title: `sleep ${Number(item.durationMs) / 1000} s`};
    default:
      return {kind: 'other', title: `${item.type} ${asString(item.query ?? item.path)}`.trim()};
  }
}

/** The command without the shell that Codex puts round it, where Codex gives it so. */
function scriptOf(item: Frame): string {
  const [action, ...more] = asObjects(item.commandActions);
  return (more.length === 0 && action?.type === 'unknown' && asString(action.command)) || asString(item.command);
}

function pathsOf(item: Frame): string[] {
  return asObjects(item.changes)
    .flatMap(change => [asString(change.path), asString(asObject(change.kind).move_path)])
    .filter(path => path !== '');
}
