import {existsSync} from 'node:fs';
import {formatDuration} from '../../base/duration.js';
import {changesInBrief} from '../../integrations/changes-text.js';
import type {Outcome, Usage} from '../../outcome/outcome.js';
import {remarksOn, stagesInBrief} from '../summary.js';
import {shortId} from './short-id.js';
import {type Style, widthOf} from './style.js';

export function seconds(ms: number): string {
  return formatDuration(Math.max(1, Math.round(ms / 1000)) * 1000);
}

export function tokensOf({inputTokens, outputTokens}: Usage): string {
  return (inputTokens + outputTokens).toLocaleString('en', {notation: 'compact', maximumFractionDigits: 1});
}

export function dollars(usd: number): string {
  return `$${usd.toFixed(usd < 1 ? 4 : 2)}`;
}

/** What is to be said of a call, and last the one line of its ending. That leaves out the least needed parts to fit. */
export function endingLines(outcome: Outcome, style: Style): string[] {
  const {ok, kind, provider, turn, timings, usage, changedFiles, changes, sessionId} = outcome;
  const id = Number.isFinite(style.width) ? shortId(outcome.id) : outcome.id;
  const hasPatch = Boolean(changes?.files.length);
  const diff = `subagent-bridge diff ${id}`;
  const ended = `${turn.replace('-', ' ')} in ${formatDuration(timings.totalMs)}`;
  const partsFor = (room: number): unknown[] => [
    room > 0 ? `${provider} ${ended}` : ended,
    kind === 'teardown-failure' && 'teardown failed',
    usage && (room > 1 || !usage.costUsd) && `${tokensOf(usage)} tokens`,
    usage?.costUsd && dollars(usage.costUsd),
    ...(room > 1 ? stagesInBrief(outcome) : []),
    changes && hasPatch ? changesInBrief(changes.files) : changedFiles.length > 0 && `${changedFiles.length} changed`,
    room > 3 && sessionId && `session ${sessionId}`,
    room > 2 && hasPatch ? diff : id,
  ];
  const forms = [4, 3, 2, 1, 0].map(room => partsFor(room).filter(Boolean).join(' · '));
  const line = forms.find(form => widthOf(form) + 2 <= style.width) ?? (forms.at(-1) as string);
  const remarks = [
    ...remarksOn({...outcome, changes: changes && {...changes, worktree: undefined}}),
    ...(hasPatch && !line.endsWith(diff) ? [`patch: ${diff}`] : []),
    ...(changes?.worktree && existsSync(changes.worktree) ? [`in a worktree, until: subagent-bridge apply ${id}`] : []),
  ];
  const [first = '', ...more] = style.wrap(`${ok ? '✓' : '✗'} ${line}`);
  return [...remarks.flatMap(remark => style.wrap(remark)), style.paint(ok ? 'green' : 'red', first), ...more];
}
