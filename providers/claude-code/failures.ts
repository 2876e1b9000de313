import type {
  SDKAssistantMessageError,
  SDKResultError,
  SDKStartupFailureReason,
  TerminalReason,
} from '@anthropic-ai/claude-agent-sdk';
import {asNumber, asObject, asString, type Report} from '../../src/provider.js';
import {metUntrustedCertificate} from '../claude-connection.js';
import {type Cause, type Failure, retryAtOf} from '../failure.js';
import {entryOf} from '../tables.js';
import {asStrings, type RateLimit, type Result, type Retry} from './frames.js';

/** What the frames before a result said of its cause. */
export type Clues = {
  /** The class of the error that stood in for the model's last message. */
  apiError: string;
  limit: RateLimit;
  /** The words of a hook that stopped the prompt or the turn. */
  hookWords: string | undefined;
};

const FAILED: Cause = {code: 'TURN_FAILED'};
const BLOCKED: Cause = {code: 'TURN_FAILED', reason: 'blocked'};
const BUDGET: Cause = {code: 'TURN_FAILED', reason: 'budget'};
const CONNECTION: Cause = {code: 'TURN_FAILED', reason: 'connection'};
const INTERRUPTED: Cause = {code: 'TURN_FAILED', reason: 'interrupted'};
const OVERLOADED: Cause = {code: 'TURN_FAILED', reason: 'overloaded'};
const QUOTA: Cause = {code: 'RATE_LIMITED', reason: 'quota'};
const AUTH: Cause = {code: 'AUTH_FAILED'};
const INVALID: Cause = {code: 'OUTPUT_INVALID'};

// In these tables `undefined` means that the entry alone does not tell the cause.

/** Every ending but `completed` is a failure, although several come as a success. */
const ENDINGS = {
  completed: undefined,
  api_error: undefined,
  model_error: undefined,
  aborted_streaming: INTERRUPTED,
  aborted_tools: INTERRUPTED,
  background_requested: INTERRUPTED,
  hook_stopped: BLOCKED,
  stop_hook_prevented: BLOCKED,
  tool_deferred: BLOCKED,
  tool_deferred_unavailable: FAILED,
  max_turns: BUDGET,
  budget_exhausted: BUDGET,
  five_hour_line_reached: QUOTA,
  // These three are about the context window, which no retry empties.
  blocking_limit: BUDGET,
  rapid_refill_breaker: BUDGET,
  prompt_too_long: BUDGET,
  image_error: FAILED,
  malformed_tool_use_exhausted: FAILED,
  conversation_ended: FAILED,
  turn_setup_failed: undefined,
  structured_output_retry_exhausted: INVALID,
} satisfies Record<TerminalReason, Cause | undefined>;

const SUBTYPES = {
  error_during_execution: undefined,
  error_max_turns: BUDGET,
  error_max_budget_usd: BUDGET,
  error_max_structured_output_retries: INVALID,
} satisfies Record<SDKResultError['subtype'], Cause | undefined>;

const API_ERRORS = {
  authentication_failed: AUTH,
  oauth_org_not_allowed: AUTH,
  account_on_hold: AUTH,
  verification_required: AUTH,
  cloud_credential_error: AUTH,
  billing_error: QUOTA,
  rate_limit: {code: 'RATE_LIMITED'},
  overloaded: OVERLOADED,
  server_error: OVERLOADED,
  max_output_tokens: BUDGET,
  invalid_request: undefined,
  model_not_found: undefined,
  unknown: undefined,
} satisfies Record<SDKAssistantMessageError, Cause | undefined>;

const FAILED_STARTS = {
  session_held_by_background: {code: 'SESSION_BUSY'},
  resume_target_not_found: {code: 'SESSION_NOT_FOUND'},
  sandbox_required_unavailable: {code: 'SANDBOX_UNAVAILABLE'},
  cli_version_too_old: {code: 'UNSUPPORTED', reason: 'version'},
  sideload_flags_disabled: {code: 'UNSUPPORTED'},
  org_pin_api_key_conflict: AUTH,
  org_pin_mismatch: AUTH,
  org_verify_failed: AUTH,
  org_signin_ended: AUTH,
  gateway_signin_required: AUTH,
  gateway_access_denied: AUTH,
  provider_not_allowed: AUTH,
  consumer_terms_review_in_terminal: AUTH,
  consumer_terms_accept_on_web: AUTH,
  managed_settings_invalid: FAILED,
  managed_settings_not_delivered: FAILED,
  remote_settings_required_unavailable: FAILED,
  org_config_required_unavailable: FAILED,
  org_config_refused: FAILED,
  config_file_invalid: FAILED,
  proxy_invalid: FAILED,
  temp_dir_unusable: FAILED,
  cwd_unavailable: FAILED,
  shell_tool_missing: FAILED,
  worktree_resume_refused: FAILED,
  worktree_unverified: FAILED,
  bypass_root: FAILED,
  initialize_not_first: FAILED,
  initialize_fields_not_delivered: FAILED,
} satisfies Record<SDKStartupFailureReason, Cause>;

