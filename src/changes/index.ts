import type {Platform} from '../process/platform.js';
import type {Clock} from '../time/clock.js';
import {Chores} from './chores.js';
import {Jobs} from './jobs.js';
import {Ledger, type Parts} from './ledger.js';
import {Records} from './records.js';
import {Review} from './review.js';

export type Files = {ledger: Ledger; review: Review; close(): Promise<unknown>};

/** All that is done with calls' files, for one state directory. It may block on the disk, as the journal does. */
export function openFiles(
  stateDir: string,
  {files, run}: Pick<Platform, 'files' | 'run'>,
  clock: Clock,
  stateOf: Parts['stateOf'],
): Files {
  const chores = new Chores();
  const records = new Records(stateDir, files, chores);
  const parts = {records, jobs: new Jobs(run, clock), clock, stateOf};
  const ledger = new Ledger(parts);
  return {
    ledger,
    review: new Review(parts, ledger),
    close() {
      parts.jobs.stop();
      return chores.done;
    },
  };
}
