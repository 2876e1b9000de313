// The commands `retry` and `land`. Each makes a new call that takes up an earlier one's work.
import {readConfig} from '../config/config.js';
import {OF_THE_TASK} from '../request/request.js';
import {type CliCommand, type Flag, type Given, OPTION_FLAGS} from './arguments.js';
import {askedBy, BATCH_FLAGS, CALL_FLAGS, COMMON_FLAGS, refuseBatchFlags, withoutDefaults} from './call-flags.js';
import {programOf, reviewersOf} from './earlier-call.js';
import {launch} from './launch.js';
import type {Output} from './output.js';
import {recordOf} from './recorded-call.js';
import {oneAfterAnother} from './several.js';
import {batchIn, idsOf, openState} from './state.js';

const NOT_TAKEN = [
  ...OPTION_FLAGS.filter(({key}) => OF_THE_TASK.some(each => each === key)).map(({flag}) => flag),
  ...['schema', 'no-check', 'no-review', 'image', 'fallback'],
];
const FLAGS = [...withoutDefaults(CALL_FLAGS.filter(({flag}) => !NOT_TAKEN.includes(flag))), ...BATCH_FLAGS];
const SEVERAL =
  'Several go one after the other; the first that is not ok gives the status, and --json prints an array.\nThe name of a batch takes all of its tasks up, side by side.';
const NO_DETACH: Flag = {group: 'call', flag: 'no-detach', help: 'run it here, although the call was detached'};

export const retry = {
  command: commandFor('retryOf', {
    usage: 'retry <call>... [options]',
    about: `Goes on from the stage where a call failed, was cancelled or was lost: in the same copy and session, with a
fresh deadline, rounds and budget. That is a new call, with its own id.
It is detached if the call was, and does nothing for one that is ok.
${SEVERAL}`,
    flags: [...FLAGS, NO_DETACH],
  }),
};

export const land = {
  command: commandFor('landingOf', {
    usage: 'land <call>... [--onto BRANCH] [options]',
    about: `Puts the work in a call's worktree on a branch as one commit, once it has passed its check and its reviews on
that branch's tip. By default that is the branch that was checked out when the work began. It never pushes.
${SEVERAL}`,
    flags: FLAGS.map(flag => (flag.flag === 'onto' ? {...flag, help: 'the branch to land on'} : flag)),
  }),
};

type Kind = 'retryOf' | 'landingOf';

function commandFor(kind: Kind, help: Omit<CliCommand, 'words' | 'run'>): CliCommand {
  return {
    ...help,
    common: [...COMMON_FLAGS, 'onto', 'no-detach'],
    words: [1, Number.POSITIVE_INFINITY],

    async run({words, flags}, out) {
      const calls = openState(flags);
      const batch = await batchIn(words, calls);
      // All first, since "last" would come to mean one of the new calls.
      const ids = [...new Set(await idsOf(words, calls).finally(() => calls.close()))];
      if (batch) return takeUp(kind, ids[0] ?? '', flags, out, batch);
      refuseBatchFlags(flags, 'the name of one batch');
      if (words.length === 1) return takeUp(kind, ids[0] ?? '', flags, out);
      return oneAfterAnother(ids, id => takeUp(kind, id, flags, out), flags, out);
    },
  };
}

/** For a `batch`, the `id` is that of any of its tasks, which all began with one request. */
async function takeUp(kind: Kind, id: string, flags: Given['flags'], out: Output, batch?: string): Promise<number> {
  const calls = openState(flags);
  const named = await recordOf(id, calls);
  const members = await Promise.all(named.conversation.map(each => recordOf(each.id, calls)));
  const found = await calls.get(id).finally(() => calls.close());
  const {isDetached} = members.at(-1) ?? named;
  // A --bin is the first agent's, although another may have taken over since.
  const [{request: first} = named] = members;
  const {request, summary} = members.findLast(each => each.request.provider === first.provider) ?? named;
  // Such a call needs none of its agents any more.
  const isDone = !batch && kind === 'retryOf' && found !== undefined && 'ok' in found && found.ok;
  const program = isDone ? {} : programOf(summary.id, request, request.provider, flags);
  const detach = flags.detach ?? (kind === 'retryOf' && isDetached && !flags['no-detach'] && !flags.events);
  const agents = members
    .map(each => each.request)
    .flatMap(each => [each.provider, ...(each.fallback ?? []), ...reviewersOf(each)]);
  const config = await readConfig(out.warning);
  const asked = await askedBy({...program, ...flags, detach}, request.provider, config, request.cwd, agents);
  const {provider: _provider, fallback: _fallback, ...given} = asked.given;
  if (batch) {
    const {launchBatch} = await import('./batch/launch.js');
    const which = kind === 'retryOf' ? {retryOf: batch} : {landingOf: batch};
    return launchBatch({which, given, options: asked.options}, {...flags, detach}, out);
  }
  return launch({given, options: asked.options, how: {[kind]: id}, cwd: request.cwd}, {...flags, detach}, out);
}
