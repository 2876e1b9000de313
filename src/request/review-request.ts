import {invalid} from '../base/errors.js';
import {isObject} from '../wire/shape.js';
import type {Origin} from './check.js';
import {type CallRequest, OF_REVIEWS, type ReviewRequest} from './request.js';
import {reviewers, reviewersIn} from './reviewers.js';
import {check, checkFields, listOf, refuseUnknownKeys, text, word} from './value-types.js';

const SUBJECT = {base: word('REF'), commit: word('REF'), call: text('ID'), within: listOf(text('DIR'))};

/** A review by itself is a call that has no turn. Its first reviewer stands as its provider. */
export function asCall(request: ReviewRequest): [CallRequest, Origin] {
  if (!isObject(request)) throw invalid('`review` takes a request: an object with `providers`.');
  refuseUnknownKeys('A review', request, ['providers', 'task', ...Object.keys(SUBJECT), ...OF_REVIEWS]);
  const {providers, task, base, commit, call, within, model, effort, instructions, ...others} = request;
  const subject = {base, commit, call, within};
  checkFields('A review', subject, SUBJECT);
  check('providers', reviewers, providers);
  check('task', text('TEXT'), task);
  if ([base, commit, call].filter(Boolean).length > 1)
    throw invalid('--base, --commit and --call each say what to review. Give one of them.');
  const review = reviewersIn(providers).map(each => ({model, effort, instructions, ...each}));
  const [first] = review;
  if (!first) throw invalid('A review needs a reviewer: give `providers`, such as ["codex"].');
  // The folder may hold other files than that commit does.
  const place = commit !== undefined && {worktree: true, base: commit};
  return [
    {
      ...others,
      ...place,
      provider: first.provider,
      prompt: task ?? headingOf(subject),
      review,
      permissions: 'read-only',
    },
    {reviewOf: JSON.parse(JSON.stringify({...subject, hasTask: task !== undefined}))},
  ];
}

function headingOf({base, commit, call}: Pick<ReviewRequest, 'base' | 'commit' | 'call'>): string {
  if (call !== undefined) return `Review the work of the call ${call}`;
  if (commit !== undefined) return `Review the commit ${commit}`;
  return base === undefined ? 'Review the uncommitted work' : `Review the work since ${base}`;
}
