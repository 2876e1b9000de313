import type {
  AgentCapabilities,
  InitializeRequest,
  InitializeResponse,
  SessionCapabilities,
} from '@agentclientprotocol/sdk';
import {AgentRefusal, asObject, asString, CLIENT_INFO} from '../../src/provider.js';
import {Unsupported, wordsOf} from './failures.js';
import {type AgentMethod, fieldsOf, type Unchecked} from './protocol.js';

/** The reply to `initialize`. Version 2 calls `agentInfo` `info`. */
export type Greeting = Unchecked<InitializeResponse> & {info?: unknown};

export const PROTOCOL_VERSION = 1;
const OTHER_VERSION_FIX = `Use a release or a flag of the agent that speaks version ${PROTOCOL_VERSION}.`;

export const INITIALIZE = {
  protocolVersion: PROTOCOL_VERSION,
  clientInfo: CLIENT_INFO,
  clientCapabilities: {
    fs: {readTextFile: false, writeTextFile: false},
    terminal: false,
    // Without these, agents write their warnings, plans and compactions into the answer.
    session: {notices: {}, compaction: {}},
    plan: {},
    // Without this, they do not say when a sub-agent is still at work.
    subagents: {},
  },
} satisfies InitializeRequest;

export function checkVersion({protocolVersion}: Greeting): void {
  if (typeof protocolVersion !== 'number') {
    throw new Error('The program named no ACP version. Does it need an argument, such as --acp?');
  }
  if (protocolVersion === PROTOCOL_VERSION) return;
  const found = `The agent speaks ACP version ${protocolVersion}, and the bridge only ${PROTOCOL_VERSION}.`;
  throw new Unsupported(`${found} ${OTHER_VERSION_FIX}`, 'version');
}

/** An agent of another version should name that version, but may refuse ours instead. */
export function explainRefusal(error: unknown): never {
  if (!(error instanceof AgentRefusal) || !/protocol.?version|ACP version/i.test(wordsOf(error))) throw error;
  throw new Unsupported(
    `The agent refused the bridge's ACP version: ${wordsOf(error)}. ${OTHER_VERSION_FIX}`,
    'version',
  );
}

export function infoOf({agentInfo, info}: Greeting): {name: string; version: string} {
  const {name, version} = asObject(agentInfo ?? info);
  return {name: asString(name), version: asString(version)};
}

export function offers({agentCapabilities}: Greeting, capability: keyof SessionCapabilities): boolean {
  return Boolean(asObject(fieldsOf<AgentCapabilities>(agentCapabilities).sessionCapabilities)[capability]);
}

/** Best first: `session/resume` replays no history. */
export function resumeMethodsOf(greeting: Greeting): AgentMethod[] {
  const canLoad = fieldsOf<AgentCapabilities>(greeting.agentCapabilities).loadSession === true;
  return [
    ...(offers(greeting, 'resume') ? ['session/resume' as const] : []),
    ...(canLoad ? ['session/load' as const] : []),
  ];
}
