import type {Outcome} from '../settlement/outcome.js';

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
  if (error?.code === 'ID_CONFLICT') return EXIT.refused;
  if (error?.code === 'NAME_HELD') return EXIT.notNow;
  return turn === 'completed' ? EXIT.ok : EXIT.failed;
}
