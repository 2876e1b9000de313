import {writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {describe, expect, test} from 'vitest';
import {z} from 'zod';
import {PERMISSIONS} from '../../src/contract.js';
import {processesWith} from '../../tools/machine.js';
import {processesIn} from '../rig/real-agents.js';
import {fixture} from '../rig/stand-in.js';
import {PROVIDERS} from './providers.js';
import {branchesOff, setUpTalk, talksAt} from './talk.js';

describe.each(Object.entries(PROVIDERS))('%s', (_, providerFor) => {
  test.each(PERMISSIONS)('talks and calls functions at the level %s', level => talksAt(level, providerFor));

  test('forks, and takes another system prompt', () => branchesOff(['fork', 'systemPrompt'], providerFor));

  test("gets the project's new instructions, and a server's renewed key", async () => {
    const {bridge, cwd, request, lastSent} = await setUpTalk(providerFor);
    const session = bridge.session(request);
    const serverWith = KEY => ({docs: {command: process.execPath, args: [fixture('mcp/docs-server')], env: {KEY}}});
    await session.run({prompt: 'SAY one', mcpServers: serverWith('first')});
    writeFileSync(join(cwd, 'AGENTS.md'), 'Mind the quince.');
    await session.run({prompt: 'SAY two', mcpServers: serverWith('first')});
    expect(lastSent()).toContain('quince');
    await session.run({prompt: 'SAY three', mcpServers: serverWith('second')});
    expect([processesWith('KEY=first').length, processesWith('KEY=second').length]).toEqual([0, 1]);
  });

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
