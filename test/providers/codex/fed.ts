import {setImmediate as nextTurn} from 'node:timers/promises';
import {codex} from '../../../providers/codex/index.js';
import {ProviderSession} from '../../../src/agent/provider-session.js';
import {outcomeOf as fold} from '../../../src/outcome/fold.js';
import {History} from '../../../src/outcome/history.js';

export const settle = async () => {
  for (let turns = 0; turns < 30; turns++) await nextTurn();
};

/**
 * The provider and the history with no process: the test plays Codex. A function in `replies` gives a request's result,
 * or throws its refusal.
 */
export async function fedCodex({setup = {}, version = '0.177.3', replies = {}} = {}) {
  const history = new History();
  const [sent, facts] = [[], []];
  let turnId = '';
  const methods = {
    initialize: () => ({userAgent: `bridge/${version} (Linux)`, codexHome: '/home/codex'}),
    'fs/readDirectory': () => ({entries: []}),
    'thread/start': () => ({thread: {id: 'root'}}),
    'turn/start': () => {
      turnId += 't';
      return {turn: {id: turnId}};
    },
    ...replies,
  };
  function write({id, method, params}) {
    sent.push({method, params});
    if (id === undefined || method === undefined) return;
    try {
      conversation.receive({id, result: methods[method]?.(params) ?? {}});
    } catch (error) {
      conversation.receive({id, error: {code: -32603, message: error.message}});
    }
  }
  function note(fact) {
    facts.push(fact);
    history.add({...fact, at: 0});
  }
  const link = {token: 'token', write, note, approve: async () => false};
  const conversation = new ProviderSession(codex(), {cwd: '/work', permissions: 'read-only', ...setup}, link);
  if (await conversation.ask({action: 'handshake'})) await conversation.ask({action: 'start', text: 'Go'});

  return {
    history,
    facts,
    conversation,
    paramsOf: method => sent.filter(frame => frame.method === method).map(({params}) => params),
    /** Each step is `[method, params]`, a list of steps, or something to ask of the session. */
    async feed(...steps) {
      for (const step of steps) {
        if (step.action) void conversation.ask(step);
        else if (typeof step[0] !== 'string') await this.feed(...step);
        else conversation.receive({id: step[2], method: step[0], params: {threadId: 'root', turnId, ...step[1]}});
        await settle();
      }
      return fold(history);
    },
  };
}

let items = 0;

export function item(fields, where = {}) {
  const whole = {id: `item-${items++}`, ...fields};
  return [
    ['item/started', {item: whole, ...where}],
    ['item/completed', {item: whole, ...where}],
  ];
}

export const say = (text, phase = null, more = {}) => item({type: 'agentMessage', text, phase, ...more});
export const delta = (itemId, delta) => ['item/agentMessage/delta', {itemId, delta}];
export const ended = (status = 'completed', error = null) => ['turn/completed', {turn: {status, error, items: []}}];
export const responded = ['thread/tokenUsage/updated', {tokenUsage: {last: {inputTokens: 1}}}];
export const told = text => item({type: 'userMessage', content: [{text}]});
export const challenge = [{action: 'challenge', text: 'Still there?'}, told('Still there?')];
export const refusing = words => () => {
  throw new Error(words);
};
export const outcomeOf = async (...steps) => (await fedCodex()).feed(...steps);
