import {invalid} from '../../base/errors.js';
import {checkAddedFolders} from '../../request/added-folders.js';
import {realFolder} from '../../request/folder.js';
import {checkOptions, type Limits, Policy} from '../../request/policy.js';
import {check, listOf, text} from '../../request/value-types.js';

/** The most that a workflow may ask of this worker. */
export type WorkerLimits = Omit<Limits, 'trust' | 'land'> & {trust?: boolean};

export const LIMIT_KEYS = Object.keys(new Policy({folders: []}, String).limits).filter(key => key !== 'land');

const NO_LANDING =
  "A workflow's call cannot land, since each worker has a clone of its own. Leave out `land`, and apply the outcome's `patch` where the branch is.";

export function policyOf(given: WorkerLimits): Policy {
  checkOptions(given);
  check('folders', listOf(text('DIR')), given.folders ?? null);
  check('commands', listOf(text('COMMAND')), given.commands);
  const folders = given.folders.map(realFolder);
  if (folders[0] === undefined) throw invalid('`folders` needs a folder in which calls may work.');
  return new Policy(
    {...given, folders, addDirs: checkAddedFolders(given.addDirs ?? [], folders[0])},
    ({value, limit}) =>
      limit === 'land'
        ? NO_LANDING
        : `${JSON.stringify(value)} is beyond this worker's \`${limit}\`. Ask for less, or have its operator raise that in agentPlugin().`,
  );
}
