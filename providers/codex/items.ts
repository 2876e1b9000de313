import {asObject, asObjects, asString, type Channel, type Frame, type ToolKind} from '../../src/provider.js';

/** Reports the items of one turn: its messages, its tools and its answer. */
export class Items {
  readonly #channel: Channel;
  readonly #titles = new Map<string, string>();
  readonly #streamed = new Set<string>();
  #current: string | undefined;
  #hasFinalAnswer = false;
  /** Models that mark no phase answer with their last message, which is known only when the turn completes. */
  #lastUnmarked: string | undefined;

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  titleOf(id: string): string | undefined {
    return this.#titles.get(id);
  }

  delta(id: string, text: string): void {
    if (text === '') return;
    if (id !== this.#current) {
      if (this.#current !== undefined) this.#channel.report({type: 'text', text: '\n\n'});
      this.#current = id;
      this.#streamed.add(id);
    }
    this.#channel.report({type: 'text', text});
  }

  started(item: Frame): void {
    const id = asString(item.id);
    const tool = toolOf(item);
    if (!tool || this.#titles.has(id)) return;
    this.#titles.set(id, tool.title);
    this.#channel.report({type: 'tool-start', id, ...tool});
  }

  completed(item: Frame): void {
    if (item.type === 'agentMessage') {
      this.#message(item);
      return;
    }
    this.started(item);
    const id = asString(item.id);
    if (!this.#titles.delete(id)) return;
    const ok = (item.status ?? 'completed') === 'completed' && !item.exitCode;
    if (ok && item.type === 'fileChange') this.#channel.report({type: 'changed', paths: pathsOf(item)});
    this.#channel.report({type: 'tool-end', id, ok});
  }

  /** The turn completed, and `items` is its own summary. */
  conclude(items: Frame[]): void {
    for (const item of items) if (item.type === 'agentMessage') this.#message(item);
    if (!this.#hasFinalAnswer && this.#lastUnmarked) this.#channel.report({type: 'answer', text: this.#lastUnmarked});
  }

  #message(item: Frame): void {
    const id = asString(item.id);
    const text = asString(item.text);
    if (text === '') return;
    if (!this.#streamed.has(id)) this.delta(id, text);
    if (item.phase === 'final_answer') {
      this.#hasFinalAnswer = true;
      this.#channel.report({type: 'answer', text});
    } else if (item.phase !== 'commentary') {
      this.#lastUnmarked = text;
    }
  }
}

function toolOf(item: Frame): {kind: ToolKind; title: string} | undefined {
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
    case 'webSearch':
    case 'imageView':
    case 'imageGeneration':
      return {kind: 'other', title: `${item.type} ${asString(item.query ?? item.path)}`.trim()};
    default:
      return undefined;
  }
}

function pathsOf(item: Frame): string[] {
  return asObjects(item.changes)
    .flatMap(change => [asString(change.path), asString(asObject(change.kind).move_path)])
    .filter(path => path !== '');
}
