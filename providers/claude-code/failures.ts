import {asNumber, asString, type Frame, type Report} from '../../src/provider.js';

type Failure = Extract<Report, {type: 'failed'}>;

const UNAUTHORIZED = new Set(['authentication_failed', 'oauth_org_not_allowed', 'cloud_credential_error']);
const SPENT = /credit balance|(usage|spend|session|weekly) limit|hit your .*limit|out of (extra )?usage/i;

/** Why a result is no success, if it is none. `apiError` is the class of the model's last error. */
export function resultFailureOf(result: Frame, apiError: string): Failure | undefined {
  const ending = asString(result.terminal_reason);
  if (ending.startsWith('aborted')) {
    return {type: 'failed', code: 'TURN_FAILED', reason: 'interrupted', message: `Claude Code stopped: ${ending}.`};
  }
  if (result.is_error !== true && result.subtype === 'success') return undefined;

  const errors = Array.isArray(result.errors) ? result.errors.map(asString).join(' ') : '';
  const message = errors || asString(result.result) || `Claude Code gave no reason (${asString(result.subtype)}).`;
  const failed = {type: 'failed', message} as const;
  const startup = asString(result.startup_failure_reason);
  if (startup === 'session_held_by_background') return {...failed, code: 'SESSION_BUSY'};
  // For an id that is no UUID, only the words say so.
  if (startup === 'resume_target_not_found' || /No conversation found|--resume requires a valid/i.test(errors)) {
    return {...failed, code: 'SESSION_NOT_FOUND'};
  }
  if (result.subtype === 'error_max_structured_output_retries') return {...failed, code: 'OUTPUT_INVALID'};

  const status = asNumber(result.api_error_status);
  if (status === 401 || UNAUTHORIZED.has(apiError) || /signin/.test(startup)) return {...failed, code: 'AUTH_FAILED'};
  const isLimited = status === 429 || apiError === 'rate_limit';
  if (apiError === 'billing_error' || (isLimited && SPENT.test(message))) {
    return {...failed, code: 'RATE_LIMITED', reason: 'quota'};
  }
  if (isLimited) return {...failed, code: 'RATE_LIMITED'};
  if (status >= 500 || apiError === 'overloaded') return {...failed, code: 'TURN_FAILED', reason: 'overloaded'};
  return {...failed, code: 'TURN_FAILED'};
}

/** A retry is a notice, unless it cannot help: Claude Code would go on for minutes or hours. */
export function retryReportOf(retry: Frame): Report {
  const status = asNumber(retry.error_status);
  const cause = `${status ? `HTTP ${status}` : 'no response'} (${asString(retry.error)})`;
  const attempt = asNumber(retry.attempt);
  // The first retry may come with a refreshed token.
  if (status === 401 && attempt > 1) {
    return {type: 'failed', code: 'AUTH_FAILED', message: `Claude Code's login was refused: ${cause}.`};
  }
  if (retry.usage_limit) {
    return {type: 'failed', code: 'RATE_LIMITED', reason: 'quota', message: `The usage limit is reached: ${cause}.`};
  }
  return {type: 'retrying', message: `${cause}, retry ${attempt} of ${asNumber(retry.max_retries)}`};
}
