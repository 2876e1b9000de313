import {formatDuration} from '../base/duration.js';
import {excerpt} from '../base/text.js';
import {landingInBrief} from '../integrations/changes-text.js';
import type {Fact} from '../outcome/facts.js';
import {History} from '../outcome/history.js';
import type {Verdict} from '../outcome/outcome.js';
import {taskLines} from './task-lines.js';

const OF_REVIEWERS: Fact['type'][] = ['queued', 'spawned', 'tool-start', 'retrying', 'notice', 'timer', 'range'];

export function localTime(epochMs: number): string {
  const shifted = epochMs - new Date(epochMs).getTimezoneOffset() * 60_000;
  return new Date(shifted).toISOString().slice(0, 19).replace('T', ' ');
}

/** A call's facts as lines for a person. */
export function timelineOf(facts: Fact[]): string[] {
  const history = new History();
  const lines: string[] = [];
  let last = '';
  for (const fact of facts) {
    const before = worthTelling(history);
    const told = [describe(fact, history) ?? []].flat();
    history.add(fact);
    told.push(...taskLines(fact, history).map(line => line.replace(/\s/g, ' ')));
    const verdict = worthTelling(history);
    if (verdict && !before) told.push(`verdict: ${verdict.turn}${verdict.error ? ` (${verdict.error.code})` : ''}`);
    for (const line of told) {
      if (fact.type !== 'text' || line !== last) lines.push(`${`+${formatDuration(fact.at)}`.padStart(10)}  ${line}`);
      last = line;
    }
  }
  return lines;
}

/** The call's verdict, or a failure that a retry may follow. */
function worthTelling({verdict, stage}: History): Verdict | undefined {
  return verdict ?? (stage.verdict?.error && stage.verdict);
}

function describe(fact: Fact, history: History): string | string[] | undefined {
  const {transcript, plan, reviewers} = history;
  switch (fact.type) {
    case 'accepted':
    case 'settled':
      return fact.type;
    case 'queued':
      return fact.waitsFor
        ? `waiting for ${fact.waitsFor}${fact.until ? `, until ${localTime(Date.parse(fact.until))}` : ''}`
        : 'queued';
    case 'command':
      return `${fact.stage}: ${excerpt(fact.command)}`;
    case 'moved':
      return fact.from === undefined ? 'moved here from another machine' : `takes up the call ${fact.from}`;
    case 'reviewer': {
      const inner = reviewers.get(fact.number)?.history;
      const lines = inner && OF_REVIEWERS.includes(fact.fact.type) ? describe(fact.fact, inner) : undefined;
      return [lines ?? []].flat().map(line => `${inner?.provider}: ${line}`);
    }
    case 'retry': {
      const {kind, agent = 0} = history.choices.at(fact.isHandover ? -1 : 0)?.retry ?? {};
      if (fact.feedback !== undefined && plan.rounds !== undefined) return 'that goes back to the agent';
      if (kind === 'after-limit') return undefined;
      return fact.isHandover
        ? `${plan.agents[agent]?.provider} takes over`
        : `retry in ${formatDuration(fact.backoffMs)}`;
    }
    case 'landed':
      return `landed on ${landingInBrief(fact)}`;
    case 'spawned':
      return `spawned pid ${fact.pid}`;
    case 'started':
      return `the agent accepted the turn${transcript.sessionId ? `, session ${transcript.sessionId}` : ''}`;
    case 'text':
      return 'writing';
    case 'tool-start':
      return `${fact.kind}: ${excerpt(fact.title)}`;
    case 'tool-end':
      return `${fact.ok ? 'done' : 'failed'}: ${excerpt(transcript.openTools.get(fact.id)?.title ?? fact.id, 60)}${fact.exitCode ? ` (exit ${fact.exitCode})` : ''}`;
    case 'question':
      return `asks for ${fact.question.tool}, as request ${fact.question.requestId}`;
    case 'approval-answered':
      return `${fact.allowed ? 'allowed' : fact.isWithdrawn ? 'withdrew' : 'denied'} ${fact.tool}: ${excerpt(fact.detail)}`;
    case 'ask':
      return fact.action === 'steer' ? `steered: ${excerpt(fact.text)}` : undefined;
    case 'retrying':
      return `the agent is retrying: ${excerpt(fact.message)}`;
    case 'notice':
      return `${fact.code}: ${fact.message}`;
    case 'timer':
      return `${fact.reason} timer after ${formatDuration(fact.afterMs)}.${fact.detail ?? ''}`;
    case 'noise':
      return `not a frame: ${excerpt(fact.line)}`;
    case 'cancel':
      return 'cancel';
    case 'host-lost':
      return 'the host was found lost; recovering';
    case 'teardown':
      return `teardown: ${fact.step}`;
    case 'exit':
      return `exited with ${fact.signal ?? `code ${fact.code}`}`;
    case 'range':
      return [
        ...fact.reaped.map(({pid, command, own}) => `${own ? 'dismissed' : 'reaped'} ${pid}: ${excerpt(command)}`),
        ...fact.survivors.map(({pid, command, why}) => `survivor ${pid}: ${excerpt(command)} (${why})`),
        `range: ${fact.range}${fact.doubt ? ` (${fact.doubt})` : ''}`,
      ];
    default:
      return undefined;
  }
}
