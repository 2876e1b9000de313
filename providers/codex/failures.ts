import {AgentRefusal, asObject, asString, type Frame, type Report} from '../../src/provider.js';

type Failure = Extract<Report, {type: 'failed'}>;

const SPENT = /^(usage|apiKeySpend|projectSpend|organizationSpend)LimitExceeded$/;
const OVERLOADED = new Set(['serverOverloaded', 'internalServerError', 'flexUnavailable']);

export function wordsOf(error: Frame): string {
  const message = asString(error.message) || 'Codex gave no reason.';
  const details = asString(error.additionalDetails);
  return details && !message.includes(details) ? `${message} (${details})` : message;
}

/** `codexErrorInfo` is a name, or an object whose one key is the name and whose value may hold an HTTP status. */
export function failureOf(error: Frame): Failure {
  const [variant = '', data] = Object.entries(asObject(error.codexErrorInfo))[0] ?? [];
  const name = asString(error.codexErrorInfo) || variant;
  const message = wordsOf(error);
  const status = Number(asObject(data).httpStatusCode ?? /\bstatus:? (\d{3})\b/.exec(message)?.[1]);
  const failed = {type: 'failed', message} as const;
  if (name === 'unauthorized' || status === 401) return {...failed, code: 'AUTH_FAILED'};
  if (SPENT.test(name)) return {...failed, code: 'RATE_LIMITED', reason: 'quota'};
  if (name === 'rateLimitExceeded' || status === 429) return {...failed, code: 'RATE_LIMITED'};
  if (OVERLOADED.has(name) || status >= 500) return {...failed, code: 'TURN_FAILED', reason: 'overloaded'};
  return {...failed, code: 'TURN_FAILED'};
}

/** Codex gives one error code for all of these, so only its words tell them apart. */
export function resumeFailureOf(error: unknown, sessionId: string): Failure | undefined {
  if (!(error instanceof AgentRefusal)) return undefined;
  const message = `Codex cannot resume ${sessionId}: ${error.message}`;
  if (/active writer/i.test(error.message)) return {type: 'failed', code: 'SESSION_BUSY', message};
  if (/no rollout|not found|invalid (session|thread) id/i.test(error.message)) {
    return {type: 'failed', code: 'SESSION_NOT_FOUND', message};
  }
  return undefined;
}
