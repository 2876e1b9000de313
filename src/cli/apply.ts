import {text} from '../request/value-types.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {allOrNone, DRY_RUN_FLAG, EXIT_HELP, FORCE_FLAG, printRestoration} from './restoration.js';
import {openCall, STATE_DIR_FLAG} from './state.js';

export const command: CliCommand = {
  usage: 'apply <call> [options]',
  about: `Puts a call's changes into the folder that it was started in, and removes its worktree.
From a worktree it takes those of the whole conversation.\n${EXIT_HELP}`,
  words: [1, 1],
  flags: [
    DRY_RUN_FLAG,
    {flag: 'branch', kind: text('NAME'), help: 'commit them to this new branch, and leave the folder as it is'},
    {...FORCE_FLAG, help: `${FORCE_FLAG.help}, or its check or review has not passed`},
    STATE_DIR_FLAG,
    JSON_FLAG,
  ],

  async run({words: [word = ''], flags}, out) {
    const {id, calls} = await openCall(word, flags);
    const {branch, force, 'dry-run': dryRun} = flags as {branch?: string; force?: boolean; 'dry-run'?: boolean};
    const applied = await allOrNone(signal => calls.apply(id, {branch, force, dryRun, signal}));
    const done = branch === undefined ? 'Applied the changes to' : `The branch ${branch} has the changes to`;
    return printRestoration(applied, dryRun ? 'Would change' : done, flags, out);
  },
};
