/** @module-tag portable */
import {describe, expect, test} from 'vitest';
import {asData} from '../../../src/provider.js';
import {challenge, ended, fedCodex, item, outcomeOf, refusing, say, told} from './fed.js';

describe('a model that ends its turn before its sub-agent', () => {
  const worker = {threadId: 'worker', turnId: 'w'};
  const activity = kind => item({type: 'subAgentActivity', kind, agentThreadId: 'worker', agentPath: '/root/worker'});
  const begins = ['turn/started', {...worker, turn: {id: 'w'}}];
  const ends = (status = 'completed') => ['turn/completed', {...worker, turn: {status, error: {message: 'Broke.'}}}];
  const leaves = [say('Begun.'), ended()];

  test('is asked again once that has failed, and the failure is a warning', async () => {
    const outcome = await outcomeOf(
      activity('started'),
      leaves,
      begins,
      ends('failed'),
      told('Again'),
      say('Alas.'),
      ended(),
    );
    expect(outcome).toMatchObject({
      ok: true,
      text: 'Alas.',
      warnings: [expect.stringMatching(/worker" failed: Broke/)],
    });
  });

  test("is told the sub-agent's result, which Codex itself may hand over too late", async () => {
    const codex = await fedCodex();
    const result = ['item/completed', {...worker, item: {type: 'agentMessage', id: 'r', text: 'It is written.'}}];
    await codex.feed(activity('started'), begins, leaves, result, ends());
    expect(codex.paramsOf('turn/start')[1].input[0].text).toContain(
      `"/root/worker" said: ${asData('It is written.', 'a sub-agent')}`,
    );
  });

  test('keeps its first answer if it has no more to say', async () => {
    expect(await outcomeOf(activity('started'), begins, leaves, ends(), told('Again'), ended())).toMatchObject({
      ok: true,
      text: 'Begun.',
    });
  });

  test('is steered in a new turn, while a challenge and an interrupt go to the sub-agent', async () => {
    const codex = await fedCodex();
    await codex.feed(activity('started'), begins, leaves, challenge[0], {action: 'steer', text: 'Hurry'}, ended());
    const {warnings} = await codex.feed({action: 'interrupt'});
    expect(codex.paramsOf('turn/steer')).toMatchObject([{threadId: 'worker', expectedTurnId: 'w'}]);
    expect(codex.paramsOf('turn/start')[1]).toMatchObject({threadId: 'root', input: [{text: 'Hurry'}]});
    expect(codex.paramsOf('turn/interrupt')).toEqual([worker]);
    expect(warnings).toEqual([expect.stringContaining('the sub-agent "/root/worker"')]);
    expect(codex.conversation.over.isOpen).toBe(true);
  });

  test('is given, in a new turn, a steer that Codex refused as that turn was ending', async () => {
    const codex = await fedCodex({replies: {'turn/steer': refusing('no active turn to steer')}});
    const {warnings} = await codex.feed(activity('started'), begins, {action: 'steer', text: 'Hurry'}, leaves);
    expect(codex.paramsOf('turn/start')[1]).toMatchObject({input: [{text: 'Hurry'}]});
    expect(warnings).toEqual([]);
  });

  test('waits a while for one that was only sent a message', async () => {
    const codex = await fedCodex();
    await codex.feed(activity('started'), begins, ends(), activity('interacted'), leaves);
    expect(codex.history.isDecided).toBe(false);
    expect(await codex.feed({action: 'probe'})).toMatchObject({ok: true, text: 'Begun.', warnings: []});
  });

  test.each([
    ['one that was over before the item that names it', [begins, ends(), activity('started')]],
    ['one that was closed', [activity('started'), begins, ['thread/closed', {threadId: 'worker'}]]],
    ["a thread of Codex's own", [begins]],
  ])('does not wait for %s', async (_, steps) => {
    expect(await outcomeOf(steps, leaves)).toMatchObject({ok: true, warnings: []});
  });
});