/** For a limit that comes with no fields, as from a gateway or an older version. */
const SPENT = /credit balance|(?<!not your )(usage|spend|session|weekly) limit|hit your .*limit|out of (extra )?usage/i;

/** Why a result is no success, if it is none. */
export function resultFailureOf(result: Result, clues: Clues): Failure | undefined {
  const ending = asString(result.terminal_reason);
  const isError = result.is_error === true || result.subtype !== 'success';
  const words = asStrings(result.errors).join(' ') || asString(result.result);
  if (!isError && (ending === '' || ending === 'completed')) return unstartedOf(result, clues, words);

  const cause = causeOf(result, clues, words);
  // The text of a result that is no error is the model's, and says nothing of the cause.
  const stated = isError && cause !== INTERRUPTED && words;
  const hook = cause === BLOCKED && `A hook stopped the turn: ${clues.hookWords || ending}`;
  const message = hook || stated || `Claude Code stopped: ${ending || asString(result.subtype)}.`;
  const {status, resetsAt} = clues.limit;
  const isLimited = cause === QUOTA || (cause.code === 'RATE_LIMITED' && status === 'rejected');
  return {type: 'failed', ...cause, message, ...(isLimited && retryAtOf(resetsAt))};
}

/** A success can also be a prompt that never reached the model. */
function unstartedOf(result: Result, {hookWords}: Clues, words: string): Failure | undefined {
  if (result.prompt_ending || (result.num_turns === 0 && hookWords !== undefined)) {
    return {type: 'failed', ...BLOCKED, message: `A hook stopped the prompt: ${hookWords || words}`};
  }
  if (result.num_turns !== 0 && !result.local_command) return undefined;
  return {type: 'failed', ...FAILED, message: `Claude Code did not give the prompt to the model. ${words}`.trim()};
}

function causeOf(result: Result, {apiError, limit}: Clues, words: string): Cause {
  const named: Cause | undefined =
    entryOf(FAILED_STARTS, result.startup_failure_reason) ??
    entryOf(ENDINGS, result.terminal_reason) ??
    entryOf(SUBTYPES, result.subtype);
  if (named) return named;
  if (asString(result.terminal_reason).startsWith('aborted')) return INTERRUPTED;
  // For an id that is no UUID, only the words say so.
  if (/No conversation found|--resume requires a valid/i.test(asStrings(result.errors).join()))
    return {code: 'SESSION_NOT_FOUND'};
  const status = asNumber(result.api_error_status);
  if (status === 401) return AUTH;
  if (metUntrustedCertificate({...result, result: words})) return CONNECTION;
  if (result.api_error === 'usage_limit_reached') return QUOTA;
  const byClass: Cause | undefined = entryOf(API_ERRORS, apiError);
  const cause = byClass ?? (status === 429 ? API_ERRORS.rate_limit : status >= 500 ? OVERLOADED : FAILED);
  if (cause !== API_ERRORS.rate_limit) return cause;
  // A passing 429 is `rejected` too, but names no limit of the account.
  const isSpent = limit.status === 'rejected' && (limit.rateLimitType ?? limit.errorCode) !== undefined;
  return isSpent || SPENT.test(words) ? QUOTA : cause;
}

/** A retry is a notice, unless it cannot help: Claude Code would go on for minutes or hours. */
export function retryReportOf(retry: Retry): Report {
  const status = asNumber(retry.error_status);
  const cause = `${status ? `HTTP ${status}` : 'no response'} (${asString(retry.error)})`;
  const attempt = asNumber(retry.attempt);
  // The first retry may come with a refreshed token.
  if (status === 401 && attempt > 1)
    return {type: 'failed', ...AUTH, message: `Claude Code's login was refused: ${cause}.`};
  if (retry.usage_limit) {
    const message = `The usage limit is reached: ${cause}.`;
    return {type: 'failed', ...QUOTA, message, ...retryAtOf(asObject(retry.usage_limit).resets_at)};
  }
  const message = `${cause}, retry ${attempt} of ${asNumber(retry.max_retries)}`;
  return {type: 'retrying', message, status: status || undefined, waitMs: asNumber(retry.retry_delay_ms)};
}
