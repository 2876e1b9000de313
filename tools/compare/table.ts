import type {Fault} from './faults.js';
import type {Seen} from './trial.js';

export type Trial = {fault: string; contender: string} & (Seen | {invalid: string});

/** A Markdown table with a row for each fault. Runs that disagree are shown, not averaged. */
export function tableOf(trials: Trial[], faults: [string, Fault][], contenderNames: string[]): string {
  const row = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  const rows = faults.map(([name, fault]) => {
    const runsOf = (contender: string): Trial[] =>
      trials.filter(trial => trial.fault === name && trial.contender === contender);
    return row([name, ...contenderNames.map(contender => cellOf(runsOf(contender), fault))]);
  });
  return [row(['fault', ...contenderNames]), row(Array(contenderNames.length + 1).fill('---')), ...rows].join('\n');
}

function cellOf(trials: Trial[], {sendsText, strike, edits, isFutile}: Fault): string {
  if (trials.length === 0) return 'n/a';
  const runs = trials.flatMap(trial => ('invalid' in trial ? [] : trial));
  if (runs.length === 0) return 'invalid';
  const share = (label: string, matches: (run: Seen) => unknown): string[] => {
    const {length} = runs.filter(matches);
    if (length === 0) return [];
    return [length === runs.length ? label : `${label} (${length} of ${runs.length})`];
  };
  const seconds = runs.flatMap(({ending}) => (ending ? [ending.ms / 1000] : []));
  const hostIsKilled = strike?.target === 'host' && strike.signal === 'SIGKILL';
  const ending = [
    ...share('ok', run => run.ending?.ok && (!isFutile || run.hasFile)),
    ...share('**ok, with nothing done**', run => run.ending?.ok && isFutile && !run.hasFile),
    ...share('error', run => run.ending?.ok === false),
    ...share('**no end**', run => !run.ending),
    ...(seconds.length > 0 ? [`${rangeOf(seconds, 1)} s`] : []),
  ];
  const leftCounts = runs.map(run => run.left.length).filter(count => count > 0);
  return [
    ...(hostIsKilled ? [] : [ending.join(' ')]),
    ...(sendsText ? [...share('text', run => run.hasText), ...share('**no text**', run => !run.hasText)] : []),
    ...(edits
      ? [...share('names the file', run => run.namesFile), ...share('**no file**', run => !run.namesFile)]
      : []),
    ...(leftCounts.length > 0
      ? share(`**${rangeOf(leftCounts, 0)} left**`, run => run.left.length > 0)
      : share('clean', () => true)),
    ...(runs.length < trials.length ? [`${trials.length - runs.length} invalid`] : []),
  ].join(', ');
}

function rangeOf(values: number[], digits: number): string {
  return [...new Set([Math.min(...values), Math.max(...values)].map(value => value.toFixed(digits)))].join('–');
}
