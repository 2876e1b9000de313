import type {Outcome} from '../settlement/outcome.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {summaryOf} from './ending.js';
import {EXIT} from './exit-codes.js';
import {printError, printJson, printText} from './output.js';
import {openArchive, STATE_DIR_FLAG} from './state.js';

export const command: CliCommand = {
  usage: 'recover [id] [options]',
  about: `Ends the processes of calls whose host has died, and settles those calls. A call with a living host is left alone.
With --json it prints their outcomes as an array. It exits 3 if a range could not be emptied.`,
  words: [0, 1],
  flags: [STATE_DIR_FLAG, JSON_FLAG],

  async run({words: [id], flags}) {
    const archive = openArchive(flags);
    let outcomes: Outcome[];
    if (id === undefined) {
      outcomes = await archive.recovery.recoverAll();
    } else {
      const call = await archive.get(id);
      if (!call) throw archive.unknownId(id);
      outcomes = 'state' in call ? [] : [call];
    }
    if (flags.json) printJson(outcomes);
    else if (outcomes.length === 0) printError('There is nothing to recover: no unsettled call has a dead host.');
    else for (const outcome of outcomes) printText(`${outcome.id}  ${summaryOf(outcome)}\n`);
    return outcomes.some(({kind}) => kind === 'teardown-failure') ? EXIT.teardownFailure : EXIT.ok;
  },
};
