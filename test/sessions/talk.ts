// What every real agent must do in a session, whichever provider runs it.
import {existsSync} from 'node:fs';
import {join} from 'node:path';
import {expect, onTestFinished} from 'vitest';
import {z} from 'zod';
import {createBridge} from '../../src/index.js';
import {processesIn, setUpModel} from '../rig/real-agents.js';

/** Qwen Code asks its model these after a turn, and they can come when the next has begun. */
const ASIDE = /## Existing memory files|Reply with ONLY the suggestion/;

/** `providerFor` takes the scripted model. `use` has the model call a function, and gives the turn with what the model got back. */
export async function setUpTalk(providerFor) {
  let step: object | undefined;
  const {model, cwd} = await setUpModel({
    respond({tools, userMessages}) {
      if (!step || tools.length === 0 || ASIDE.test(userMessages.at(-1) ?? '')) return undefined;
      const {name, ...rest} = step;
      step = undefined;
      return name ? {tool: tools.find(tool => tool.endsWith(name)) ?? `mcp__host__${name}`, ...rest} : rest;
    },
  });
  const provider = providerFor(model);
  const stateDir = join(model.home, 'state');
  const bridge = createBridge({providers: [provider], stateDir});
  onTestFinished(async () => {
    await bridge.close();
    expect(processesIn(cwd)).toEqual([]);
  });
  const request = {provider: provider.name, cwd, startupMs: 90_000};
  const take = (session, next, more = {}) => {
    step = next;
    return session.run({prompt: 'Go on.', ...more});
  };
  const lastSent = () => JSON.stringify(model.requests.findLast(({tools}) => tools.length > 0).body);
  return {model, cwd, bridge, stateDir, request, take, lastSent};
}

export async function talksAt(permissions: string, providerFor) {
  const {bridge, cwd, request, take, lastSent} = await setUpTalk(providerFor);
  const add_up = {
    description: 'Adds two numbers.',
    input: z.object({a: z.number(), b: z.number()}),
    run: ({a, b}) => ({sum: a + b}),
  };
  const session = bridge.session({...request, permissions, changes: false, tools: {add_up}});
  const launches = [];
  const first = await take(session, {name: 'add_up', input: {a: 40, b: 2}}, {prompt: 'Remember kumquat.'});
  launches.push(processesIn(cwd)[0].pid);
  const second = await take(session, {name: 'add_up', input: {a: 1, b: 2}});
  launches.push(processesIn(cwd)[0].pid);
  const fine = {ok: true, denials: [], process: {range: 'kept'}, sessionId: first.sessionId};
  expect([first, second]).toMatchObject(
    [42, 3].map(sum => ({...fine, text: expect.stringContaining(`{"sum":${sum}}`)})),
  );
  expect(second.usage.outputTokens).toBe(first.usage.outputTokens);
  expect(launches[1]).toBe(launches[0]);

  // The level holds in a later turn as in the first.
  await take(session, {run: `touch ${join(cwd, 'made')}`});
  if (permissions !== 'workspace-write') expect(existsSync(join(cwd, 'made'))).toBe(permissions === 'full');

  const late = await take(session, {hold: 'So far'}, {timeoutMs: 1500});
  expect(late).toMatchObject({error: {code: 'TOOL_TIMEOUT'}, process: {range: 'empty'}});
  expect(processesIn(cwd)).toEqual([]);
  expect(await take(session, {name: 'add_up', input: {a: 2, b: 2}})).toMatchObject({
    ...fine,
    text: expect.stringContaining('{"sum":4}'),
  });
  expect(lastSent()).toContain('kumquat');
  expect(await session.close()).toMatchObject({range: 'empty', survivors: []});
}

/** `can` lists which of `fork` and `systemPrompt` the agent has. */
export async function branchesOff(can: string[], providerFor) {
  const {bridge, request, lastSent} = await setUpTalk(providerFor);
  const first = await bridge.run({...request, prompt: 'Remember kumquat.'});
  const next = async (id, more) => (await bridge.continue(id, more)).outcome;
  const unsupported = {error: {code: 'UNSUPPORTED'}};

  const fork = await next(first.id, {prompt: 'Remember medlar.', fork: true});
  expect(fork).toMatchObject(can.includes('fork') ? {ok: true} : unsupported);
  if (fork.ok) {
    expect(fork.sessionId).not.toBe(first.sessionId);
    expect(await next(fork.id, {prompt: 'SAY more'})).toMatchObject({ok: true, sessionId: fork.sessionId});
    expect(lastSent()).toMatch(/kumquat.*medlar/);
    expect(await next(first.id, {prompt: 'SAY more'})).toMatchObject({ok: true, sessionId: first.sessionId});
    expect(lastSent()).not.toContain('medlar');
  }

  const usual = lastSent();
  const replaced = await bridge.run({...request, prompt: 'SAY hello', systemPrompt: 'You are a zebra.'});
  expect(replaced).toMatchObject(can.includes('systemPrompt') ? {ok: true} : unsupported);
  if (!replaced.ok) return;
  expect(lastSent()).toContain('You are a zebra.');
  expect(lastSent().length).toBeLessThan(usual.length - 1000);
}
