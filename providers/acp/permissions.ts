import {isAbsolute, relative, sep} from 'node:path';
import type {
  PermissionOption,
  PermissionOptionKind,
  RequestPermissionResponse,
  ToolKind,
} from '@agentclientprotocol/sdk';
import {type ApprovalRequest, asObjects, asString, type Frame, type Setup} from '../../src/provider.js';
import {entryOf, type Unchecked} from './protocol.js';
import {commandOf, kindOf, pathsOf, type ToolCall} from './tool-fields.js';

export const CANCELLED: Frame = {outcome: {outcome: 'cancelled'}} satisfies RequestPermissionResponse;

/** What a level below `full` must allow for each kind of tool to be granted. */
const NEEDS = {
  think: 'nothing',
  read: 'reading',
  search: 'reading',
  edit: 'writing',
  delete: 'writing',
  // A move need not list where it leads.
  move: 'approval',
  execute: 'approval',
  fetch: 'approval',
  switch_mode: 'approval',
  other: 'approval',
} as const satisfies Record<ToolKind, string>;

/** Whether the permission level itself grants a tool call. Anything else is for the host to decide. */
export function isGranted(call: ToolCall, {permissions, cwd}: Setup, hasSandbox: boolean): boolean {
  if (permissions === 'full') return true;
  // An agent with a sandbox for this very level asks only for what lies beyond it.
  if (hasSandbox || commandOf(call)) return false;
  const needs = entryOf(NEEDS, call.kind);
  if (needs === 'nothing') return true;
  const places = pathsOf(call).map(path => (isAbsolute(path) ? relative(cwd, path).split(sep) : ['..']));
  if (places.length === 0 || places.some(([first]) => first === '..')) return false;
  if (needs === 'reading') return true;
  // Hidden files hold hooks and agents' settings: a write there could run a command or raise the level.
  return needs === 'writing' && permissions === 'workspace-write' && places.flat().every(name => /^[^.]/.test(name));
}

export function approvalOf(call: ToolCall): ApprovalRequest {
  const detail = commandOf(call) || pathsOf(call).join(', ') || asString(call.title);
  return {tool: asString(call.name) || asString(call.kind) || 'other', kind: kindOf(call), detail, input: call};
}

/** Never an `_always` option: the agent may save that in the user's settings. */
export function optionFor(kind: PermissionOptionKind & `${string}_once`, options: unknown): Frame | undefined {
  const offered: Unchecked<PermissionOption>[] = asObjects(options).filter(option => option.kind === kind);
  // Some agents list, as a second way to refuse, one that ends the turn.
  const option = offered.find(({optionId}) => !/cancel|abort/i.test(asString(optionId))) ?? offered[0];
  return option && {outcome: {outcome: 'selected', optionId: option.optionId}};
}
