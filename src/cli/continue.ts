import {loadConfig} from '../config/config.js';
import {continued, earlierCall, fallbackAfter} from '../remote/conversation.js';
import {invalid} from '../settlement/errors.js';
import type {CliCommand} from './arguments.js';
import {askedBy, CALL_FLAGS} from './call-flags.js';
import {launch} from './launch.js';
import {promptSourceOf} from './prompt.js';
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
    const earlier = await earlierCall(id, calls).finally(() => calls.close());
    const {spec, provider} = earlier;
    const {bin, hasArgs} = (provider === spec.provider && spec.program) || {};
    if (hasArgs && flags.arg === undefined && flags.bin === undefined)
      throw invalid(
        `The call ${id} had --arg, which is never stored. Pass it again, or pass --bin to go on with none.`,
      );
    const cwd = (flags.cwd as string | undefined) ?? spec.setup.cwd;
    const {given, defaults, providers, ...own} = await askedBy(
      {bin, fallback: flags['no-fallback'] ? [] : fallbackAfter(spec, provider), ...flags},
      provider,
      await loadConfig(out.warning),
      cwd,
    );
    const [asked, provenance] = continued(
      earlier,
      {...(flags['no-grants'] === true && NO_GRANTS), ...given, prompt: ''},
      defaults,
    );
    return launch({asked, provenance: {...own.provenance, ...provenance}, providers, source}, flags, out);
  },
};
