/** @module-tag portable */
import {describe, expect, test} from 'vitest';
import {converse, frames} from './in-process.js';

const {refuse, say, stop} = frames;
const answers = {'session/prompt': [say('new'), stop()]};
const full = {permissions: 'full'};

describe('an agent that refuses the session/resume that it offers', () => {
  const greeting = {agentCapabilities: {loadSession: true, sessionCapabilities: {resume: {}}}};
  const resume = (load: object[]) =>
    converse(
      {...answers, 'session/resume': [refuse(-32601, 'Method not found')], 'session/load': load},
      {...full, greeting, resume: 'ours'},
    );

  test('is resumed by session/load', async () => {
    expect((await resume([say('old'), {result: {}}])).outcome).toMatchObject({ok: true, text: 'new', warnings: []});
  });

  test('says what session/load found', async () => {
    expect((await resume([refuse(-32002, 'Gone')])).outcome.error.code).toBe('SESSION_NOT_FOUND');
  });
});

describe('an agent that needs authenticate', () => {
  const needsLogin = [refuse(-32000, 'Authentication required')];
  const env = {ACME_API_KEY: 'hunter2'};
  const byKey = {id: 'key', type: 'env_var', vars: [{name: 'ACME_API_KEY'}, {name: 'ACME_URL', optional: true}]};
  const logIn = (method: object, agentInfo = {}) =>
    converse(
      {...answers, 'session/new': n => (n === 1 ? needsLogin : [{result: {sessionId: 'ours'}}])},
      {...full, env, greeting: {agentInfo, authMethods: [{id: 'web', name: 'Log in'}, method]}},
    );

  test.each([byKey, {id: 'key', description: 'Set ACME_API_KEY'}, {id: 'acme-api-key'}])(
    'is logged in by a key in its environment, which is not recorded (%#)',
    async method => {
      const call = await logIn(method);
      expect(call.outcome.ok).toBe(true);
      expect(call.requests('authenticate').map(({params}) => params)).toEqual([{methodId: method.id}]);
      expect(JSON.stringify(call.facts)).not.toContain('hunter2');
    },
  );

  test.each([
    ['lacks its key', {id: 'key', description: 'Set OTHER_API_KEY'}],
    ['opens a browser', {id: 'oauth', description: 'Gets an ACME_API_KEY'}],
    ['needs a terminal', {id: 'acme-api-key', type: 'terminal'}],
    ["changes the user's settings", byKey, {name: 'gemini-cli'}],
  ])('is not given a method that %s', async (_, method, agentInfo = {}) => {
    const call = await logIn(method, agentInfo);
    expect([call.outcome.error.code, call.requests('authenticate')]).toEqual(['AUTH_FAILED', []]);
  });

  test.each([
    [[], 2],
    [[say('Working.')], 1],
  ])('gets its prompt again only if it had not begun on it (%#)', async (before, prompts) => {
    const call = await converse(
      {'session/prompt': [...before, ...needsLogin]},
      {env, greeting: {authMethods: [byKey]}},
    );
    expect([call.outcome.error.code, call.requests('session/prompt').length]).toEqual(['AUTH_FAILED', prompts]);
  });
});

test('a model option with no category is found by its id', async () => {
  const configOptions = [{id: 'model', currentValue: 'small', options: [{value: 'large'}]}];
  const opens = {'session/new': [{result: {sessionId: 'ours', configOptions}}]};
  const call = await converse({...answers, ...opens}, {...full, model: 'large'});
  expect(call.requests('session/set_config_option')[0].params).toMatchObject({configId: 'model', value: 'large'});
  expect(call.outcome.ok).toBe(true);
});

test.each([{result: {protocolVersion: 2}}, refuse(-32602, 'Unsupported protocol version 1')])(
  'an agent of version 2 is unsupported, and gets no session (%#)',
  async reply => {
    const call = await converse({initialize: [reply]});
    expect(call.outcome.error).toMatchObject({code: 'UNSUPPORTED', reason: 'version'});
    expect(call.requests('session/new')).toEqual([]);
  },
);

test.each([
  [{close: {}}, [{sessionId: 'ours'}]],
  [{}, []],
])('the session is closed if the agent offers that (%j)', async (sessionCapabilities, closed) => {
  const call = await converse(answers, {greeting: {agentCapabilities: {sessionCapabilities}}});
  await call.ask('leave');
  expect(call.requests('session/close').map(({params}) => params)).toEqual(closed);
});
