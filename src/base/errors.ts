/** The codes of a failed turn. Later releases may add more. */
export type FailureCode =
  | 'SPAWN_FAILED'
  | 'AGENT_EXITED'
  | 'AUTH_FAILED'
  | 'RATE_LIMITED'
  | 'TURN_FAILED'
  | 'PROTOCOL_ERROR'
  | 'OUTPUT_INVALID'
  | 'HOST_LOST'
  | 'PREPARE_FAILED'
  | 'UNSUPPORTED'
  | 'SESSION_NOT_FOUND'
  | 'SESSION_BUSY'
  | 'ID_CONFLICT'
  | 'NAME_HELD'
  | 'JOURNAL_UNAVAILABLE'
  | 'NO_CAPACITY'
  | 'SANDBOX_UNAVAILABLE'
  | 'CHECK_FAILED'
  | 'REVIEW_FAILED'
  | 'LAND_FAILED';

export type RefusalCode =
  'INVALID_REQUEST' | 'UNKNOWN_PROVIDER' | 'UNSUPPORTED' | 'CLOSED' | 'JOURNAL_UNAVAILABLE' | 'FILES_UNAVAILABLE';

/** A request that is wrong in itself, or a journal that cannot be read. Nothing was started; the message names the fix. */
export class BridgeError extends Error {
  override readonly name = 'BridgeError';
  readonly code: RefusalCode;

  constructor(code: RefusalCode, message: string) {
    super(message);
    this.code = code;
  }
}

export function invalid(message: string): BridgeError {
  return new BridgeError('INVALID_REQUEST', message);
}

export function messageOf(thrown: unknown): string {
  if (thrown instanceof Error) return thrown.message;
  try {
    return String(thrown);
  } catch {
    return 'a value that cannot be shown';
  }
}

/** The system's name for an error, such as `ENOENT`. */
export function errnoOf(thrown: unknown): string | undefined {
  return (thrown as {code?: string} | undefined)?.code;
}

/** Thrown in a stage, it is that stage's verdict. */
export class CallFailure extends Error {
  readonly code: FailureCode | 'CANCELLED';
  readonly reason: string | undefined;

  constructor(code: CallFailure['code'], message: string, reason?: string) {
    super(message);
    this.code = code;
    this.reason = reason;
  }
}

/** The same request may well work in a moment, as when a lock is held. */
export class PassingFailure extends Error {}
