import {isAbsolute, relative, sep} from 'node:path';
import type {
  PermissionOption,
  PermissionOptionKind,
  RequestPermissionResponse,
  ToolKind,
} from '@agentclientprotocol/sdk';
import {
  type ApprovalRequest,
  asObject,
  asObjects,
  asString,
  type Frame,
  type Grounds,
  type Setup,
} from '../../src/provider.js';
import {grantFor} from '../grants.js';
import {IS_WINDOWS, isInside} from '../paths.js';
import {entryOf} from '../tables.js';
import type {Unchecked} from './protocol.js';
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
export function isGranted(call: ToolCall, setup: Setup, hasSandbox: boolean): boolean {
  const {permissions, cwd, addDirs = []} = setup;
  if (permissions === 'full') return true;
  // An agent with a sandbox for this very level asks only for what lies beyond it.
  if (hasSandbox || commandOf(call)) return false;
  const needs = entryOf(NEEDS, call.kind);
  if (needs === 'nothing') return true;
  const paths = pathsOf(call);
  if (paths.length === 0 || !paths.every(isAbsolute)) return false;
  if (needs === 'reading') return paths.every(path => [cwd, ...addDirs].some(folder => isInside(folder, path)));
  // Hidden files hold hooks and agents' settings: a write there could run a command or raise the level.
  // On Windows, such a folder also has a short name, as `GIT~1`.
  const isPlain = (name: string): boolean => /^[^.]/.test(name) && !(IS_WINDOWS && /~\d/.test(name));
  const isOpen = (path: string): boolean => mayWrite(path, setup, isPlain);
  return needs === 'writing' && permissions === 'workspace-write' && paths.every(isOpen);
}

/** Whether the path is in one of the call's folders, with only plain names on the way from there. */
export function mayWrite(path: string, setup: Setup, isPlain: (name: string) => boolean): boolean {
  const {cwd, addDirs = [], lockedPaths = []} = setup;
  const opens = (folder: string): boolean => isInside(folder, path) && relative(folder, path).split(sep).every(isPlain);
  return [cwd, ...addDirs].some(opens) && !lockedPaths.some(locked => isInside(locked, path));
}

/** `hasSandbox`: as for `isGranted`. Such an agent asks only to leave it, which no rule allows. */
export function groundsOf(call: ToolCall, setup: Setup, hasSandbox: boolean): Grounds {
  const {command, env} = asObject(call.rawInput);
  if (kindOf(call) === 'edit') return {grant: grantFor({writes: pathsOf(call)}, setup)};
  const wantsOut = Object.entries(asObject(call.rawInput)).some(
    ([field, value]) => value && /sandbox|permission|escalat/i.test(field),
  );
  if (hasSandbox || wantsOut) return {};
  if (kindOf(call) !== 'shell' && !commandOf(call)) return {tool: asString(call.name) || undefined};
  // A title is no command, and a variable can make any command run another.
  const isWords = Array.isArray(command) && command.every(word => typeof word === 'string');
  const isCommand = kindOf(call) === 'shell' && (isWords || typeof command === 'string') && !env;
  return isCommand ? {command} : {grant: grantFor({}, setup)};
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
