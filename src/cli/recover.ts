import {recoverAll} from '../remote/recovery.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {summaryOf} from './ending.js';
import {EXIT} from './exit-codes.js';
import {openStoredCalls, STATE_DIR_FLAG} from './state.js';

export const command: CliCommand = {
  usage: 'recover [id] [options]',
  about: `Ends the processes of calls whose host has died, and settles those calls. A call with a living host is left alone.
With --json it prints their outcomes as an array. It exits 3 if a range could not be emptied.`,
  words: [0, 1],
  flags: [STATE_DIR_FLAG, JSON_FLAG],

  async run({words: [id], flags}, out) {
    const calls = openStoredCalls(flags);
    const named = id === undefined ? undefined : await calls.stateOf(await calls.entry(id));
    const outcomes = id === undefined ? await recoverAll(calls) : named && 'kind' in named ? [named] : [];
    if (flags.json) out.json(outcomes);
    else if (outcomes.length === 0) out.error('There is nothing to recover: no unsettled call has a dead host.');
    else for (const outcome of outcomes) out.text(`${outcome.id}  ${summaryOf(outcome)}\n`);
    return outcomes.some(({kind}) => kind === 'teardown-failure') ? EXIT.teardownFailure : EXIT.ok;
  },
};
