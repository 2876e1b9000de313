import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {oneAfterAnother} from './several.js';
import {batchIn, idsOf, openState, STATE_DIR_FLAG} from './state.js';

export const command: CliCommand = {
  usage: 'discard <call>... [options]',
  about:
    "Removes a call's worktree. Its patch stays until the call is pruned, and files that the patch lacks are kept.\nWith several, or the name of a batch, one that is refused stops no other, and --json prints an array.",
  words: [1, Number.POSITIVE_INFINITY],
  flags: [STATE_DIR_FLAG, JSON_FLAG],

  async run({words, flags}, out) {
    const calls = openState(flags);
    const isOne = words.length === 1 && !(await batchIn(words, calls));
    const ids = await idsOf(words, calls);
    const discard = async (id: string): Promise<number> => {
      const {removed, warnings} = await calls.discard(id);
      if (flags.json) out.json({removed: removed ?? null, ...(warnings.length > 0 && {warnings})});
      else out.text(removed === undefined ? `The call ${id} has no worktree.\n` : `Removed ${removed}.\n`);
      if (!flags.json) warnings.forEach(out.warning);
      return EXIT.ok;
    };
    return isOne ? discard(ids[0] ?? '') : oneAfterAnother(ids, discard, flags, out);
  },
};
