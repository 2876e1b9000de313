import {changeLine, changesInBrief} from '../hosts/outcome-text.js';
import {CallFiles} from '../remote/call-files.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {openStoredCalls, STATE_DIR_FLAG} from './state.js';

export const command: CliCommand = {
  usage: 'diff <id> [options]',
  about: `Prints what a call changed in its repository, as "git apply" takes it at the repository's root.`,
  words: [1, 1],
  flags: [{flag: 'stat', help: 'only the files, and how many lines changed'}, STATE_DIR_FLAG, JSON_FLAG],

  async run({words: [id = ''], flags}, out) {
    const files = new CallFiles(openStoredCalls(flags), id);
    const found = await (flags.stat ? files.stat() : files.diff());
    if (flags.json) out.json(found);
    else if ('patch' in found) out.text(found.patch);
    else out.text(`${[...found.files.map(changeLine), changesInBrief(found.files)].join('\n')}\n`);
    if (!flags.json) found.warnings.forEach(out.warning);
    return EXIT.ok;
  },
};
