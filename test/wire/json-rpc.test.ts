/** @module-tag portable */
import {expect, test, vi} from 'vitest';
import {jsonRpc} from '../../src/wire/json-rpc.js';

function connect(handlers = {}) {
  const sent = [];
  const rpc = jsonRpc(frame => sent.push(frame), {notification() {}, request: () => undefined, ...handlers});
  return {rpc, firstSent: () => vi.waitUntil(() => sent[0], 30_000)};
}

test.each([0, 7, 'seven'])('an unknown request with id %j is answered with "method not found"', async id => {
  const {rpc, firstSent} = connect();
  await rpc.receive({id, method: 'new/method'});
  expect(await firstSent()).toMatchObject({id, error: {code: -32601}});
});

test('a request whose handler throws is answered all the same', async () => {
  const {rpc, firstSent} = connect({request: () => JSON.parse('{')});
  await rpc.receive({id: 0, method: 'approve'});
  expect(await firstSent()).toMatchObject({id: 0, error: {code: -32603}});
});

test('a reply takes effect between the notifications around it', async () => {
  const order = [];
  const {rpc, firstSent} = connect({notification: method => order.push(method)});
  rpc.request('start', {}).then(result => order.push(result.name));
  const {id} = await firstSent();
  for (const frame of [{method: 'before'}, {id, result: {name: 'reply'}}, {method: 'after'}]) await rpc.receive(frame);
  expect(order).toEqual(['before', 'reply', 'after']);
});

test("an error reply rejects in the agent's words", async () => {
  const {rpc, firstSent} = connect();
  const refusal = rpc.request('resume', {}).catch(error => error);
  await rpc.receive({id: (await firstSent()).id, error: {code: -32600, message: 'no rollout found'}});
  expect(await refusal).toMatchObject({name: 'AgentRefusal', code: -32600, message: 'no rollout found'});
});

test('stray and shapeless frames do not disturb a pending request', async () => {
  const {rpc, firstSent} = connect();
  const result = rpc.request('start', {});
  const {id} = await firstSent();
  for (const frame of [{}, {id: 99, result: {}}, {id: null, error: {}}, {method: 3}]) await rpc.receive(frame);
  await rpc.receive({id, result: {fine: true}});
  expect(await result).toEqual({fine: true});
});
