export {BridgeError} from './base/errors.js';
export type {AgentSession, Bridge, BridgeOptions, Calls, WhichBatch} from './bridge/api.js';
export {createBridge} from './bridge/bridge.js';
export {openCalls} from './bridge/calls.js';
export type {Checkpoint} from './call/checkpoint.js';
export type {Call} from './call/handle.js';
export type {ApprovalRequest, Permissions, Provider} from './contract.js';
export type {CallEvent} from './outcome/events.js';
export type {Question} from './outcome/facts.js';
export type {ErrorCode, Finding, Outcome, OutcomeError, Restoration, Round, Usage} from './outcome/outcome.js';
export type {SessionReport} from './outcome/session-report.js';
export type {Handoff} from './registry/handoff.js';
export type {CallRecord, CallSummary, UnsettledCall} from './registry/stored-calls.js';
export type {BatchLimits, BatchPrompt} from './request/batch.js';
export type {
  BatchRequest,
  CallRequest,
  Reviewer,
  ReviewRequest,
  SessionRequest,
  TurnRequest,
} from './request/request.js';
export type {Tool, Tools} from './request/tools.js';
export {asData} from './wire/data.js';
