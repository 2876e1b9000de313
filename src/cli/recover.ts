import {idOf} from '../remote/call-names.js';
import {recoverAll} from '../remote/recovery.js';
import {survivorsIn} from '../remote/survivors.js';
import {invalid} from '../settlement/errors.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {openStoredCalls, STATE_DIR_FLAG} from './state.js';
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
    const calls = openStoredCalls(flags);
    const id = word === undefined ? undefined : await idOf(word, calls);
    const force = flags.force === true;
    if (force && id === undefined)
      throw invalid('--force needs the id of a call. "subagent-bridge list" shows the ids.');
    const entries = id === undefined ? await calls.store.unsettled() : [await calls.entry(id)];
    const stored = id === undefined ? undefined : await calls.outcome(id);
    const outcomes = stored ? [stored] : await recoverAll(entries, calls, {force});
    if (force && outcomes.length === 0)
      throw invalid(`The host of ${id} is alive. End the call with "subagent-bridge cancel".`);
    if (force) await survivorsIn(calls, {forced: id});
    if (flags.json) out.json(outcomes);
    else if (outcomes.length === 0) out.error('There is nothing to recover: no unsettled call has a dead host.');
    else for (const outcome of outcomes) out.text(`${outcome.id}  ${summaryOf(outcome)}\n`);
    return outcomes.some(({kind}) => kind === 'teardown-failure') ? EXIT.teardownFailure : EXIT.ok;
  },
};
