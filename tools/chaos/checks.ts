// Holds a trial to the promises. Nothing here comes from the bridge's code, but for a type.

import {isDeepStrictEqual} from 'node:util';
import type {Outcome} from '../../src/index.js';
import type {Finding, Judgement, Orphaned, Pause, Plan, Sample, Seen, Timing, Trial} from './types.js';

export const CHECKS = {
  unsettled: 'calls unsettled',
  late: 'calls late',
  lost: 'answers lost',
  edit: 'edits lost',
  wrong: 'wrong endings',
  left: 'calls that left a process',
  bystander: 'bystanders signalled',
  memory: 'growth in memory',
  descriptors: 'growth in descriptors',
  host: 'harm to the host',
};

const SLACK_MS = 250;
/** A file's time comes from a coarser clock. */
const FILE_CLOCK_MS = 20;
/** The journal may lose the last 100 ms of text. */
const UNSTORED_MS = 100 + SLACK_MS;
const MAX_GROWTH = {bytes: 3 * 1024 * 1024, descriptors: 2};

const ENDING_BY_BLOW: Record<string, string> = {
  'kill-agent': 'AGENT_EXITED',
  cancel: 'CANCELLED',
  'kill-host': 'HOST_LOST',
  'kill-worker': 'HOST_LOST',
};

function endingOf({kind, error}: Outcome): string {
  const own = kind === 'teardown-failure' ? error.cause : error;
  return own ? [own.code, own.reason].filter(Boolean).join('/') : 'completed';
}

/** The time for which the host had no processor, or was stopped. Its own work, and a wait for the disk, excuse nothing. */
function pausedMs({pauses}: Seen, {stops}: Trial, from: number, to: number): number {
  const overlap = (a: Trial['stops'][0], b: Trial['stops'][0]): number =>
    Math.max(0, Math.min(a.to, b.to) - Math.max(a.from, b.from));
  const excusedOf = ({to: end, ms, starvedMs}: Pause): number => {
    const pause = {from: end - ms, to: end};
    const stoppedMs = stops.reduce((sum, stop) => sum + overlap(stop, pause), 0);
    return Math.min(overlap(pause, {from, to}), starvedMs + stoppedMs);
  };
  return Math.round(pauses.reduce((sum, pause) => sum + excusedOf(pause), 0));
}

export function judge(plan: Plan, trial: Trial): Judgement {
  const {seen, orphaned, account} = trial;
  const outcome = seen?.outcome ?? orphaned?.record?.outcome;
  const findings = trial.harm.map((harm): Finding => ['bystander', harm]);
  if (trial.lostEdits.length > 0) findings.push(['edit', trial.lostEdits.join('; ')]);
  if (trial.left.length > 0) findings.push(['left', `range ${outcome?.process.range}: ${trial.left.join(', ')}`]);
  if (account.complaint) findings.push(['left', account.complaint]);
  if (!outcome) {
    if (orphaned && !orphaned.record && account.launches === 0)
      return {findings, ending: 'host killed before admission'};
    return {findings: [...findings, ['unsettled', 'no outcome']], ending: 'none'};
  }

  const timing = seen ? timingOf(plan, seen, trial) : orphanTimingOf(plan, orphaned as Orphaned);
  if (timing.overMs > timing.allowedMs)
    findings.push(['late', `${timing.overMs} ms over, ${timing.allowedMs} allowed`]);
  const ending = endingOf(outcome);
  const endings = endingsOf(plan, trial);
  if (!endings.some(allowed => `${ending}/`.startsWith(`${allowed}/`))) {
    findings.push(['wrong', `${ending}, not ${endings.join(' or ')}: ${outcome.error?.message}`]);
  }
  // A host that was stopped for much of the budget may be unable to confirm the range, and must then say so.
  const isUnconfirmed = outcome.kind === 'teardown-failure';
  const note = isUnconfirmed
    ? `the host had no processor for ${timing.allowedMs} ms: ${outcome.error.message}`
    : undefined;
  if (note && timing.allowedMs < plan.request.teardownMs * 0.3) findings.push(['wrong', note]);
  const lost = lossOf(plan, trial, outcome);
  if (lost) findings.push(['lost', `${lost}: ${JSON.stringify(outcome.text.slice(-200))}`]);
  findings.push(...(seen ? hostFindings(plan, seen, trial) : orphanFindings(plan, orphaned as Orphaned, outcome)));
  return {findings, ending: isUnconfirmed ? 'TEARDOWN_FAILED' : ending.replace(/\/.*/, ''), timing, note};
}

