import type {Platform} from '../process/platform.js';
import type {Clock} from '../time/clock.js';
import {Deleter} from './deleter.js';
import {Jobs} from './jobs.js';
import {Ledger} from './ledger.js';
import {Records, type StateOf} from './records.js';
import {Review} from './review.js';

export type Files = {ledger: Ledger; review: Review; close(): Promise<unknown>};

/** All that is done with calls' files, for one state directory. It may block on the disk, as the journal does. */
export function openFiles(
  stateDir: string,
  {files, run}: Pick<Platform, 'files' | 'run'>,
  clock: Clock,
  stateOf: StateOf,
): Files {
  const deleter = new Deleter();
  const records = new Records(stateDir, files, deleter, stateOf);
  const parts = {records, jobs: new Jobs(run, clock), clock};
  const ledger = new Ledger(parts);
  return {
    ledger,
    review: new Review(parts, ledger),
    close() {
      parts.jobs.stop();
      ledger.noteLoss();
      return deleter.done;
    },
  };
}
