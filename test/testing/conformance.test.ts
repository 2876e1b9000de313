import {describe, expect, test} from 'vitest';
import {prompts} from '../../examples/provider/prompts.mjs';
import {tiny} from '../../examples/provider/provider.mjs';
import {codex} from '../../providers/codex/index.js';
import {conformance, scriptedPrompts} from '../../src/testing/index.js';

describe('the example', () => {
  for (const {name, run} of conformance({provider: tiny(), prompts, edition: 2})) test(name, run);
});

describe('the suite fails a provider that', () => {
  const rewired = (rewire, setup?) => ({
    ...tiny(),
    connect: (channel, given) => tiny().connect({...channel, ...rewire(channel)}, {...given, ...setup}),
  });
  const misreporting = change => rewired(({report}) => ({report: fact => change(fact).forEach(report)}));
  const dropping = type => misreporting(fact => (fact.type === type ? [] : [fact]));
  const allPrompts = {
    ...prompts,
    sayInParts: (first, second) => `say ${first} ${second}`,
    blocked: () => 'say A hook said no.',
    rateLimited: prompts.fail,
    leaveForLater: () => 'say I will report.',
  };
  const claiming = feature => ({...tiny(), supports: [feature]});

  test.each([
    ['never reports the start', dropping('started'), 'an answer', /started/],
    ['repeats text', misreporting(fact => (fact.type === 'text' ? [fact, fact] : [fact])), 'an answer', /equal/],
    [
      'calls a failure a success',
      misreporting(fact => [fact.type === 'failed' ? {type: 'completed'} : fact]),
      "the agent's failure",
      /Expected failed/,
    ],
    ['leaves a tool open', dropping('tool-end'), 'a command runs', /tool-end/],
    ['ignores the permission level', rewired(() => ({}), {permissions: 'full'}), 'a command cannot', /wrote a file/],
    [
      'ignores a denial',
      rewired(({approve}) => ({approve: request => approve(request).then(() => true)})),
      'a denied',
      /against the host/,
    ],
    ['starts afresh on a resume', claiming('resume'), 'an unknown session', /SESSION_NOT_FOUND/],
    ['drops instructions', claiming('instructions'), 'instructions', /No request to the model/],
    ['warns of nothing', misreporting(fact => [fact, {type: 'warning', message: 'Hm.'}]), 'a healthy call', /Hm/],
    [
      'keeps the last part of an answer alone',
      misreporting(fact => (fact.type === 'completed' ? [{type: 'answer', text: 'second half.'}, fact] : [fact])),
      'an answer in two parts',
      /did not match/,
    ],
    ['calls a blocked prompt a success', tiny(), 'a prompt that a hook stopped', /Expected failed/],
    ['calls a rate limit a plain failure', tiny(), 'a passing rate limit', /RATE_LIMITED/],
    ['ends with work still to come', tiny(), 'work that was left', /cut off in silence/],
  ])('%s', async (_, provider, caseName, complaint) => {
    const found = conformance({provider, prompts: allPrompts, modelRequests: () => [], edition: 2}).find(({name}) =>
      name.startsWith(caseName),
    );
    await expect(found.run()).rejects.toThrow(complaint);
  });
});

test('a feature that is not claimed has no case', () => {
  const names = supports => conformance({provider: {...tiny(), supports}, prompts}).map(({name}) => name);
  expect(names([]).join()).not.toContain('steer');
  expect(names(['steer'])).toEqual([...names([]), 'a steer reaches the running turn']);
});

test('a provider that has not opted in gets no case of the second edition', () => {
  const names = more => conformance({provider: codex(), prompts: scriptedPrompts, ...more}).map(({name}) => name);
  expect(names({})).toHaveLength(17);
  expect(names({edition: 2}).slice(17)).toContain('an answer in two parts is whole');
});
