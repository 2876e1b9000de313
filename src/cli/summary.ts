import {existsSync} from 'node:fs';
import {formatDuration} from '../base/duration.js';
import {excerpt} from '../base/text.js';
import {changesInBrief, landingInBrief} from '../integrations/changes-text.js';
import {denialLine, errorLine} from '../integrations/outcome-text.js';
import {findingsText} from '../outcome/findings.js';
import type {Outcome} from '../outcome/outcome.js';

const MAX_REAPED_SHOWN = 5;

export function remarksOn(outcome: Outcome): string[] {
  const {id, warnings, denials, error, changes, process, review, rounds, landed} = outcome;
  const reaped = process.reaped.filter(({own}) => !own);
  const aboutCopy =
    rounds && error
      ? `give it up with "subagent-bridge discard ${id}"`
      : `take its changes with "subagent-bridge apply ${id}"`;
  const more = reaped.length - MAX_REAPED_SHOWN;
  return [
    ...warnings.map(warning => `warning: ${warning}`),
    ...denials.map(denialLine),
    ...reaped.slice(0, MAX_REAPED_SHOWN).map(({pid, command}) => `reaped: ${pid} ${excerpt(command, 100)}`),
    ...(more > 0 ? [`reaped: ${more} more`] : []),
    ...(changes?.ignored ? [`ignored files changed: ${excerpt(changes.ignored.join(', '), 400)}`] : []),
    ...(changes?.worktree && existsSync(changes.worktree) ? [`worktree: ${changes.worktree} (${aboutCopy})`] : []),
    // A review by itself has no rounds, and has them as its answer.
    ...(rounds && review?.findings.length ? [findingsText(review.findings)] : []),
    ...(landed
      ? [
          [`landed: ${landingInBrief(landed)}`, ...stagesInBrief({...outcome, landed: undefined})]
            .filter(Boolean)
            .join(' · '),
        ]
      : []),
    ...[error?.cause?.cause, error?.cause, error].flatMap(each => (each ? errorLine(each) : [])),
    ...(rounds && error ? [`to go on: subagent-bridge retry ${id}`] : []),
  ];
}

export function summaryOf(outcome: Outcome): string {
  const {id, ok, kind, provider, turn, timings, usage, changedFiles, changes, sessionId} = outcome;
  return [
    `${ok ? '✓' : '✗'} ${provider} ${turn.replace('-', ' ')} in ${formatDuration(timings.totalMs)}`,
    kind === 'teardown-failure' && 'teardown failed',
    usage && `${usage.inputTokens + usage.outputTokens} tokens`,
    usage?.costUsd && `$${usage.costUsd.toFixed(4)}`,
    outcome.paidBy && `paid by ${outcome.paidBy}`,
    ...stagesInBrief(outcome),
    changes?.files.length ? changesInBrief(changes.files) : changedFiles.length > 0 && `${changedFiles.length} changed`,
    sessionId && `session ${sessionId}`,
    changes?.files.length && `subagent-bridge diff ${id}`,
  ]
    .filter(Boolean)
    .join(' · ');
}

export function stagesInBrief({check, review, rounds = [], landed, error}: Outcome): (string | false | undefined)[] {
  const {code, reason} = error?.code === 'TEARDOWN_FAILED' ? (error.cause ?? error) : (error ?? {});
  const isBlocked = code === 'REVIEW_FAILED' && reason !== 'unreviewed';
  return [
    rounds.length > 1 && `${rounds.length} rounds`,
    check && `check ${check.ok ? 'passed' : code === 'CHECK_FAILED' ? 'failed' : 'cut off'}`,
    review && (review.ok ? 'review passed' : isBlocked ? 'review failed' : 'not reviewed'),
    landed && 'landed',
  ];
}
