/** @module-tag portable */
import {setImmediate as nextTurn} from 'node:timers/promises';
import fc from 'fast-check';
import {describe, expect, test} from 'vitest';
import {z} from 'zod';
import {ProviderSession} from '../../src/agent/provider-session.js';
import {outcomeOf} from '../../src/outcome/fold.js';
import {historyOf} from '../../src/outcome/history.js';
import {parseFrame} from '../../src/wire/lines.js';
import {SPEAKERS} from './scripts.js';
import {cases, FUZZ_TIMEOUT} from './seed.js';

const text = z.string();
const amount = z.number().nonnegative();
const provisional = z.boolean().optional();
const usage = z.object({inputTokens: amount, outputTokens: amount}).catchall(amount);
const FIELDS = {
  session: {sessionId: text.min(1)},
  started: {},
  text: {text},
  answer: {text},
  'tool-start': {id: text, kind: z.enum(['shell', 'edit', 'other']), title: text},
  'tool-end': {id: text, ok: z.boolean(), exitCode: z.number().optional(), outputTail: text.optional()},
  usage: {usage},
  payer: {paidBy: text.min(1)},
  changed: {paths: z.array(text)},
  denial: {tool: text, detail: text, grant: text.optional()},
  progress: {},
  retrying: {message: text, status: amount.optional(), waitMs: amount.optional()},
  warning: {message: text},
  idle: {},
  'not-at-rest': {},
  completed: {provisional},
  failed: {code: text.regex(/^[A-Z_]+$/), message: text.min(1), reason: text.optional(), provisional},
};
const REPORT = z.discriminatedUnion(
  'type',
  Object.entries(FIELDS).map(([type, fields]) => z.strictObject({type: z.literal(type), ...fields})),
);
const APPROVAL = z.object({tool: text, kind: FIELDS['tool-start'].kind, detail: text});

/** As JSON text, since no value in memory prints as the last two. `JSON.parse` takes a depth that `stringify` does not. */
const ODD_VALUES = [
  ...['null', 'true', '0', '-1', '1e308', '""', '"__proto__"', '"\\ud800\\u0000"', '[]', '[null]', '{}'],
  ...['{"toString":1}', '[{"toString":1}]', '{"__proto__":{"then":1}}', '1e999'],
  `${'{"a":'.repeat(8000)}1${'}'.repeat(8000)}`,
];
const ODD_ASKS = ['interrupt', 'probe', 'leave', 'steer', 'challenge'].map(action => ({
  type: 'ask',
  action,
  ...(/steer|challenge/.test(action) && {text: 'More'}),
}));

function pathsOf(node): string[][] {
  if (typeof node !== 'object' || node === null) return [];
  return Object.entries(node).flatMap(([key, child]) => [[key], ...pathsOf(child).map(path => [key, ...path])]);
}

/** The step with this JSON at the path, or nothing there, as the wire would deliver it. */
function withValue(step, path: string[], json?: string) {
  const frame = structuredClone(step.frame);
  path.slice(0, -1).reduce((node, key) => node[key], frame)[path.at(-1)] = json && '<hole>';
  return {type: 'frame-in', frame: parseFrame(JSON.stringify(frame).replace('"<hole>"', () => json))};
}

const isId = id => typeof id === 'string' || typeof id === 'number';
const requestId = frame =>
  frame.type === 'control_request' ? frame.request_id : typeof frame.method === 'string' ? frame.id : undefined;
const replyId = frame => (frame.type === 'control_response' ? frame.response.request_id : !frame.method && frame.id);

