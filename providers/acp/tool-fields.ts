// What a tool call's fields say.
import type {ToolCall as AcpToolCall, ToolKind as AcpToolKind} from '@agentclientprotocol/sdk';
import {asObject, asObjects, asString, type ToolKind} from '../../src/provider.js';
import {entryOf} from '../tables.js';
import type {Unchecked} from './protocol.js';

export type ToolCall = Unchecked<AcpToolCall>;

const KINDS = {
  execute: 'shell',
  edit: 'edit',
  delete: 'edit',
  move: 'edit',
  read: 'other',
  search: 'other',
  fetch: 'other',
  think: 'other',
  switch_mode: 'other',
  other: 'other',
} as const satisfies Record<AcpToolKind, ToolKind>;

const BOOKKEEPING =
  /^(?:todo_?write|write_?todos|update_?(?:plan|topic)|task_?(?:create|update|list|get)|tool_?search|save_?memory)$|^(?:update|set|clear)\w* .{0,8}\bto-?do/i;

export function kindOf({kind}: ToolCall): ToolKind {
  return entryOf(KINDS, kind) ?? 'other';
}

export function pathsOf({locations, content}: ToolCall): string[] {
  const diffs = asObjects(content).filter(({type}) => type === 'diff');
  return [...new Set([...asObjects(locations), ...diffs].map(({path}) => asString(path)))].filter(Boolean);
}

export function commandOf({rawInput}: ToolCall): string {
  const {command} = asObject(rawInput);
  return Array.isArray(command) ? command.join(' ') : asString(command);
}

export function titleOf(call: ToolCall): string {
  return commandOf(call) || asString(call.title);
}

/** Whether the agent only keeps its own notes, such as a to-do list. Sub-agents also have the kind `think`. */
export function isBookkeeping(call: ToolCall): boolean {
  const {todos, prompt} = asObject(call.rawInput);
  const names = [call.name, asObject(call._meta).toolName, call.title].map(asString);
  if (kindOf(call) !== 'other') return false;
  if (todos || names.some(name => BOOKKEEPING.test(name))) return true;
  return call.kind === 'think' && !prompt && !names.some(name => /^task$|agent\b/i.test(name));
}

/** The output that this update adds, where the agent streams it. */
export function streamedOutputOf(update: ToolCall): string {
  const meta = asObject(update._meta);
  return asString(asObject(meta.terminal_output_delta ?? meta.terminal_output ?? meta.mcp_output_delta).data);
}

export function finalOutputOf({rawOutput, content}: ToolCall): string {
  const {output, formatted_output} = asObject(rawOutput);
  const shown = asObjects(content).map(part => asString(asObject(part.content).text));
  return asString(rawOutput) || asString(output ?? formatted_output) || shown.join('');
}

/** ACP has no field for it, so each agent has its own place. */
export function exitCodeOf({rawOutput, _meta, status}: ToolCall, output: string): number | undefined {
  const raw = asObject(rawOutput);
  const told = [
    raw.exit_code,
    raw.exitCode,
    asObject(raw.metadata).exit,
    asObject(asObject(_meta).terminal_exit).exit_code,
  ];
  const code = told.find(each => typeof each === 'number');
  const inWords = status === 'failed' ? /^Exit code:? (\d+)$/im.exec(output)?.[1] : undefined;
  return code ?? (inWords === undefined ? undefined : Number(inWords));
}

/** Whether an update brings input or output. One that repeats itself, or only counts seconds, is a heartbeat. */
export function hasNews(update: ToolCall, known: ToolCall): boolean {
  if (streamedOutputOf(update)) return true;
  return (['content', 'rawInput', 'rawOutput'] as const).some(
    field => update[field] && JSON.stringify(update[field]) !== JSON.stringify(known[field]),
  );
}
