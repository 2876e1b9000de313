import {changeLine, changesInBrief} from '../integrations/changes-text.js';
import {count} from '../request/value-types.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {openCall, STATE_DIR_FLAG} from './state.js';

export const command: CliCommand = {
  usage: 'diff <call> [options]',
  about: `Prints what a call changed in its repository, as "git apply" takes it at the repository's root.`,
  words: [1, 1],
  flags: [
    {flag: 'stat', help: 'only the files, and how many lines changed'},
    {flag: 'all', help: "in a worktree: the whole conversation's, as apply takes them; the default"},
    {flag: 'own', help: "in a worktree: only this call's part"},
    {flag: 'round', kind: count(1), help: 'only what the agent changed in this round'},
    STATE_DIR_FLAG,
    JSON_FLAG,
  ],

  async run({words: [word = ''], flags}, out) {
    const {id, calls} = await openCall(word, flags);
    const how = {own: flags.own === true, round: flags.round as number | undefined};
    const found = await (flags.stat ? calls.stat(id, how) : calls.patch(id, how));
    if (flags.json) out.json(found);
    else if ('patch' in found) out.text(found.patch);
    else out.text(`${[...found.files.map(changeLine), changesInBrief(found.files)].join('\n')}\n`);
    if (!flags.json) found.warnings.forEach(out.warning);
    return EXIT.ok;
  },
};
