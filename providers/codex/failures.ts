import {AgentRefusal, asObject, asString, type Frame} from '../../src/provider.js';
import type {Failure} from '../failure.js';
import {unavailable} from '../sandbox.js';

type Kind = Pick<Failure, 'code' | 'reason'>;

const QUOTA: Kind = {code: 'RATE_LIMITED', reason: 'quota'};
const OVERLOADED: Kind = {code: 'TURN_FAILED', reason: 'overloaded'};
const BUDGET: Kind = {code: 'TURN_FAILED', reason: 'budget'};
const PLAIN: Kind = {code: 'TURN_FAILED'};

/** Each of Codex's error kinds. Where it says no more than that a request failed, the HTTP status decides. */
export const ERRORS: ReadonlyMap<string, Kind | 'by-status'> = new Map(
  Object.entries({
    unauthorized: {code: 'AUTH_FAILED'},
    rateLimitExceeded: {code: 'RATE_LIMITED'},
    usageLimitExceeded: QUOTA,
    apiKeySpendLimitExceeded: QUOTA,
    projectSpendLimitExceeded: QUOTA,
    organizationSpendLimitExceeded: QUOTA,
    serverOverloaded: OVERLOADED,
    internalServerError: OVERLOADED,
    flexUnavailable: OVERLOADED,
    policyCapacityUnavailable: OVERLOADED,
    sessionBudgetExceeded: BUDGET,
    contextWindowExceeded: BUDGET,
    inferenceHookDenied: {code: 'TURN_FAILED', reason: 'blocked'},
    cyberPolicy: PLAIN,
    bioPolicy: PLAIN,
    misalignmentPolicyViolation: PLAIN,
    tooManyDenials: PLAIN,
    modelNotFound: PLAIN,
    badRequest: PLAIN,
    sandboxError: PLAIN,
    threadRollbackFailed: PLAIN,
    activeTurnNotSteerable: PLAIN,
    httpConnectionFailed: 'by-status',
    responseStreamConnectionFailed: 'by-status',
    responseStreamDisconnected: 'by-status',
    responseTooManyFailedAttempts: 'by-status',
    other: 'by-status',
  } as const),
);

export const NEVER_ASKED: Failure = {
  type: 'failed',
  code: 'TURN_FAILED',
  message:
    'Codex ended the turn before the model had answered, and gave no reason. Run "codex" in that folder to see why.',
};

export const HAS_WRITER = /active writer/i;

const HIDES_NOTHING =
  "Codex's unelevated Windows sandbox cannot hide a path, and the level needs that to keep the commands of Codex's allow rules inside it, or for your permission profile. " +
  'Set up its elevated sandbox (sandbox = "elevated" under [windows] in config.toml), or pass --permissions full.';

export function wordsOf(error: Frame): string {
  const message = asString(error.message) || 'Codex gave no reason.';
  const details = asString(error.additionalDetails);
  return details && !message.includes(details) ? `${message} (${details})` : message;
}

/** `codexErrorInfo` is a name, or an object whose one key is the name and whose value may hold an HTTP status. */
export function failureOf(error: Frame): Failure {
  const [variant = ''] = Object.keys(asObject(error.codexErrorInfo));
  const name = asString(error.codexErrorInfo) || variant;
  const message = wordsOf(error);
  const kind = ERRORS.get(name) ?? 'by-status';
  return {type: 'failed', message, ...(kind === 'by-status' ? kindOf(statusOf(error) ?? 0, message) : kind)};
}

export function statusOf(error: Frame): number | undefined {
  const {httpStatusCode} = asObject(Object.values(asObject(error.codexErrorInfo))[0]);
  return Number(httpStatusCode ?? /\bstatus:? (\d{3})\b/.exec(wordsOf(error))?.[1]) || undefined;
}

function kindOf(status: number, message: string): Kind {
  if (status === 401) return {code: 'AUTH_FAILED'};
  if (status === 429) return {code: 'RATE_LIMITED'};
  if (status >= 500) return OVERLOADED;
  return message.includes('reason: max_output_tokens') ? BUDGET : PLAIN;
}

/** Why a turn did not complete. */
export function endingOf(turn: Frame): Failure {
  const status = asString(turn.status);
  if (status === 'failed') return failureOf(asObject(turn.error));
  const words = turn.error ? ` ${wordsOf(asObject(turn.error))}` : '';
  const message = `Codex ended the turn with the status "${status}".${words}`;
  const {reason = status} = failureOf(asObject(turn.error));
  return {type: 'failed', code: 'TURN_FAILED', reason, message};
}

/** Under the profile for rules files, Codex needs its sandbox even to read AGENTS.md. `expected` is its own forecast. */
export function sandboxFailureOf(error: unknown, expected: string | undefined): Failure | undefined {
  if (!couldNotReadInstructions(error)) return undefined;
  if (error.message.includes('cannot enforce deny-read'))
    return {type: 'failed', code: 'SANDBOX_UNAVAILABLE', message: HIDES_NOTHING};
  const cause = /\b(?:bwrap|sandbox-exec): .+/.exec(error.message)?.[0] ?? expected;
  return cause ? {type: 'failed', code: 'SANDBOX_UNAVAILABLE', message: unavailable('Codex', cause)} : undefined;
}

/** With a profile that hides a path, Codex reads them through its sandbox. */
export function couldNotReadInstructions(error: unknown): error is AgentRefusal {
  return error instanceof AgentRefusal && error.message.includes('failed to load AGENTS.md');
}

/** Codex gives one error code for all of these, so only its words tell them apart. */
export function resumeFailureOf(error: unknown, sessionId: string): Failure | undefined {
  if (!(error instanceof AgentRefusal)) return undefined;
  const message = `Codex cannot resume ${sessionId}: ${error.message}`;
  if (HAS_WRITER.test(error.message)) return {type: 'failed', code: 'SESSION_BUSY', message};
  if (/no rollout|failed to resolve rollout|not found|invalid (session|thread) id/i.test(error.message)) {
    return {type: 'failed', code: 'SESSION_NOT_FOUND', message};
  }
  return undefined;
}
