import {invalid} from '../base/errors.js';
import type {CallRequest} from './request.js';
import {reviewersIn} from './reviewers.js';

/** Options that are each valid, and cannot go together. */
const CONTRADICTIONS: [holds: (request: CallRequest) => unknown, refusal: string][] = [
  [({reprepare, prepare}) => reprepare && !prepare, '`reprepare` needs `prepare`: the command to run again.'],
  [
    ({approvals, onApproval}) => approvals === 'ask' && onApproval,
    "`onApproval` and `approvals: 'ask'` would both answer. Leave one out.",
  ],
  [({base, worktree, land}) => base && !worktree && !land, '--base (`base`) needs --worktree (`worktree`).'],
  [
    ({worktree, land, changes}) => (worktree || land) && changes === false,
    "A worktree's work could not be applied without snapshots. Leave out --no-changes (`changes`).",
  ],
  [
    ({review, changes}) => reviewersIn(review).length > 0 && changes === false,
    'Without snapshots there is no patch to review. Leave out --no-changes (`changes`).',
  ],
  [({onto, land}) => onto && !land, '--onto (`onto`) needs --land (`land`).'],
  [
    ({land, permissions}) => land && permissions === 'read-only',
    'A read-only call has nothing to land. Pass --permissions workspace-write (`permissions`).',
  ],
];

export function refuseContradictions(request: CallRequest): void {
  for (const [holds, refusal] of CONTRADICTIONS) if (holds(request)) throw invalid(refusal);
}
