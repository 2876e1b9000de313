// Only the SDK's types are used here, since it is slow to load, and no type that index.ts exports may refer to them.

import type {AGENT_METHODS, CLIENT_METHODS, SessionUpdate} from '@agentclientprotocol/sdk';
import {asObject} from '../../src/provider.js';
import {entryOf} from '../tables.js';

/** The fields that the protocol gives a type, with values that are yet to be checked. */
export type Unchecked<Type> = {[Field in Type extends unknown ? keyof Type : never]?: unknown};

export type UpdateKind = SessionUpdate['sessionUpdate'];
export type Update<Kind extends UpdateKind = UpdateKind> = Unchecked<Extract<SessionUpdate, {sessionUpdate: Kind}>>;
export type AgentMethod = (typeof AGENT_METHODS)[keyof typeof AGENT_METHODS];
type ClientMethod = (typeof CLIENT_METHODS)[keyof typeof CLIENT_METHODS];

export function fieldsOf<Type>(value: unknown): Unchecked<Type> {
  return asObject(value) as Unchecked<Type>;
}

/** What each update means for a call. `work` only shows that the agent is not stalled. */
export const UPDATES = {
  agent_message_chunk: 'text',
  tool_call: 'tool',
  tool_call_update: 'tool',
  subagent_update: 'sub-agent',
  current_mode_update: 'mode',
  config_option_update: 'mode',
  usage_update: 'cost',
  notice: 'notice',
  agent_thought_chunk: 'work',
  plan: 'work',
  plan_update: 'work',
  plan_removed: 'work',
  compaction_update: 'work',
  compaction_summary_chunk: 'work',
  session_message: 'work',
  session_message_chunk: 'work',
  user_message_chunk: 'nothing',
  available_commands_update: 'nothing',
  session_info_update: 'nothing',
} as const satisfies Record<UpdateKind, string>;

/** Whether an update shows that the model is at work, or that the agent has changed its mode. */
export function isWork({sessionUpdate}: Update): boolean {
  return (
    ['text', 'tool', 'sub-agent', 'work'].includes(entryOf(UPDATES, sessionUpdate) ?? '') ||
    sessionUpdate === 'current_mode_update'
  );
}

/** What the agent may call. A request that is not offered gets "method not found", and the turn goes on. */
export const CALLS = {
  'session/update': 'update',
  'session/request_permission': 'permission',
  'fs/read_text_file': 'not-offered',
  'fs/write_text_file': 'not-offered',
  'terminal/create': 'not-offered',
  'terminal/output': 'not-offered',
  'terminal/release': 'not-offered',
  'terminal/wait_for_exit': 'not-offered',
  'terminal/kill': 'not-offered',
  'mcp/message': 'not-offered',
  'elicitation/create': 'not-offered',
  'elicitation/complete': 'not-offered',
} as const satisfies Record<ClientMethod, string>;
