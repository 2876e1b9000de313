import {once} from 'node:events';
import {connect} from 'node:net';
import {expect, test} from 'vitest';
import {z} from 'zod';
import {resultOf} from '../../src/agent/tools/result.js';
import {Latch} from '../../src/base/clock.js';
import {commandOf} from '../../tools/machine.js';
import {PNG} from '../providers/both/both-agents.js';
import {processesIn} from '../rig/real-agents.js';
import {standIn} from '../rig/stand-in.js';
import {PROVIDERS} from './providers.js';
import {setUpTalk} from './talk.js';

const toolOf = (run, more = {}) => ({description: 'For a test.', input: {type: 'object'}, run, ...more});
const picture = Buffer.from(PNG, 'base64');

test('a cancel stops the function, and whoever lacks the key is not answered', async () => {
  const {bridge, cwd, request, take} = await setUpTalk(PROVIDERS.codex);
  const called = new Latch();
  const stop = new AbortController();
  const tools = {waits: toolOf((_, {signal}) => new Promise(() => called.open(signal)))};
  const ending = take(bridge, {name: 'waits', input: {}}, {...request, tools, signal: stop.signal});
  const signal = await called.opened;

  const relay = processesIn(cwd).find(({command}) => command.includes('relay.cjs'));
  const stranger = connect(commandOf(relay.pid).split(' ').at(-1));
  const heard = [];
  stranger.on('data', data => heard.push(data)).on('error', () => {});
  stranger.write(`${JSON.stringify({jsonrpc: '2.0', id: 1, method: 'tools/list', params: {}})}\n`);
  await once(stranger, 'close');
  expect(heard).toEqual([]);

  stop.abort();
  expect(await ending).toMatchObject({error: {code: 'CANCELLED'}, process: {range: 'empty'}});
  expect(signal.aborted).toBe(true);
});

test.each([
  ['text', [{type: 'text', text: 'text'}]],
  [{a: [1]}, [{type: 'text', text: '{"a":[1]}'}]],
  [undefined, [{type: 'text', text: '(no output)'}]],
  [picture, [{type: 'image', data: PNG, mimeType: 'image/png'}]],
  [{content: [{type: 'text', text: 'of MCP'}]}, [{type: 'text', text: 'of MCP'}]],
])('the result %j is given as it should be', (value, content) => {
  expect(resultOf(value)).toEqual({content});
});

test.each([
  [{'two words': toolOf(() => {})}, /needs a name/],
  [{a: toolOf(undefined)}, /tools\.a\.run/],
  [{a: toolOf(() => {}, {input: z.string()})}, /input is an object/],
  [{a: toolOf(() => {}, {timeout: 5})}, /timeout/],
])('mistaken tools are refused at once: %#', (tools, message) => {
  expect(() => standIn('turn/answers').start({provider: 'codex', prompt: 'Work.', tools})).toThrow(message);
});
