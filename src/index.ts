export {type Bridge, type BridgeOptions, createBridge} from './bridge/bridge.js';
export type {CallRequest} from './bridge/request.js';
export type {CallEvent} from './call/events.js';
export type {Call} from './call/handle.js';
export type {ApprovalRequest, Permissions, Provider} from './call/seam.js';
export type {CallSummary, UnsettledCall} from './journal/archive.js';
export {BridgeError} from './settlement/errors.js';
export type {ErrorCode, Outcome, OutcomeError, Usage} from './settlement/outcome.js';