/** Plays the steps to a provider, and checks what must hold for any frames at all. */
async function play(provider, {setup, token}, steps, allows = true) {
  const [facts, sent, approvals, escaped] = [[], [], [], []];
  const onRejection = error => escaped.push(String(error));
  process.on('unhandledRejection', onRejection);
  const conversation = new ProviderSession(provider, setup, {
    token,
    write: frame => sent.push(JSON.parse(JSON.stringify(frame))),
    note: fact => facts.push({at: 0, ...fact}),
    approve: async request => approvals.push(request) && allows,
    lookUp: async () => undefined,
  });
  const frames = [];
  for (const {type, frame, ...ask} of steps) {
    if (type === 'ask') conversation.ask(ask).catch(onRejection);
    else if (frame && frames.push(frame)) await conversation.receive(frame);
    await nextTurn();
  }
  await nextTurn();
  process.off('unhandledRejection', onRejection);

  expect(escaped).toEqual([]);
  for (const {at, ...fact} of facts) if (!/^(ask|frame-(in|out))$/.test(fact.type)) REPORT.parse(fact);
  for (const request of approvals) APPROVAL.parse(request);
  // JSON cannot say the id 1e999 again.
  const asked = frames.map(requestId).filter(id => isId(id) && id !== Number.POSITIVE_INFINITY);
  const isOwn = frame => (provider.name === 'claude-code') === (frame.type === 'control_request');
  const due = frames
    .filter(isOwn)
    .map(requestId)
    .filter(id => asked.includes(id));
  expect(sent.map(replyId).filter(isId).sort()).toEqual(due.sort());
  return outcomeOf(historyOf(facts));
}

describe.each(SPEAKERS)('$provider.name', ({provider, scripts}) => {
  test('completes the conversation that the mutations start from', async () => {
    const outcome = await play(provider, scripts[0], scripts[0].steps);
    expect(outcome).toMatchObject({turn: 'completed', text: expect.stringMatching(/./), usage: {}});
  });

  test('answers a request once, whichever of its fields holds whichever odd value', FUZZ_TIMEOUT, async () => {
    const [script] = scripts;
    const requests = script.steps.filter(step => step.frame && isId(requestId(step.frame)));
    const opening = script.steps.slice(0, script.steps.indexOf(requests[0]));
    expect(requests.length).toBeGreaterThan(2);
    for (const json of [undefined, ...ODD_VALUES]) {
      const odd = requests.flatMap(step => pathsOf(step.frame).map(path => withValue(step, path, json)));
      await play(provider, script, [...opening, ...odd]);
    }
  });

  test('reports well-typed facts and lets no error escape, for damaged frames in any order', FUZZ_TIMEOUT, async () => {
    const words = scripts.flatMap(({steps}) => JSON.stringify(steps).match(/"[\w/]{1,40}"/g));
    const change = fc.record({
      kind: fc.constantFrom('set', 'set', 'set', 'set', 'drop', 'repeat', 'move', 'refuse', 'ask'),
      from: fc.noBias(fc.nat()),
      to: fc.noBias(fc.nat()),
      json: fc.option(fc.oneof(fc.constantFrom(...ODD_VALUES), fc.constantFrom(...new Set(words)), fc.json()), {
        nil: undefined,
      }),
    });
    const changes = fc.array(change, {minLength: 1, maxLength: 25, size: 'max'});
    const property = fc.asyncProperty(fc.nat(scripts.length - 1), changes, fc.boolean(), async (n, list, allows) => {
      const steps = [...scripts[n].steps];
      for (const {kind, from, to, json} of list) {
        const index = from % steps.length;
        const step = steps[index];
        if (kind === 'ask') steps.splice(index + 1, 0, ODD_ASKS[to % ODD_ASKS.length]);
        if (!scripts[n].steps.includes(step) || !step.frame) continue;
        const paths = pathsOf(step.frame);
        if (kind === 'set') steps[index] = withValue(step, paths[to % paths.length], json);
        if (kind === 'refuse') steps[index] = withValue({frame: {id: step.frame.id}}, ['error'], json);
        if (kind === 'drop' || kind === 'move') steps.splice(index, 1);
        if (kind === 'repeat' || kind === 'move') steps.splice(to % steps.length, 0, step);
      }
      await play(provider, scripts[n], steps, allows);
    });
    await fc.assert(property, cases(400));
  });
});
