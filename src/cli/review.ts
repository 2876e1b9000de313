import {invalid} from '../base/errors.js';
import {readConfig} from '../config/config.js';
import type {Outcome, ReviewRequest} from '../index.js';
import {OF_REVIEWS} from '../request/request.js';
import {oneOf, text, word} from '../request/value-types.js';
import {type CliCommand, OPTION_FLAGS} from './arguments.js';
import {askedBy, CALL_FLAGS} from './call-flags.js';
import {launch} from './launch.js';
import {FORMATS} from './review-formats.js';
import {openCall} from './state.js';

const isOfReviews = (key: string): boolean => OF_REVIEWS.some(each => each === key.split('.')[0]);

const TAKEN = [
  ...OPTION_FLAGS.filter(({key}) => isOfReviews(key)).map(({flag}) => flag),
  ...['preset', 'bin', 'arg', 'detach', 'handoff', 'state-dir', 'json', 'events'],
];

export const command: CliCommand = {
  usage: 'review <provider>... [--base REF] [--commit REF] [options]',
  examples: [
    ['your uncommitted work, by two agents', 'review codex claude'],
    ['all that the branch which is checked out adds to main', 'review claude --base main'],
  ],
  common: ['base', 'commit', 'call', 'task', 'fail-on', 'format', 'timeout', 'json'],
  about: `Has each of these agents review your uncommitted work, side by side and read-only, and prints their findings.
It exits 0 if none blocks or there is nothing to review, and 1 if one does or a reviewer has failed.`,
  words: [1, Number.POSITIVE_INFINITY],
  flags: [
    {group: 'task', flag: 'base', kind: word('REF'), help: 'all since the merge base with this commit, instead'},
    {group: 'task', flag: 'commit', kind: word('REF'), help: 'this one commit, instead'},
    {group: 'task', flag: 'call', kind: text('CALL'), help: "this call's work, against its task, instead"},
    {group: 'task', flag: 'task', kind: text('TEXT'), help: 'what the work is meant to do'},
    {flag: 'format', kind: oneOf(Object.keys(FORMATS), 'FORMAT'), default: 'text', help: 'text, github or sarif'},
    ...CALL_FLAGS.filter(({flag}) => TAKEN.includes(flag)),
  ],

  async run({words, flags}, out) {
    const {base, commit, task, call: word, format} = flags as Record<string, string | undefined>;
    if (format && (flags.json || flags.events || flags.detach))
      throw invalid('--format says how the findings are printed here. Leave out --json, --events and --detach.');
    const found = word === undefined ? undefined : await openCall(word, flags);
    const folder = (await found?.calls.inspect(found.id).finally(() => found.calls.close()))?.request.cwd;
    const config = await readConfig(out.warning);
    const {given, options} = await askedBy({...flags, review: words}, words[0] ?? '', config, undefined);
    const request = {
      ...Object.fromEntries(Object.entries(given).filter(([key]) => isOfReviews(key))),
      ...{providers: given.review as string[], base, commit, task, call: found?.id, cwd: folder ?? given.cwd},
    } satisfies ReviewRequest;
    const answerOf = (outcome: Outcome): string =>
      FORMATS[(format ?? 'text') as keyof typeof FORMATS](outcome, given.failOn);
    return launch({given: request, options, answerOf}, flags, out);
  },
};
