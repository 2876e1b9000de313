// An ACP agent with no process: a table of endings costs only its frames.
import {setImmediate as nextTurn} from 'node:timers/promises';
import {acp} from '../../../providers/acp/index.js';
import {ProviderSession} from '../../../src/agent/provider-session.js';
import {outcomeOf as fold} from '../../../src/outcome/fold.js';
import {History} from '../../../src/outcome/history.js';

export const cwd = '/project';

const update = (sessionUpdate: string, fields = {}, sessionId = 'ours') => ({
  method: 'session/update',
  params: {sessionId, update: {sessionUpdate, ...fields}},
});

/** Frames of an agent. A frame with `result` or `error` answers the request that is being served. */
export const frames = {
  update,
  say: (text: string, fields = {}, session?: string) =>
    update('agent_message_chunk', {content: {type: 'text', text}, ...fields}, session),
  tool: (fields: object, session?: string) =>
    update('tool_call', {toolCallId: 't', status: 'completed', ...fields}, session),
  asks: (toolCall: object) => ({
    id: 'ask',
    method: 'session/request_permission',
    params: {
      sessionId: 'ours',
      toolCall: {toolCallId: 't', ...toolCall},
      options: ['allow_once', 'reject_once'].map(kind => ({kind, optionId: kind})),
    },
  }),
  stop: (stopReason = 'end_turn', fields = {}) => ({result: {stopReason, ...fields}}),
  refuse: (code: number, message: string, data?: object) => ({error: {code, message, data}}),
};

/**
 * Runs a call until nothing more happens. `serves` maps a method to the frames that it brings,
 * or to a function that gives them for the nth such request.
 */
export async function converse(serves: object, {greeting, modes = ['default'], env, approves = false, ...setup} = {}) {
  const availableModes = modes.map(id => ({id}));
  const script = {
    initialize: [{result: {protocolVersion: 1, ...greeting}}],
    'session/new': [{result: {sessionId: 'ours', modes: {currentModeId: modes[0], availableModes}}}],
    ...serves,
  };
  const history = new History();
  const facts = [];
  const sent = [];
  const inbox = [];
  const requests = (name: string) => sent.filter(({method}) => method === name);
  const write = frame => {
    sent.push(frame);
    if (frame.id === undefined || !frame.method) return;
    const steps = script[frame.method] ?? [{result: {}}];
    const now = typeof steps === 'function' ? steps(requests(frame.method).length) : steps;
    inbox.push(...now.map(step => (step.method ? step : {id: frame.id, ...step})));
  };
  const note = fact => {
    facts.push(fact);
    history.add({...fact, at: 0});
  };
  const conversation = new ProviderSession(
    acp({bin: 'never-started', env, inheritEnv: false}),
    {cwd, permissions: 'read-only', ...setup},
    {token: 'token', write, note, approve: async () => approves},
  );
  const hear = async (...more: object[]) => {
    inbox.push(...more);
    do {
      if (inbox.length > 0) await conversation.receive(inbox.shift());
      // JSON-RPC takes one turn of the event loop to hand a message over, and another to send what follows from it.
      await nextTurn();
      await nextTurn();
    } while (inbox.length > 0);
  };
  const ask = (action: string) => {
    void conversation.ask({action});
    return hear();
  };
  void conversation.ask({action: 'handshake'}).then(ok => ok && conversation.ask({action: 'start', text: 'Go.'}));
  await hear();
  return {
    hear,
    ask,
    facts,
    requests,
    get isOver() {
      return conversation.over.isOpen;
    },
    get outcome() {
      return fold(history);
    },
  };
}

export async function outcomeOf(turn: object[], options = {}) {
  return (await converse({'session/prompt': turn}, options)).outcome;
}

export const named = (name: string) => ({greeting: {agentInfo: {name}}});
