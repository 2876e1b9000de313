import {invalid} from '../base/errors.js';
import {durationOrZero} from '../request/value-types.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {openState, STATE_DIR_FLAG} from './state.js';

export const command: CliCommand = {
  usage: 'prune --older-than TIME [options]',
  about:
    'Deletes settled calls with their outcomes and patches. Their ids can then be used again, and would run again.',
  words: [0, 0],
  flags: [
    {flag: 'older-than', kind: durationOrZero, help: 'such as 30d; 0 deletes all'},
    {flag: 'force', help: 'also those whose worktree or kept files hold work that was never applied'},
    STATE_DIR_FLAG,
    JSON_FLAG,
  ],

  async run({flags}, out) {
    const age = flags['older-than'] as number | undefined;
    if (age === undefined) throw invalid('Say which calls to delete, such as --older-than 30d.');
    const {pruned, kept: held} = await openState(flags).prune({olderThanMs: age, force: flags.force === true});
    const worktrees = held.map(({id, path}) => ({id, path}));
    const kept = held.map(({id, path, isWorktree}) =>
      isWorktree
        ? `Kept the call ${id} and its worktree ${path}, until it is applied or discarded.\n`
        : `Kept the call ${id} and its files in ${path}, until you delete those.\n`,
    );
    if (flags.json) out.json({pruned, ...(worktrees.length > 0 && {worktrees})});
    else out.text(`Deleted ${pruned} ${pruned === 1 ? 'call' : 'calls'}.\n${kept.join('')}`);
    return EXIT.ok;
  },
};
