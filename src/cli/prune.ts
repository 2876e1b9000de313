import {durationOrZero} from '../bridge/kinds.js';
import {pruneCalls} from '../journal/prune.js';
import {observeStrays} from '../journal/strays.js';
import {createSystem} from '../process/system.js';
import {invalid} from '../settlement/errors.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {printJson, printText} from './output.js';
import {openArchive, STATE_DIR_FLAG} from './state.js';

export const command: CliCommand = {
  usage: 'prune --older-than TIME [options]',
  about: 'Deletes settled calls with their outcomes. Their ids can then be used again, and would run again.',
  words: [0, 0],
  flags: [{flag: 'older-than', kind: durationOrZero, help: 'such as 30d; 0 deletes all'}, STATE_DIR_FLAG, JSON_FLAG],

  async run({flags}) {
    const age = flags['older-than'] as number | undefined;
    if (age === undefined) throw invalid('Say which calls to delete, such as --older-than 30d.');
    const system = createSystem();
    const {journal} = openArchive(flags, system);
    if (journal.exists) await observeStrays(journal, system);
    const pruned = journal.exists ? await journal.use(store => pruneCalls(store, age, journal.folder)) : 0;
    if (flags.json) printJson({pruned});
    else printText(`Deleted ${pruned} ${pruned === 1 ? 'call' : 'calls'}.\n`);
    return EXIT.ok;
  },
};
