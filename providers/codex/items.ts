import {asObject, asObjects, asString, type Channel, type Frame, type ToolKind} from '../../src/provider.js';
import type {Answer} from './answer.js';

/** Reports the items of one turn: its messages, its tools and its answer. */
export class Items {
  readonly #channel: Channel;
  readonly #titles = new Map<string, string>();
  readonly #streamed = new Set<string>();
  #current: string | undefined;
  readonly #commentary = new Set<string>();
  readonly #answer: Answer;

  constructor(channel: Channel, answer: Answer) {
    this.#channel = channel;
    this.#answer = answer;
  }

  titleOf(id: string): string | undefined {
    return this.#titles.get(id);
  }

  delta(id: string, text: string): void {
    if (text === '') return;
    if (!this.#commentary.has(id)) this.#answer.streamed(text, id !== this.#current);
    if (id !== this.#current) {
      if (this.#current !== undefined) this.#channel.report({type: 'text', text: '\n\n'});
      this.#current = id;
      this.#streamed.add(id);
    }
    this.#channel.report({type: 'text', text});
  }

  started(item: Frame): void {
    const id = asString(item.id);
    if (item.phase === 'commentary') this.#commentary.add(id);
    const tool = toolOf(item);
    if (!tool || this.#titles.has(id)) return;
    this.#answer.reopen();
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
    this.#answer.conclude();
  }

  #message(item: Frame): void {
    const id = asString(item.id);
    const text = asString(item.text);
    if (text === '') return;
    if (item.phase === 'commentary') this.#commentary.add(id);
    if (!this.#streamed.has(id)) this.delta(id, text);
    this.#answer.message(item);
  }
}

export function toolOf(item: Frame): {kind: ToolKind; title: string} | undefined {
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
