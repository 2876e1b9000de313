import {readConfig} from '../config/config.js';
import type {CliCommand} from './arguments.js';
import {askedBy, CALL_FLAGS} from './call-flags.js';
import {launch} from './launch.js';
import {promptSourceOf} from './prompt.js';

export const command: CliCommand = {
  usage: 'run <provider> [prompt] [-] [options]',
  about: `Hands the prompt to an agent and prints its answer. With no prompt, it reads standard input.
With "-" after the prompt, standard input is sent after it.
Times carry a unit: 500ms, 90s, 1h30m.
Exit status: 0 ok, 1 failed, 2 refused, 3 teardown failure, 75 name held, 124 timed out, 130 cancelled.`,
  words: [1, 3],
  flags: CALL_FLAGS,

  async run({words: [agent = '', ...words], flags}, out) {
    const source = promptSourceOf(words, command.usage);
    const config = await readConfig(out.warning);
    return launch({...(await askedBy(flags, agent, config, flags.cwd as string | undefined)), source}, flags, out);
  },
};
