import {CallFiles} from '../remote/call-files.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT_HELP, FORCE_FLAG, printRestoration} from './restoration.js';
import {openCall, STATE_DIR_FLAG} from './state.js';

export const command: CliCommand = {
  usage: 'undo <call> [options]',
  about: `Takes a call's changes out of the folder that it was started in, and keeps later edits. "apply" brings them back.\n${EXIT_HELP}`,
  words: [1, 1],
  flags: [FORCE_FLAG, STATE_DIR_FLAG, JSON_FLAG],

  async run({words: [word = ''], flags}, out) {
    const {id, calls} = await openCall(word, flags);
    const undone = await new CallFiles(calls, id).undo({force: flags.force === true});
    return printRestoration(undone, 'Undid the changes to', flags, out);
  },
};
