import {CallFiles} from '../remote/call-files.js';
import {text} from '../request/value-types.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT_HELP, FORCE_FLAG, printRestoration} from './restoration.js';
import {openStoredCalls, STATE_DIR_FLAG} from './state.js';

export const command: CliCommand = {
  usage: 'apply <id> [options]',
  about: `Puts a call's changes into the folder that it was started in, and removes its worktree.\n${EXIT_HELP}`,
  words: [1, 1],
  flags: [
    {flag: 'dry-run', help: 'only say what would change'},
    {flag: 'branch', kind: text('NAME'), help: 'commit them to this new branch, and leave the folder as it is'},
    FORCE_FLAG,
    STATE_DIR_FLAG,
    JSON_FLAG,
  ],

  async run({words: [id = ''], flags}, out) {
    const {branch, force, 'dry-run': dryRun} = flags as {branch?: string; force?: boolean; 'dry-run'?: boolean};
    const applied = await new CallFiles(openStoredCalls(flags), id).apply({branch, force, dryRun});
    const done = branch === undefined ? 'Applied the changes to' : `The branch ${branch} has the changes to`;
    return printRestoration(applied, dryRun ? 'Would change' : done, flags, out);
  },
};
