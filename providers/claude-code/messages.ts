import {resolve} from 'node:path';
import {asObject, asObjects, asString, type Channel, type Frame, TextBuffer} from '../../src/provider.js';
import {detailOf, kindOf, pathOf, SCHEMA_TOOL} from './tools.js';

/** Reports the text and the tools of one turn. A sub-agent's tools count, but its words are not the answer. */
export class Messages {
  /** The class of the error that stood in for the model's last message, if one did. */
  apiError = '';
  /** What the model has said since its last tool or result, and whether it meant to stop there. */
  #latest: {text?: TextBuffer; isWhole: boolean} = {isWhole: false};
  /** What it had said when challenges cut it short. A tool makes that commentary. */
  cutShort = '';
  readonly #channel: Channel;
  readonly #cwd: string;
  /** Each open tool, with the file that it changes. */
  readonly #tools = new Map<string, string>();
  readonly #streamed = new Set<string>();
  #text: 'none' | 'in-block' | 'between-blocks' = 'none';

  constructor(channel: Channel, cwd: string) {
    this.#channel = channel;
    this.#cwd = cwd;
  }

  get hasOpenTool(): boolean {
    return this.#tools.size > 0;
  }

  /** `text`, led by what was cut short unless it says that again. */
  withCutShort(text: string): string {
    return text.includes(this.cutShort) ? text : [this.cutShort, text].filter(Boolean).join('\n\n');
  }

  takeLatest(): {text: string; isWhole: boolean} {
    const {text, isWhole} = this.#latest;
    this.#latest = {isWhole: false};
    return {text: text?.toString() ?? '', isWhole};
  }

  streamEvent(frame: Frame): void {
    if (frame.parent_tool_use_id) return;
    const event = asObject(frame.event);
    if (event.type === 'message_start') {
      this.#streamed.add(asString(asObject(event.message).id));
      this.#latest = {isWhole: false};
    }
    if (event.type === 'message_delta' && asObject(event.delta).stop_reason === 'end_turn') this.#latest.isWhole = true;
    if (event.type === 'content_block_start') this.#endBlock();
    if (event.type === 'content_block_delta') this.#say(asString(asObject(event.delta).text));
  }

  assistant(frame: Frame): void {
    const message = asObject(frame.message);
    const isOurs = !frame.parent_tool_use_id;
    if (isOurs) this.apiError = asString(frame.error);
    for (const block of asObjects(message.content)) {
      if (block.type === 'tool_use') this.#toolUse(block);
      if (block.type === 'text' && isOurs && !frame.error && !this.#streamed.has(asString(message.id))) {
        this.#endBlock();
        this.#say(asString(block.text));
      }
    }
  }

  user(frame: Frame): void {
    for (const block of asObjects(asObject(frame.message).content)) {
      const id = asString(block.tool_use_id);
      const path = this.#tools.get(id);
      if (!this.#tools.delete(id)) continue;
      const ok = block.is_error !== true;
      if (ok && path) this.#channel.report({type: 'changed', paths: [resolve(this.#cwd, path)]});
      this.#channel.report({type: 'tool-end', id, ok});
    }
  }

  #toolUse(block: Frame): void {
    const id = asString(block.id);
    const tool = asString(block.name);
    if (tool === SCHEMA_TOOL || this.#tools.has(id)) return;
    this.#latest = {isWhole: false};
    this.cutShort = '';
    const input = asObject(block.input);
    const kind = kindOf(tool);
    const detail = detailOf(tool, input);
    this.#tools.set(id, kind === 'edit' ? pathOf(input) : '');
    const title = kind === 'shell' ? detail : `${tool} ${detail.slice(0, 200)}`;
    this.#channel.report({type: 'tool-start', id, kind, title});
  }

  #endBlock(): void {
    if (this.#text === 'in-block') this.#text = 'between-blocks';
  }

  #say(text: string): void {
    if (text === '') return;
    const gap = this.#text === 'between-blocks' && this.#latest.text ? '\n\n' : '';
    this.#latest.text ??= new TextBuffer();
    this.#latest.text.append(gap + text);
    if (this.#text === 'between-blocks') this.#channel.report({type: 'text', text: '\n\n'});
    this.#text = 'in-block';
    this.#channel.report({type: 'text', text});
  }
}
