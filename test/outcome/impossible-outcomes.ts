import type {Ending, OutcomeError, ProcessReport} from '../../src/outcome/outcome.js';

declare const empty: ProcessReport<'empty'>;
declare const occupied: ProcessReport<'survivors'>;
declare const timeout: OutcomeError<'TOOL_TIMEOUT'> & {reason: 'deadline'};
declare const leak: OutcomeError<'TEARDOWN_FAILED'>;

export const endings: Ending[] = [
  {kind: 'result', ok: true, turn: 'completed', process: empty},
  {kind: 'timeout', ok: false, turn: 'timed-out', error: timeout, process: empty},
  {kind: 'teardown-failure', ok: false, turn: 'completed', error: leak, process: occupied},
  // @ts-expect-error A result has no survivors.
  {kind: 'result', ok: true, turn: 'completed', process: occupied},
  // @ts-expect-error What is ok has no error.
  {kind: 'result', ok: true, turn: 'completed', error: timeout, process: empty},
  // @ts-expect-error What is not ok has one.
  {kind: 'result', ok: false, turn: 'failed', process: empty},
  // @ts-expect-error A timeout is not a result.
  {kind: 'result', ok: false, turn: 'timed-out', error: timeout, process: empty},
  // @ts-expect-error An empty range is no teardown failure.
  {kind: 'teardown-failure', ok: false, turn: 'completed', error: leak, process: empty},
];
