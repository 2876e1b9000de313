import type {AuthMethod, ErrorCode, StopReason} from '@agentclientprotocol/sdk';
import {AgentRefusal, asObject, asObjects, asString} from '../../src/provider.js';
import type {Cause, Failure} from '../failure.js';
import {entryOf} from '../tables.js';
import type {Unchecked} from './protocol.js';

export const AUTH_REQUIRED = -32000 satisfies ErrorCode;
export const METHOD_NOT_FOUND = -32601 satisfies ErrorCode;
const RESOURCE_NOT_FOUND = -32002 satisfies ErrorCode;

export const CAUSES = {
  login: {code: 'AUTH_FAILED'},
  quota: {code: 'RATE_LIMITED', reason: 'quota'},
  rate: {code: 'RATE_LIMITED'},
  overload: {code: 'TURN_FAILED', reason: 'overloaded'},
  hook: {code: 'TURN_FAILED', reason: 'blocked'},
  budget: {code: 'TURN_FAILED', reason: 'budget'},
  connection: {code: 'TURN_FAILED', reason: 'connection'},
  other: {code: 'TURN_FAILED'},
} as const satisfies Record<string, Cause>;

/** The names in an error's data: `errorKind` of claude-agent-acp, and `codexErrorInfo` of codex-acp. */
const NAMED: Record<string, Cause> = {
  authentication_failed: CAUSES.login,
  oauth_org_not_allowed: CAUSES.login,
  cloud_credential_error: CAUSES.login,
  verification_required: CAUSES.login,
  billing_error: CAUSES.quota,
  account_on_hold: CAUSES.quota,
  rate_limit: CAUSES.rate,
  overloaded: CAUSES.overload,
  server_error: CAUSES.overload,
  unauthorized: CAUSES.login,
  usageLimitExceeded: CAUSES.quota,
  rateLimitExceeded: CAUSES.rate,
  serverOverloaded: CAUSES.overload,
  internalServerError: CAUSES.overload,
  contextWindowExceeded: CAUSES.budget,
  sessionBudgetExceeded: CAUSES.budget,
};

const STATUS = /(?:\b(?:status|API Error|HTTP):? |^Internal error \()([45]\d\d)\b/i;
const SPENT =
  /credit balance|(?:usage|spend|session|weekly) limit|hit your .{0,40}limit|daily quota|insufficient.(?:quota|balance)|exceeded your current quota|quota exceeded/i;
/** These leave no doubt, whatever status or code comes with them. */
const USED_UP =
  /(?:usage|quota|credits?|balance|allowance)(?:.(?:is|are|has been|have been))?.(?:exhausted|depleted|used up)|(?:exhausted|used (?:up|all)) .{0,30}(?:usage|quota|credits)|(?:out of|insufficient).credits/i;
const FULL_CONTEXT =
  /prompt is too long|context.length.exceeded|maximum context length|(?:room in|exceeds) the (?:model's )?context window/i;
const PASSING = /not your usage limit|per.?minute|retry in [\d.]+m?s/i;
/** For an agent that passes on only the service's sentence. */
const WORDED: [RegExp, Cause][] = [
  [/(?:invalid|incorrect) (?:x-)?api.key|\bunauthorized\b/i, CAUSES.login],
  [/\brate.?limit|too many requests|temporarily limiting/i, CAUSES.rate],
  [SPENT, CAUSES.rate],
  [
    /overloaded|high demand|at capacity|service unavailable|internal server error|server had an error/i,
    CAUSES.overload,
  ],
];

/** What to do about each way of stopping short. */
const STOPS = {
  max_tokens: 'Ask for less at a time, or resume the session.',
  max_turn_requests: "Resume the session, or raise the agent's limit on steps.",
  refusal: 'Reword the task.',
  cancelled: 'Resume the session to go on.',
} satisfies Record<Exclude<StopReason, 'end_turn'>, string>;

/** The handshake showed that this agent cannot do what the request asks. */
export class Unsupported extends Error {
  readonly reason: string | undefined;

  constructor(message: string, reason?: 'version') {
    super(message);
    this.reason = reason;
  }
}

export function stoppedShort(reason: string): Failure {
  const message = `The agent stopped before it had finished, with the reason "${reason}". ${entryOf(STOPS, reason) ?? ''}`;
  return {type: 'failed', code: 'TURN_FAILED', reason, message: message.trim()};
}

/** `resuming` is the session that was being opened. An error that is neither kind is the call's to judge. */
export function failureOf(error: unknown, authMethods: unknown, resuming?: string): Failure | undefined {
  if (error instanceof Unsupported) {
    return {type: 'failed', code: 'UNSUPPORTED', message: error.message, reason: error.reason};
  }
  if (!(error instanceof AgentRefusal)) return undefined;
  const words = wordsOf(error);
  const cause =
    error.code === AUTH_REQUIRED && !USED_UP.test(words) ? CAUSES.login : causeOf(words, error.data, error.code);
  if (cause === CAUSES.login) {
    const methods = asObjects(authMethods).map(describeLogin).join('; ');
    const message = `The agent needs a login: ${words}. Log in with the agent itself${methods && `. It offers: ${methods}`}.`;
    return {type: 'failed', ...cause, message};
  }
  if (cause !== CAUSES.other || resuming === undefined) return {type: 'failed', ...cause, message: words};

  // Agents mostly pass these on as an internal error, so only the words tell them apart.
  const message = `The agent cannot resume ${resuming}: ${words}`;
  if (/active writer|in use|locked/i.test(words)) return {type: 'failed', code: 'SESSION_BUSY', message};
  const isUnknown = /(?<!method )not found|no rollout|(no such|no previous|unknown|invalid) (session|thread)/i.test(
    words,
  );
  const code = isUnknown || error.code === RESOURCE_NOT_FOUND ? 'SESSION_NOT_FOUND' : 'TURN_FAILED';
  return {type: 'failed', code, message};
}

/** Words that leave no doubt count first, then the agent's own name for an error, then an HTTP status, which some give as the code. */
export function causeOf(words: string, data?: unknown, code = 0): Cause {
  if (USED_UP.test(words) && !PASSING.test(words)) return CAUSES.quota;
  if (FULL_CONTEXT.test(words)) return CAUSES.budget;
  const {errorKind, codexErrorInfo} = asObject(data);
  const status = code >= 400 && code < 600 ? code : Number(STATUS.exec(words)?.[1]);
  const cause =
    entryOf(NAMED, errorKind ?? codexErrorInfo) ??
    (status ? causeOfStatus(status) : WORDED.find(([pattern]) => pattern.test(words))?.[1]) ??
    CAUSES.other;
  // Services answer 429 both to a burst and to a spent quota.
  return cause === CAUSES.rate && SPENT.test(words) && !PASSING.test(words) ? CAUSES.quota : cause;
}

function causeOfStatus(status: number): Cause {
  if (status === 401) return CAUSES.login;
  if (status === 402) return CAUSES.quota;
  if (status === 429) return CAUSES.rate;
  return status >= 500 ? CAUSES.overload : CAUSES.other;
}

/** The message is often just "Internal error", with the cause in `data`. */
export function wordsOf({message, data}: AgentRefusal): string {
  const fields = asObject(data);
  const details = [data, fields.details, fields.message, fields.error, fields.code].map(asString).find(Boolean);
  return details && !message.includes(details) ? `${message} (${details})` : message;
}

function describeLogin({id, name, description}: Unchecked<AuthMethod>): string {
  return (asString(name) || asString(id)) + (asString(description) && ` (${description})`);
}
