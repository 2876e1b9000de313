import {readConfig} from '../config/config.js';
import type {CliCommand} from './arguments.js';
import {askedBy, CALL_FLAGS, COMMON_FLAGS, withoutDefaults} from './call-flags.js';
import {programOf, reviewersOf} from './earlier-call.js';
import {launch} from './launch.js';
import {promptSourceOf} from './prompt.js';
import {recordOf} from './recorded-call.js';
import {openCall} from './state.js';

const NO_GRANTS = {network: false, addDirs: [], allow: [], trust: false};

export const command: CliCommand = {
  usage: 'continue <call> [prompt] [-] [options]',
  about: `Makes a new call in the same conversation: with its agent, folder or worktree, level, grants, check, reviewers and limits.
Only a schema, pictures, an id, a name and --land are not kept. The flags override the rest.
If the call still runs, the new one waits for it. All else is as for run.`,
  words: [1, 3],
  flags: [
    ...withoutDefaults(CALL_FLAGS.filter(({flag}) => flag !== 'resume')),
    {group: 'rights', flag: 'no-grants', help: "leave out the earlier call's grants"},
    {group: 'failure', flag: 'no-fallback', help: "leave out the earlier call's fallback"},
  ],
  common: [...COMMON_FLAGS, 'fork', 'no-check', 'no-review'],

  async run({words: [word = '', ...words], flags}, out) {
    const source = promptSourceOf(words, command.usage);
    const {id, calls} = await openCall(word, flags);
    const looking = Promise.all([calls.inherited(id), recordOf(id, calls)]);
    const [{provider, fallback, cwd}, {request}] = await looking.finally(() => calls.close());
    const {given, options} = await askedBy(
      {...programOf(id, request, provider, flags), fallback: flags['no-fallback'] ? [] : fallback, ...flags},
      provider,
      await readConfig(out.warning),
      (flags.cwd as string | undefined) ?? cwd,
      flags.review || flags['no-review'] ? [] : reviewersOf(request),
    );
    const asked = {...(flags['no-grants'] === true && NO_GRANTS), ...given};
    return launch({given: asked, options, source, how: {continues: id}}, flags, out);
  },
};
