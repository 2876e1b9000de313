import {type CliCommand, JSON_FLAG} from './arguments.js';
import {allOrNone, DRY_RUN_FLAG, EXIT_HELP, FORCE_FLAG, printRestoration} from './restoration.js';
import {openCall, STATE_DIR_FLAG} from './state.js';

export const command: CliCommand = {
  usage: 'undo <call> [options]',
  about: `Takes a call's changes out of the folder that it was started in, and keeps later edits. "apply" brings them back.\n${EXIT_HELP}`,
  words: [1, 1],
  flags: [
    DRY_RUN_FLAG,
    {...FORCE_FLAG, help: `${FORCE_FLAG.help}, and take what may be others' edits too`},
    STATE_DIR_FLAG,
    JSON_FLAG,
  ],

  async run({words: [word = ''], flags}, out) {
    const {id, calls} = await openCall(word, flags);
    const {force, 'dry-run': dryRun} = flags as {force?: boolean; 'dry-run'?: boolean};
    const undone = await allOrNone(signal => calls.undo(id, {force, dryRun, signal}));
    return printRestoration(undone, dryRun ? 'Would change' : 'Undid the changes to', flags, out);
  },
};
