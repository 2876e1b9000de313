import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {openCall, STATE_DIR_FLAG} from './state.js';

export const command: CliCommand = {
  usage: 'discard <call> [options]',
  about:
    "Removes a call's worktree. Its patch stays until the call is pruned, and files that the patch lacks are kept.",
  words: [1, 1],
  flags: [STATE_DIR_FLAG, JSON_FLAG],

  async run({words: [word = ''], flags}, out) {
    const {id, calls} = await openCall(word, flags);
    const {removed, warnings} = await calls.discard(id);
    if (flags.json) out.json({removed: removed ?? null, ...(warnings.length > 0 && {warnings})});
    else out.text(removed === undefined ? `The call ${id} has no worktree.\n` : `Removed ${removed}.\n`);
    if (!flags.json) warnings.forEach(out.warning);
    return EXIT.ok;
  },
};
