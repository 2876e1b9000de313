import {formatDuration} from '../base/duration.js';
import {type Fact, type Question, type Tool, type ToolEnding, unwrapped} from './facts.js';
import type {History} from './history.js';
import type {CheckReport, Evidence, FileChange, Finding, Landed, Outcome, Turn, Usage} from './outcome.js';

/** Later releases may add types and notice codes. */
export type CallEvent<Structured = unknown> =
  | {type: 'started'; id: string; pid: number; sessionId?: string}
  | {type: 'text'; text: string}
  | ({type: 'tool-start'} & Tool)
  | ({type: 'tool-end'} & Tool & ToolEnding)
  | ({type: 'approval'} & Question)
  | {type: 'usage'; usage: Usage}
  | {type: 'notice'; code: string; message: string; evidence?: Evidence}
  /** These two come only in a call with `review`, `land` or `rounds`: after each turn, and after each run of its check. */
  | {type: 'round'; number: number; files: FileChange[]}
  | {type: 'check'; check: CheckReport}
  | {type: 'review'; reviewer: string; findings: Finding[]}
  | {type: 'conflict'; branch: string; paths: string[]}
  | ({type: 'landed'} & Landed)
  | {type: 'turn'; turn: Turn}
  | {type: 'outcome'; outcome: Outcome<Structured>};

/** Turns facts, each already folded into `history`, into the events that callers see. The outcome is not among them. */
export function narrator(history: History, emit: (event: CallEvent) => void): (fact: Fact) => void {
  const tools = new Map<string, Tool>();
  let pid = 0;
  let toldVerdict = false;

  function eventOf(fact: Fact): CallEvent | undefined {
    switch (fact.type) {
      case 'text':
        return {type: 'text', text: fact.text};
      case 'spawned':
        pid = fact.pid;
        return undefined;
      case 'started':
        return {type: 'started', id: history.accepted.id, pid, sessionId: history.transcript.sessionId};
      case 'tool-start': {
        const tool = {id: fact.id, kind: fact.kind, title: fact.title};
        tools.set(tool.id, tool);
        return {type: 'tool-start', ...tool};
      }
      case 'tool-end': {
        const tool = tools.get(fact.id);
        tools.delete(fact.id);
        const {type, at: _at, ...ending} = fact;
        return tool && {type, ...tool, ...ending};
      }
      case 'question':
        return {type: 'approval', ...fact.question};
      case 'usage':
        return {type: 'usage', usage: fact.usage};
      case 'retrying':
        return {type: 'notice', code: 'agent-retrying', message: fact.message};
      case 'queued':
      case 'reviewer': {
        const own = unwrapped(fact);
        if (own.type !== 'queued' || own.until === undefined) return undefined;
        return {type: 'notice', code: 'paused', message: `It waits for ${own.waitsFor}, until ${own.until}.`};
      }
      case 'retry': {
        tools.clear();
        if (history.stage.retry?.kind === 'after-limit') return undefined;
        const {attempt, verdict} = history.stages.at(-2) ?? history.stage;
        const why = `failed with ${verdict?.error?.code}: ${verdict?.error?.message}`;
        if (fact.isHandover) {
          const message = `${history.provider} takes over, since ${attempt.provider} ${why}`;
          return {type: 'notice', code: 'fallback', message};
        }
        if (fact.feedback !== undefined && history.plan.rounds !== undefined) {
          const message = `${verdict?.error?.message} That goes to ${history.provider}.`;
          return {type: 'notice', code: 'next-round', message};
        }
        const message = `Attempt ${attempt.number} ${why} The next begins in ${formatDuration(fact.backoffMs)}.`;
        return {type: 'notice', code: 'attempt-failed', message};
      }
      case 'round':
        if (history.plan.rounds === undefined || history.stage.attempt.round === 0) return undefined;
        return {type: 'round', number: history.stage.attempt.round, files: fact.files};
      case 'range': {
        // Only now is all of its output there.
        const {check} = history.stage.details;
        return check && history.plan.rounds !== undefined ? {type: 'check', check} : undefined;
      }
      case 'reviewed':
        if (!fact.findings || fact.number === undefined) return undefined;
        return {type: 'review', reviewer: history.task.reviewers[fact.place] ?? '', findings: fact.findings};
      case 'conflict':
        return {type: 'conflict', branch: fact.branch, paths: [...fact.marked, ...fact.unmarked]};
      case 'landed':
        return {type: 'landed', branch: fact.branch, commit: fact.commit};
      case 'notice':
        return {type: 'notice', code: fact.code, message: fact.message, evidence: fact.evidence};
      default:
        return undefined;
    }
  }

  return fact => {
    const event = eventOf(fact);
    if (event) emit(event);
    const verdict = toldVerdict ? undefined : history.verdict;
    if (!verdict) return;
    toldVerdict = true;
    emit({type: 'turn', turn: verdict.turn});
  };
}
