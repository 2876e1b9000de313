import type {Arbiter} from '../settlement/arbiter.js';
import {formatDuration} from '../settlement/duration.js';
import type {Fact, Question, Tool, ToolEnding} from '../settlement/facts.js';
import type {Evidence, Outcome, OutcomeError, Turn, Usage} from '../settlement/outcome.js';

/** Later releases may add types and notice codes. */
export type CallEvent<Structured = unknown> =
  | {type: 'started'; id: string; pid: number; sessionId?: string}
  | {type: 'text'; text: string}
  | ({type: 'tool-start'} & Tool)
  | ({type: 'tool-end'} & Tool & ToolEnding)
  | ({type: 'approval'} & Question)
  | {type: 'usage'; usage: Usage}
  | {type: 'notice'; code: string; message: string; evidence?: Evidence}
  | {type: 'turn'; turn: Turn}
  | {type: 'outcome'; outcome: Outcome<Structured>};

/** Turns facts, each already folded into `arbiter`, into the events that callers see. The outcome is not among them. */
export function narrator(id: string, arbiter: Arbiter, emit: (event: CallEvent) => void): (fact: Fact) => void {
  const tools = new Map<string, Tool>();
  let pid = 0;
  let failure: OutcomeError | undefined;
  let failed = '';
  let toldVerdict = false;

  function eventOf(fact: Fact): CallEvent | undefined {
    switch (fact.type) {
      case 'text':
        return {type: 'text', text: fact.text};
      case 'spawned':
        pid = fact.pid;
        return undefined;
      case 'started':
        return {type: 'started', id, pid, sessionId: arbiter.transcript.sessionId};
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
      case 'retry': {
        tools.clear();
        const why = `failed with ${failure?.code}: ${failure?.message}`;
        if (fact.isHandover)
          return {type: 'notice', code: 'fallback', message: `${arbiter.provider} takes over, since ${failed} ${why}`};
        const message = `Attempt ${arbiter.attempt - 1} ${why} The next begins in ${formatDuration(fact.backoffMs)}.`;
        return {type: 'notice', code: 'attempt-failed', message};
      }
      case 'notice':
        return {type: 'notice', code: fact.code, message: fact.message, evidence: fact.evidence};
      default:
        return undefined;
    }
  }

  return fact => {
    const event = eventOf(fact);
    if (event) emit(event);
    if (!arbiter.isDecided) return;
    failure = arbiter.verdict?.error;
    failed = arbiter.provider;
    if (toldVerdict || !arbiter.verdict || arbiter.retry) return;
    toldVerdict = true;
    emit({type: 'turn', turn: arbiter.verdict.turn});
  };
}
