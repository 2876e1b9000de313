import type {StateUpdate} from '@agentclientprotocol/sdk';
import {asObject, asString, type Channel, type Report} from '../../src/provider.js';
import type {LaterWork} from './later-work.js';
import type {Meter} from './meter.js';
import {fieldsOf, type Update} from './protocol.js';
import {ToolCalls, type ToolRun} from './tool-calls.js';

type Parts = {channel: Channel; later: LaterWork; meter: Meter; onToolEnd(run: ToolRun): void};

/** The sessions on one pipe, which are ours and those of its sub-agents, and the tool calls of each. */
export class Sessions {
  readonly #ours: string;
  readonly #parts: Parts;
  readonly #tools = new Map<string, ToolCalls>();
  readonly #subAgents = new Map<string, {title: string; state: unknown}>();

  constructor(ours: string, parts: Parts) {
    this.#ours = ours;
    this.#parts = parts;
  }

  get openTools(): ToolRun[] {
    return [...this.#tools.values()].flatMap(tools => tools.open);
  }

  toolsOf(sessionId: string): ToolCalls {
    const tools =
      this.#tools.get(sessionId) ?? new ToolCalls(report => this.#report(sessionId, report), this.#parts.onToolEnd);
    this.#tools.set(sessionId, tools);
    return tools;
  }

  /** A sub-agent counts as a tool while it works. Gives what has just become of it. */
  follow(update: Update<'subagent_update'>): 'began' | 'ended' | undefined {
    const {channel, later, meter} = this.#parts;
    const id = asString(update.sessionId);
    const known = this.#subAgents.get(id);
    const now = fieldsOf<StateUpdate>(update.state);
    // An agent that loses sight of an idle sub-agent has not put it back to work.
    const isUnchanged =
      update.state === undefined || (known?.state === 'idle' && (now.state ?? 'unknown') === 'unknown');
    const state = isUnchanged ? known?.state : now.state;
    const title = asString(update.title) || known?.title || 'a sub-agent';
    this.#subAgents.set(id, {title, state});

    const wasAtWork = known !== undefined && known.state !== 'idle';
    if (state !== 'idle') {
      later.set(id, title, state === 'running' || state === 'requires_action' ? 'running' : 'loose');
      if (!wasAtWork) channel.report({type: 'tool-start', id, kind: 'other', title});
      return wasAtWork ? undefined : 'began';
    }
    meter.countSubAgent(id, asObject(now.usage));
    later.end(id);
    if (!wasAtWork) return undefined;
    const reason = asString(now.stopReason) || 'end_turn';
    channel.report({type: 'tool-end', id, ok: reason === 'end_turn'});
    // Only the agent cancels its sub-agents, and means to.
    if (reason !== 'end_turn' && reason !== 'cancelled') {
      const message = `The work of "${title}" stopped short, with the reason "${reason}". Resume the session and ask for the rest.`;
      channel.report({type: 'warning', message});
    }
    return 'ended';
  }

  #report(sessionId: string, report: Report): void {
    const {channel} = this.#parts;
    if (sessionId === this.#ours || !('id' in report)) channel.report(report);
    // Ids are unique only within a session.
    else if (this.#subAgents.has(sessionId)) channel.report({...report, id: `${sessionId}/${report.id}`});
    else channel.report({type: 'progress'});
  }
}
