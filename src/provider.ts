export {TextBuffer} from './base/text.js';
export type {
  AfterLeaving,
  AgentFolders,
  AgentOptions,
  ApprovalRequest,
  Channel,
  Command,
  Feature,
  Grounds,
  Inspection,
  McpServer,
  Permissions,
  Provider,
  Session,
  Setup,
} from './contract.js';
export {TOOL_SERVER} from './contract.js';
export {homeIn} from './home.js';
export type {Frame, Report, ToolKind} from './outcome/facts.js';
export type {FailureCode, Usage} from './outcome/outcome.js';
export {gitSettingsOf} from './request/agent-settings.js';
export {judge as judgeByRules} from './request/allow.js';
export {CLIENT_INFO} from './version.js';
export {asData, type MessagePart, partsOf} from './wire/data.js';
export {AgentRefusal, type JsonRpc, type JsonRpcHandlers, jsonRpc} from './wire/json-rpc.js';
export {asNumber, asObject, asObjects, asString} from './wire/shape.js';
