import {invalid} from '../base/errors.js';
import {readConfig} from '../config/config.js';
import {text} from '../request/value-types.js';
import type {CliCommand, Flag} from './arguments.js';
import {askedBy, BATCH_FLAGS, CALL_FLAGS, COMMON_FLAGS, refuseBatchFlags} from './call-flags.js';
import {launch} from './launch.js';
import {promptSourceOf} from './prompt.js';

const EACH_FLAG: Flag = {
  group: 'batch',
  flag: 'each',
  kind: text('PATH'),
  help: 'a task for each line of this file, or each file of this folder',
};

export const command: CliCommand = {
  usage: 'run <provider> [prompt] [-] [options]',
  examples: [
    ['ask a question; the agent can only read', 'run codex "Explain this repository"'],
    [
      'let it edit; "diff last" shows what it did, and "undo last" takes that back',
      'run claude "Rename parse to read" -w',
    ],
    [
      'work in a copy, test, review, and commit to this branch',
      'run codex "Fix the parser" -w --check "npm test" --review claude --land',
    ],
    [
      'a task for each file, in the background; then "follow night"',
      'run codex --each tasks/ -w --check "npm test" --land --detach --name night',
    ],
  ],
  about: `Hands the prompt to an agent, such as codex, claude or gemini, and prints its answer.
With no prompt it reads standard input, and with "-" it sends that after the prompt.
Times carry a unit: 500ms, 90s, 1h30m.
Exit: 0 ok, 1 failed, 2 refused, 3 teardown failure, 75 try later, 124 timed out, 130 cancelled.`,
  words: [1, 3],
  flags: [...CALL_FLAGS, EACH_FLAG, ...BATCH_FLAGS],
  common: COMMON_FLAGS,

  async run({words: [agent = '', ...words], flags}, out) {
    const source = promptSourceOf(words, command.usage);
    const config = await readConfig(out.warning);
    const asked = await askedBy(flags, agent, config, flags.cwd as string | undefined);
    if (flags.each === undefined) {
      refuseBatchFlags(flags, '--each');
      return launch({...asked, source}, flags, out);
    }
    if (source.input === 'asked')
      throw invalid('A batch takes no "-". To read its list from standard input, pass --each -.');
    const [{readTaskList}, {launchBatch}] = await Promise.all([
      import('./batch/task-list.js'),
      import('./batch/launch.js'),
    ]);
    const prompts = readTaskList(flags.each as string, out.warning);
    return launchBatch({...asked, which: {prompts}, given: {...asked.given, prompt: source.argument}}, flags, out);
  },
};