function timingOf({request}: Plan, seen: Seen, trial: Trial): Timing {
  const {account} = trial;
  const {acceptedAt, cancelledAt, verdictAt, settledAt} = seen;
  const causes = [acceptedAt + request.timeoutMs, cancelledAt, verdictAt, Number(account.concludedAt) + FILE_CLOCK_MS];
  const from = Math.min(...causes.map(Number).filter(Number.isFinite));
  const overMs = Math.round(settledAt - from - request.teardownMs - SLACK_MS);
  return {overMs, allowedMs: pausedMs(seen, trial, from, settledAt)};
}

const orphanTimingOf = ({request}: Plan, orphaned: Orphaned): Timing => ({
  overMs: orphaned.lastSeenAt - orphaned.struckAt - request.teardownMs - SLACK_MS,
  allowedMs: orphaned.starvedMs,
});

/** The agent's own ending, and whatever may have come first. */
function endingsOf({expected, blow, request}: Plan, {seen, account, wasStruck}: Trial): string[] {
  const endings = [expected.ends];
  const hasConcluded = account.concludedAt !== undefined;
  if (blow && (blow.kind === 'cancel' || (wasStruck && !(blow.kind === 'kill-agent' && hasConcluded)))) {
    endings.push(ENDING_BY_BLOW[blow.kind] ?? '');
  }
  const beatTheDeadline = Number(account.concludedAt) + FILE_CLOCK_MS < Number(seen?.acceptedAt) + request.timeoutMs;
  if (expected.mayTimeOut && !beatTheDeadline) endings.push('TOOL_TIMEOUT');
  if (expected.mayStall && (wasStruck || !account.said)) endings.push('TOOL_TIMEOUT/stall');
  // A cancel or the deadline, between one agent's end and the next one's start, leaves the call with the first's failure.
  if (request.fallback && account.launches === 0 && endings.length > 1) endings.push('AGENT_EXITED');
  // A prepare command must not run unrecorded, and the harness locks the journal.
  if (request.prepare) endings.push('JOURNAL_UNAVAILABLE');
  // The harness also kills the journal's process, which may be making a worktree.
  if (request.worktree && seen?.outcome?.error?.message.includes('its process ended'))
    endings.push('PREPARE_FAILED/worktree');
  return endings.filter(Boolean);
}

function lossOf(
  {expected: {lead, pieces}}: Plan,
  {orphaned, account}: Trial,
  {turn, text}: Outcome,
): string | undefined {
  if (turn === 'completed') return text === lead + pieces.join('') ? undefined : 'not the whole answer';
  if (!orphaned) {
    const said = account.said > 0 ? lead + pieces.slice(0, account.said).join('') : '';
    return text.includes(said) ? undefined : `the agent wrote ${account.said} pieces`;
  }
  const old = orphaned.heard.filter(({type, at}) => type === 'text' && at < orphaned.struckAt - UNSTORED_MS);
  return text.includes(old.map(event => event.text).join('')) ? undefined : 'the host had heard more';
}

function* hostFindings({host}: Plan, seen: Seen, trial: Trial): Generator<Finding> {
  const {outcomes, tool, acceptedAt} = seen;
  if (outcomes !== 1) yield ['unsettled', `${outcomes} outcome events`];
  if (host.cancelsInBackoff && trial.account.launches > 1) yield ['wrong', 'an attempt started after the cancel'];
  if (!tool) return;
  if (tool.code !== 'TOOL_TIMEOUT') yield ['wrong', `the wrapped tool gave ${tool.code}`];
  const ms = tool.at - acceptedAt;
  if (ms > tool.boundMs + SLACK_MS + pausedMs(seen, trial, acceptedAt, tool.at))
    yield ['late', `the wrapped tool took ${ms} ms`];
}

function* orphanFindings(
  {fault}: Plan,
  {record, heard, rivalsOutcome}: Orphaned,
  outcome: Outcome,
): Generator<Finding> {
  const verdict = heard.find(({type}) => type === 'turn')?.turn;
  if (verdict && verdict !== outcome.turn)
    yield ['lost', `the host heard "${verdict}"; the journal has "${outcome.turn}"`];
  if (rivalsOutcome && !isDeepStrictEqual(JSON.parse(JSON.stringify(rivalsOutcome)), outcome)) {
    yield ['wrong', 'two recoveries gave two outcomes'];
  }
  const readiness = record?.readiness;
  if (fault === 'H-host-dies-mid-prepare' && readiness !== 'interrupted') yield ['wrong', `the folder is ${readiness}`];
}

/** Compares the long-lived host at rest: at the end, and when it had warmed up. */
export function* growthFindings(warm: Sample, last: Sample): Generator<Finding> {
  for (const [check, field] of [
    ['memory', 'bytes'],
    ['descriptors', 'descriptors'],
  ] as const) {
    if (last[field] - warm[field] > MAX_GROWTH[field]) yield [check, `from ${warm[field]} to ${last[field]}`];
  }
}
