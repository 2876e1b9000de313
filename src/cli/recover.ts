import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {openState, STATE_DIR_FLAG} from './state.js';
import {summaryOf} from './summary.js';

export const command: CliCommand = {
  usage: 'recover [<call>] [options]',
  about: `Ends the processes of calls whose host has died, and settles those calls. A call with a living host is left alone.
With --json it prints their outcomes as an array. It exits 3 if a range could not be emptied, or not be seen.`,
  words: [0, 1],
  flags: [
    {flag: 'force', help: 'settle that call although its host is on another machine or in a container'},
    STATE_DIR_FLAG,
    JSON_FLAG,
  ],

  async run({words: [word], flags}, out) {
    const calls = openState(flags);
    const id = word === undefined ? undefined : await calls.find(word);
    const outcomes = await calls.recover({id, force: flags.force === true});
    if (flags.json) out.json(outcomes);
    else if (outcomes.length === 0) out.error('There is nothing to recover: no unsettled call has a dead host.');
    else for (const outcome of outcomes) out.text(`${outcome.id}  ${summaryOf(outcome)}\n`);
    return outcomes.some(({kind}) => kind === 'teardown-failure') ? EXIT.teardownFailure : EXIT.ok;
  },
};
