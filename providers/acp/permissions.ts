import {isAbsolute, relative, sep} from 'node:path';
import {type ApprovalRequest, asObjects, asString, type Frame, type Setup} from '../../src/provider.js';
import {commandOf, kindOf, pathsOf} from './tool-calls.js';

/** Whether the permission level itself grants a tool call. Anything else is for the host to decide. */
export function isGranted(call: Frame, {permissions, cwd}: Setup, mode: string | undefined): boolean {
  if (permissions === 'full') return true;
  // An agent whose mode is this very level asks only for what lies beyond it.
  if (mode === permissions || commandOf(call)) return false;
  if (call.kind === 'think') return true;
  const places = pathsOf(call).map(path => (isAbsolute(path) ? relative(cwd, path).split(sep) : ['..']));
  if (places.length === 0 || places.some(([first]) => first === '..')) return false;
  if (call.kind === 'read' || call.kind === 'search') return true;
  // A move need not list where it leads.
  const isWrite = call.kind === 'edit' || call.kind === 'delete';
  // Hidden files hold hooks and agents' settings: a write there could run a command or raise the level.
  return isWrite && permissions === 'workspace-write' && places.flat().every(name => /^[^.]/.test(name));
}

export function approvalOf(call: Frame): ApprovalRequest {
  const detail = commandOf(call) || pathsOf(call).join(', ') || asString(call.title);
  return {tool: asString(call.name) || asString(call.kind) || 'other', kind: kindOf(call), detail, input: call};
}

/** Never an `_always` option: the agent may save that in the user's settings. */
export function optionFor(kind: 'allow_once' | 'reject_once', options: unknown): Frame | undefined {
  const offered = asObjects(options).filter(option => option.kind === kind);
  // Some agents list, as a second way to refuse, one that ends the turn.
  const option = offered.find(({optionId}) => !/cancel|abort/i.test(asString(optionId))) ?? offered[0];
  return option && {outcome: {outcome: 'selected', optionId: option.optionId}};
}
