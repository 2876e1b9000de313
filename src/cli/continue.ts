import {invalid} from '../base/errors.js';
import {readConfig} from '../config/config.js';
import type {CliCommand} from './arguments.js';
import {askedBy, CALL_FLAGS} from './call-flags.js';
import {launch} from './launch.js';
import {promptSourceOf} from './prompt.js';
import {recordOf} from './recorded-call.js';
import {openCall} from './state.js';

const NO_GRANTS = {network: false, addDirs: [], allow: [], trust: false};

export const command: CliCommand = {
  usage: 'continue <call> [prompt] [-] [options]',
  about: `Makes a new call in the same conversation: with its agent, folder or worktree, level, grants, check and limits.
Only a schema, pictures, an id and a name are not kept. The flags override the rest.
If the call still runs, the new one waits for it. All else is as for run.`,
  words: [1, 3],
  flags: [
    ...CALL_FLAGS.filter(({flag}) => flag !== 'resume').map(flag => ({
      ...flag,
      default: flag.flag === 'handoff' ? flag.default : undefined,
    })),
    {group: 'rights', flag: 'no-grants', help: "leave out the earlier call's grants"},
    {group: 'failure', flag: 'no-fallback', help: "leave out the earlier call's fallback"},
  ],

  async run({words: [word = '', ...words], flags}, out) {
    const source = promptSourceOf(words, command.usage);
    const {id, calls} = await openCall(word, flags);
    const looking = Promise.all([calls.inherited(id), recordOf(id, calls)]);
    const [{provider, fallback, cwd}, {request}] = await looking.finally(() => calls.close());
    const {bridge_bin: bin, bridge_hasArgs: hasArgs} = (provider === request.provider && request.metadata) || {};
    if (hasArgs && flags.arg === undefined && flags.bin === undefined)
      throw invalid(
        `The call ${id} had --arg, which is never stored. Pass it again, or pass --bin to go on with none.`,
      );
    const {given, options} = await askedBy(
      {bin, fallback: flags['no-fallback'] ? [] : fallback, ...flags},
      provider,
      await readConfig(out.warning),
      (flags.cwd as string | undefined) ?? cwd,
    );
    const asked = {...(flags['no-grants'] === true && NO_GRANTS), ...given};
    return launch({given: asked, options, source, continues: id}, flags, out);
  },
};
