import {asObject, asObjects, asString, type Channel, type Frame, type ToolKind} from '../../src/provider.js';

export function kindOf({kind}: Frame): ToolKind {
  if (kind === 'execute') return 'shell';
  return kind === 'edit' || kind === 'delete' || kind === 'move' ? 'edit' : 'other';
}

export function pathsOf({locations, content}: Frame): string[] {
  const diffs = asObjects(content).filter(({type}) => type === 'diff');
  return [...new Set([...asObjects(locations), ...diffs].map(({path}) => asString(path)))].filter(Boolean);
}

export function commandOf({rawInput}: Frame): string {
  const {command} = asObject(rawInput);
  return Array.isArray(command) ? command.join(' ') : asString(command);
}

/** Whether an update brings input or output. One that repeats itself, or only counts seconds, is a heartbeat. */
export function hasNews(update: Frame, known: Frame = {}): boolean {
  const meta = asObject(update._meta);
  if (asObject(meta.terminal_output_delta ?? meta.terminal_output ?? meta.mcp_output_delta).data) return true;
  return ['content', 'rawInput', 'rawOutput'].some(
    field => update[field] && JSON.stringify(update[field]) !== JSON.stringify(known[field]),
  );
}

/** The open tool calls of a turn. An update carries only the fields that changed. */
export class ToolCalls {
  readonly #channel: Channel;
  readonly #open = new Map<string, {call: Frame; paths: Set<string>}>();
  readonly #ended = new Set<string>();

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  /** All that is known of a call, with these fields on top. */
  merged(fields: Frame): Frame {
    const given = Object.entries(fields).filter(([, value]) => value !== null);
    return {...this.#open.get(asString(fields.toolCallId))?.call, ...Object.fromEntries(given)};
  }

  update(fields: Frame): void {
    const id = asString(fields.toolCallId);
    if (fields.sessionUpdate === 'tool_call') this.#ended.delete(id);
    if (this.#ended.has(id)) return;
    const call = this.merged(fields);
    const kind = kindOf(call);
    const known = this.#open.get(id);
    if (!known) this.#channel.report({type: 'tool-start', id, kind, title: commandOf(call) || asString(call.title)});
    // The result of an edit may replace the diff that named its file.
    const paths = new Set([...(known?.paths ?? []), ...pathsOf(call)]);
    this.#open.set(id, {call, paths});

    const ok = call.status === 'completed';
    if (!ok && call.status !== 'failed') {
      if (known && hasNews(fields, known.call)) this.#channel.report({type: 'progress'});
      return;
    }
    if (ok && kind === 'edit') this.#channel.report({type: 'changed', paths: [...paths]});
    this.end(id, ok);
  }

  end(id: string, ok: boolean): void {
    if (!this.#open.delete(id)) return;
    this.#ended.add(id);
    this.#channel.report({type: 'tool-end', id, ok});
  }
}
