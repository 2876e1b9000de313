import type {ErrorCode, Outcome} from '../outcome/outcome.js';

export const EXIT = {
  ok: 0,
  failed: 1,
  refused: 2,
  teardownFailure: 3,
  notNow: 75,
  timeout: 124,
  cancelled: 130,
} as const;

export function exitCodeOf({kind, turn, error}: Outcome): number {
  if (kind === 'teardown-failure') return EXIT.teardownFailure;
  if (kind === 'timeout') return EXIT.timeout;
  if (turn === 'cancelled') return EXIT.cancelled;
  return error ? exitCodeOfError(error.code) : EXIT.ok;
}

export function exitCodeOfError(code: ErrorCode | undefined): number {
  if (code === 'ID_CONFLICT') return EXIT.refused;
  return code === 'NAME_HELD' ? EXIT.notNow : EXIT.failed;
}
