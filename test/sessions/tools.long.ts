import {execa} from 'execa';
import {describe, expect, test} from 'vitest';
import {z} from 'zod';
import {CLI} from '../../tools/programs.js';
import {PNG} from '../providers/both/both-agents.js';
import {PROVIDERS} from './providers.js';
import {setUpTalk} from './talk.js';

const toolOf = (run, more = {}) => ({description: 'For a test.', input: {type: 'object'}, run, ...more});
const picture = Buffer.from(PNG, 'base64');

describe.each(Object.entries(PROVIDERS))('%s', (_, providerFor) => {
  test('whatever becomes of a function, the model sees it and the turn goes on', async () => {
    const {bridge, request, take, lastSent} = await setUpTalk(providerFor);
    const [inputs, signals] = [[], []];
    const tools = {
      typed: toolOf(input => inputs.push(input), {
        input: z.object({n: z.number().default(7), word: z.string().refine(word => word !== 'bad')}),
      }),
      throws: toolOf(() => Promise.reject(new Error('The shop is closed.'))),
      hangs: toolOf((_, {signal}) => new Promise(() => signals.push(signal)), {timeoutMs: 100}),
      floods: toolOf(() => 'x'.repeat(40_001)),
      draws: toolOf(() => ['A pixel.', picture]),
    };
    const session = bridge.session({...request, tools});
    const seen = async (name, input = {}) => {
      const outcome = await take(session, {name, input});
      expect(outcome).toMatchObject({ok: true, denials: [], process: {range: 'kept'}});
      return outcome.text;
    };
    await seen('typed', {word: 'good'});
    expect(await seen('typed', {word: 'bad'})).toContain('The input of typed is invalid');
    expect(inputs).toEqual([{n: 7, word: 'good'}]);
    expect(await seen('throws')).toContain('The shop is closed.');
    expect(await seen('hangs')).toContain('TOOL_TIMEOUT');
    expect(signals).toMatchObject([{aborted: true}]);
    expect(await seen('floods')).toContain('the limit is 40000');
    await seen('draws');
    expect(lastSent()).toContain(PNG.slice(0, 20));
  });

  test('a later turn replays without the function or the agent', async () => {
    const {bridge, stateDir, request, take} = await setUpTalk(providerFor);
    let calls = 0;
    const session = bridge.session({...request, tools: {count: toolOf(() => `call ${++calls}`)}});
    const turns = [await take(session, {name: 'count', input: {}}), await take(session, {name: 'count', input: {}})];
    await session.close();
    for (const {id, text} of turns) {
      const {stdout} = await execa(process.execPath, [CLI, 'replay', id, '--json'], {
        env: {SUBAGENT_BRIDGE_STATE_DIR: stateDir},
      });
      expect(stdout).toContain(JSON.stringify(text));
    }
    expect(calls).toBe(2);
  });
});
