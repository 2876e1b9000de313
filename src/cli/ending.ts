import {existsSync} from 'node:fs';
import type {Call} from '../call/handle.js';
import {changesInBrief, denialLine, errorLine} from '../hosts/outcome-text.js';
import type {Handoff} from '../remote/handoff.js';
import type {UnsettledCall} from '../remote/stored-calls.js';
import {formatDuration} from '../settlement/duration.js';
import type {Outcome} from '../settlement/outcome.js';
import {excerpt} from '../settlement/text.js';
import type {Given} from './arguments.js';
import {EXIT, exitCodeOf, exitCodeOfError} from './exit-codes.js';
import type {Output} from './output.js';

const MAX_REAPED_SHOWN = 5;

/** Prints a call's events until it ends. Gives the exit status. */
export async function printEvents(call: Call, out: Output): Promise<number> {
  for await (const event of call) {
    out.json(event);
    await out.drained();
  }
  return exitCodeOf(await call.outcome);
}

export function printOutcome(outcome: Outcome, flags: Given['flags'], out: Output): number {
  if (flags.json) {
    out.json(outcome);
  } else {
    out.answer(outcome.text);
    for (const line of remarksOn(outcome)) out.error(line);
  }
  if (process.stderr.isTTY) out.error(summaryOf(outcome));
  return exitCodeOf(outcome);
}

export function printUnsettled(call: UnsettledCall, flags: Given['flags'], out: Output): number {
  if (flags.json) out.json(call);
  else out.error(`The call ${call.id} is still ${call.state}.`);
  return EXIT.notNow;
}

export function remarksOn({id, warnings, denials, error, changes, process: {reaped}}: Outcome): string[] {
  const more = reaped.length - MAX_REAPED_SHOWN;
  return [
    ...warnings.map(warning => `warning: ${warning}`),
    ...denials.map(denialLine),
    ...reaped.slice(0, MAX_REAPED_SHOWN).map(({pid, command}) => `reaped: ${pid} ${excerpt(command, 100)}`),
    ...(more > 0 ? [`reaped: ${more} more`] : []),
    ...(changes?.worktree && existsSync(changes.worktree)
      ? [`worktree: ${changes.worktree} (take its changes with "subagent-bridge apply ${id}")`]
      : []),
    ...[error?.cause, error].flatMap(each => (each ? errorLine(each) : [])),
  ];
}

export function summaryOf(outcome: Outcome): string {
  const {id, ok, kind, provider, turn, timings, usage, changedFiles, changes, check, sessionId} = outcome;
  return [
    `${ok ? '✓' : '✗'} ${provider} ${turn.replace('-', ' ')} in ${formatDuration(timings.totalMs)}`,
    kind === 'teardown-failure' && 'teardown failed',
    usage && `${usage.inputTokens + usage.outputTokens} tokens`,
    usage?.costUsd && `$${usage.costUsd.toFixed(4)}`,
    check &&
      `check ${check.ok ? 'passed' : (outcome.error?.cause ?? outcome.error)?.code === 'CHECK_FAILED' ? 'failed' : 'cut off'}`,
    changes?.files.length ? changesInBrief(changes.files) : changedFiles.length > 0 && `${changedFiles.length} changed`,
    sessionId && `session ${sessionId}`,
    changes?.files.length && `subagent-bridge diff ${id}`,
  ]
    .filter(Boolean)
    .join(' · ');
}

export function printHandoff(handoff: Handoff, flags: Given['flags'], out: Output): number {
  const {id, state, code, reason, log} = handoff;
  if (flags.json) {
    out.json(handoff);
  } else {
    if (state !== 'failed') out.text(`${id}\n`);
    out.error([code ?? state, reason].filter(Boolean).join(': ') + (log ? `\nThe worker's log: ${log}` : ''));
  }
  return state === 'failed' ? exitCodeOfError(code) : EXIT.ok;
}
