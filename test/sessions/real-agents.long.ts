import {describe, expect, test} from 'vitest';
import {z} from 'zod';
import {PERMISSIONS} from '../../src/contract.js';
import {processesIn} from '../rig/real-agents.js';
import {PROVIDERS} from './providers.js';
import {branchesOff, setUpTalk, talksAt} from './talk.js';

describe.each(Object.entries(PROVIDERS))('%s', (_, providerFor) => {
  test.each(PERMISSIONS)('talks and calls functions at the level %s', level => talksAt(level, providerFor));

  test('forks, and takes another system prompt', () => branchesOff(['fork', 'systemPrompt'], providerFor));

  test('remembers over a change of schema and a kill', async () => {
    const {bridge, cwd, request, take, lastSent} = await setUpTalk(providerFor);
    await using session = bridge.session(request);
    await session.run({prompt: 'Remember kumquat.'});
    const schema = z.object({count: z.number()});
    const isClaude = request.provider === 'claude-code';
    const answer = isClaude ? {tool: 'StructuredOutput', input: {count: 1}} : {say: '{"count": 1}'};
    expect(await take(session, answer, {schema})).toMatchObject({ok: true, structured: {count: 1}});
    await session.run({prompt: 'Remember medlar.'});
    for (const {pid} of processesIn(cwd)) process.kill(pid, 'SIGKILL');
    expect(await session.run({prompt: 'SAY again'})).toMatchObject({ok: true, text: 'again'});
    expect(lastSent()).toMatch(/kumquat.*medlar/);
  });
});
