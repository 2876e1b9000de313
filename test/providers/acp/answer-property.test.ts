/** @module-tag portable */
// However a reply is cut, and whatever comes between its pieces, `text` has each part of the answer once, in order.
import fc from 'fast-check';
import {expect, test} from 'vitest';
import {cases, FUZZ_TIMEOUT} from '../../fuzz/seed.js';
import {frames, named, outcomeOf} from './in-process.js';

const {say, stop, tool, update} = frames;
const raw = (message: object) => ({method: '_claude/sdkMessage', params: {message}});
const usage = update('usage_update', {used: 1, size: 2});
const work = (id: string) => tool({toolCallId: id, kind: 'search'});
const todo = (id: string) => tool({toolCallId: id, title: 'todowrite'});
const qwenUsage = say('', {_meta: {usage: {inputTokens: 1, outputTokens: 1}}});
const preparing = call => tool({...call.params.update, status: 'pending', _meta: {phase: 'preparing'}});

/**
 * How each real agent shows a turn. `end` closes one response of the model, with the tool that it called. `hook` is a Stop
 * hook that sends the model on, and `retry` follows text that was cut off.
 */
const AGENTS = {
  '@agentclientprotocol/claude-agent-acp': {
    hasIds: true,
    end: (id, calls) => [raw({type: 'assistant', message: {id, content: []}}), ...calls, usage],
    hook: [raw({type: 'system', subtype: 'hook_started', hook_event: 'Stop'})],
    retry: [raw({type: 'system', subtype: 'api_retry', error_status: 529})],
  },
  '@agentclientprotocol/codex-acp': {
    hasIds: true,
    end: (_, calls) => [...calls, usage],
    hook: [update('notice', {severity: 'warning', title: 'Stop hook blocked the request'})],
    retry: [update('session_info_update', {_meta: {codex: {error: {willRetry: true, message: 'Reconnecting'}}}})],
  },
  'gemini-cli': {
    end: (_, calls) => [usage, ...calls],
    hook: [],
    retry: [update('agent_thought_chunk', {_meta: {retry: true}})],
    silentRetry: [update('agent_thought_chunk', {content: {type: 'text', text: '[Retry 1/5] HTTP 503'}})],
  },
  'qwen-code': {end: (_, calls) => [...calls.map(preparing), qwenUsage, ...calls], hook: []},
  OpenCode: {hasIds: true, end: (_, calls) => calls},
};

const response = fc.record({
  /** Its text, as the lengths of its chunks. A thought follows each chunk of an even length. */
  chunks: fc.array(fc.integer({min: 1, max: 6}), {maxLength: 3}),
  /** A first try that broke off, with or without text. */
  brokenTry: fc.constantFrom('none', 'none', 'silent', 'with text'),
  next: fc.constantFrom('work', 'todo', 'hook'),
});

function play(agent, responses) {
  const turn = [];
  const answer: string[] = [];
  let undecided: string[] = [];
  responses.forEach(({chunks, brokenTry, next}, index) => {
    const isLast = index === responses.length - 1;
    const ending = isLast ? 'end' : next === 'hook' && !agent.hook ? 'todo' : next;
    const chunk = (text: string, id: string) => say(text, agent.hasIds ? {messageId: id} : {});
    if (agent.retry && brokenTry === 'with text') turn.push(chunk('Broken', `broken-${index}`), ...agent.retry);
    if (agent.retry && brokenTry === 'silent') turn.push(...(agent.silentRetry ?? agent.retry));
    if (chunks.length > 0 || isLast) {
      const text = `Part ${index} of the reply ends.`;
      let start = 0;
      for (const length of chunks) {
        turn.push(chunk(text.slice(start, start + length), `m${index}`));
        if (length % 2 === 0) turn.push(update('agent_thought_chunk'));
        start += length;
      }
      turn.push(chunk(text.slice(start), `m${index}`));
      undecided.push(text);
    }
    const calls = {work: [work(`t${index}`)], todo: [todo(`t${index}`)]}[ending] ?? [];
    turn.push(...agent.end(`m${index}`, calls), ...(ending === 'hook' ? agent.hook : []));
    if (ending === 'work') undecided = [];
    else if (ending !== 'todo') answer.push(...undecided.splice(0));
  });
  return {turn, answer};
}

test.each(Object.entries(AGENTS))('the answer of %s has each part once, in order', FUZZ_TIMEOUT, (name, agent) =>
  fc.assert(
    fc.asyncProperty(fc.array(response, {minLength: 1, maxLength: 6}), async responses => {
      const {turn, answer} = play(agent, responses);
      const outcome = await outcomeOf([...turn, stop()], named(name));
      expect(outcome).toMatchObject({ok: true, text: answer.join('\n\n'), warnings: []});
    }),
    cases(100),
  ),
);
