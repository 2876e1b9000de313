import type {ToolCallStatus} from '@agentclientprotocol/sdk';
import {asString, type Report} from '../../src/provider.js';
import {entryOf} from '../tables.js';
import {
  exitCodeOf,
  finalOutputOf,
  hasNews,
  kindOf,
  pathsOf,
  streamedOutputOf,
  type ToolCall,
  titleOf,
} from './tool-fields.js';

/** A tool call and all that its updates have said. `hasAsked`: the agent asked permission for it. */
export type ToolRun = {call: ToolCall; paths: string[]; output: string; hasAsked: boolean};

const IS_OVER = {
  pending: false,
  in_progress: false,
  completed: true,
  failed: true,
} satisfies Record<ToolCallStatus, boolean>;
const KEPT_OUTPUT_LENGTH = 16 * 1024;

/** The open tool calls of one session. An update carries only the fields that changed. */
export class ToolCalls {
  readonly #report: (report: Report) => void;
  readonly #onEnd: (run: ToolRun) => void;
  readonly #open = new Map<string, Omit<ToolRun, 'hasAsked'>>();
  readonly #ended = new Set<string>();
  readonly #asked = new Set<string>();

  constructor(report: (report: Report) => void, onEnd: (run: ToolRun) => void) {
    this.#report = report;
    this.#onEnd = onEnd;
  }

  get open(): ToolRun[] {
    return [...this.#open].map(([id, run]) => ({...run, hasAsked: this.#asked.has(id)}));
  }

  /** Whether these fields begin a call. Some agents send only an update for one that they refuse at once. */
  isNew(fields: ToolCall): boolean {
    const id = asString(fields.toolCallId);
    return !this.#open.has(id) && !this.#ended.has(id);
  }

  /** All that is known of a call, with these fields on top. */
  merged(fields: ToolCall): ToolCall {
    const given = Object.entries(fields).filter(([, value]) => value !== null);
    return {...this.#open.get(asString(fields.toolCallId))?.call, ...Object.fromEntries(given)};
  }

  /** An id may be used again. */
  announce(fields: ToolCall): void {
    this.#ended.delete(asString(fields.toolCallId));
  }

  update(fields: ToolCall): void {
    const id = asString(fields.toolCallId);
    if (this.#ended.has(id)) return;
    const call = this.merged(fields);
    const kind = kindOf(call);
    const known = this.#open.get(id);
    if (!known) this.#report({type: 'tool-start', id, kind, title: titleOf(call)});
    // The result of an edit may replace the diff that named its file.
    const paths = [...new Set([...(known?.paths ?? []), ...pathsOf(call)])];
    const output = ((known?.output ?? '') + streamedOutputOf(fields)).slice(-KEPT_OUTPUT_LENGTH);
    this.#open.set(id, {call, paths, output});

    if (!entryOf(IS_OVER, call.status)) {
      if (known && hasNews(fields, known.call)) this.#report({type: 'progress'});
      return;
    }
    const whole = output || finalOutputOf(call);
    const exitCode = kind === 'shell' ? exitCodeOf(call, whole) : undefined;
    // Some agents call every command that they could start completed.
    const ok = call.status === 'completed' && !exitCode;
    if (ok && kind === 'edit') this.#report({type: 'changed', paths});
    this.#onEnd({call, paths, output: whole, hasAsked: this.#asked.delete(id)});
    this.#end(id, {
      ok,
      ...(exitCode !== undefined && {exitCode}),
      ...(kind === 'shell' && whole && {outputTail: whole}),
    });
  }

  asked(call: ToolCall): void {
    this.#asked.add(asString(call.toolCallId));
  }

  /** Not every agent closes a call that was refused, and some call it completed. */
  refuse(call: ToolCall): void {
    this.#end(asString(call.toolCallId), {ok: false});
  }

  #end(id: string, ending: {ok: boolean}): void {
    this.#ended.add(id);
    if (this.#open.delete(id)) this.#report({type: 'tool-end', id, ...ending});
  }
}
