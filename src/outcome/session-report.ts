import type {Untimed} from './facts.js';
import type {Outcome, OutcomeError, ProcessReport, RangeState} from './outcome.js';
import {ProcessEnding} from './process-ending.js';
import {Ranges} from './ranges.js';

/** What became of a session's processes. It has an `error` unless its `range` is `empty`. */
export type SessionReport = ProcessReport<RangeState> & {warnings: string[]; error?: OutcomeError<'TEARDOWN_FAILED'>};

/** From the facts of its agent's end. `unended` is a turn that could not end its own range. */
export function reportOf(facts: Untimed[], unended: Outcome | undefined): SessionReport {
  const [ranges, ending] = [new Ranges(), new ProcessEnding()];
  for (const fact of facts) for (const each of [ranges, ending]) each.add({...fact, at: 0});
  const warnings = facts.flatMap(fact => (fact.type === 'caveat' ? fact.message : []));
  const report = {...ranges.report, exit: ending.exit, stderrTail: ending.stderrTail, warnings};
  if (report.range !== 'empty') return {...report, error: {code: 'TEARDOWN_FAILED', message: ranges.diagnosis}};
  if (unended?.kind !== 'teardown-failure') return report;
  return {...report, range: unended.process.range, survivors: unended.process.survivors, error: unended.error};
}
