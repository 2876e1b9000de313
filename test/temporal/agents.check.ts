// The real agents, on workers that share only the server, the store and the scripted model.
import {readdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {describe, expect, onTestFinished, test, vi} from 'vitest';
import {folderStore, readOutcome} from '../../src/integrations/temporal/index.js';
import {startScriptedModel} from '../../src/testing/index.js';
import {agentsOn, PATIENCE, savesIn, untilSaved, withServer} from './rig.js';

const temporal = withServer();
const QUICKLY = {lostAfterMs: 4000};

/** The model edits a file, stalls until the call has moved `moves` times, and then edits another. */
async function stalling(provider, {moves = 1, options = QUICKLY} = {}) {
  const model = await startScriptedModel({
    respond({userMessages, toolOutputs}) {
      const moved = userMessages.join().split('has moved').length - 1;
      if (userMessages.at(-1).includes('Go on.'))
        return toolOutputs.length === 2 ? {run: 'cat second.txt'} : {say: toolOutputs.at(-1)};
      if (toolOutputs.length === 0 && moved === 0) return {run: 'echo one > first.txt; echo MARK_$((6 * 7))'};
      if (moved < moves) return {hold: 'Now I'};
      return toolOutputs.some(output => output.includes('one\ntwo'))
        ? {say: 'Done.'}
        : {run: 'echo two > second.txt; cat first.txt second.txt'};
    },
  });
  onTestFinished(() => model.close());
  const fleet = temporal.fleetOf(model);
  const first = await fleet.add();
  const handle = await fleet.start({provider, prompt: 'Work.', permissions: 'workspace-write'}, options);
  const saved = await untilSaved(fleet, 1, '+one', 'MARK_42');
  return {model, fleet, first, handle, saved};
}

const BOTH_EDITS = {ok: true, text: 'Done.', changes: {files: [{path: 'first.txt'}, {path: 'second.txt'}]}};

function expectSameConversation(outcome, {model, saved, fleet}) {
  expect(outcome).toMatchObject({...BOTH_EDITS, sessionId: saved.session.id, commit: saved.work.commit, warnings: []});
  expect(model.requests.at(-1).toolOutputs[0]).toContain('MARK_42');
  const origin = join(fleet.folder, 'origin');
  writeFileSync(join(fleet.folder, 'patch'), outcome.patch);
  fleet.git(origin, 'apply', '../patch');
  expect(readdirSync(origin).sort()).toEqual(['.git', 'README', 'first.txt', 'second.txt']);
  for (const {home} of fleet.machines) expect(fleet.git(join(home, 'clone'), 'status', '--short')).toBe('');
}

describe.each(['codex', 'claude-code'])('%s', provider => {
  test('a worker is killed after an edit, another finishes the conversation, and a third goes on with it', async () => {
    const call = await stalling(provider);
    const {fleet, first, handle, model} = call;
    const second = await fleet.add();
    first.worker.kill('SIGKILL');
    const outcome = await handle.result();
    expectSameConversation(outcome, call);
    expect([agentsOn(first), Object.keys(savesIn(fleet)).length]).toEqual([[], 1]);

    second.worker.kill();
    await Promise.all([second.exit, fleet.add()]);
    const sequel = await fleet.start({provider, prompt: 'Go on.', resume: outcome.sessionId});
    expect(await sequel.result()).toMatchObject({ok: true, text: expect.stringContaining('two'), patch: outcome.patch});
    expect(model.requests.at(-1).toolOutputs[0]).toContain('MARK_42');
  });

  test('a frozen worker that wakes ends its agent, and spoils nothing', async () => {
    const call = await stalling(provider);
    const {fleet, first, handle} = call;
    await fleet.add();
    first.worker.kill('SIGSTOP');
    const outcome = await handle.result();
    expect(agentsOn(first)).not.toEqual([]);

    first.worker.kill('SIGCONT');
    // Its last act is a save under its own key.
    await untilSaved(fleet, 1, '+one');
    await vi.waitFor(() => expect(agentsOn(first)).toEqual([]), PATIENCE);
    expectSameConversation(outcome, call);
    expect(Object.values(savesIn(fleet)).flatMap(save => save.outcome ?? [])).toEqual([outcome]);
  });

  test('a worker that is stopped hands the call on at once, and takes it back later', async () => {
    const call = await stalling(provider, {moves: 2, options: {lostAfterMs: 600_000}});
    const {fleet, first, handle} = call;
    const second = await fleet.add();
    first.worker.kill('SIGTERM');
    expect(await first.exit).toEqual([0, null]);
    expect([
      agentsOn(first),
      fleet.git(join(first.home, 'clone'), 'worktree', 'list').trim().split('\n').length,
    ]).toEqual([[], 1]);
    await untilSaved(fleet, 2, '+one', 'has moved');
    await fleet.add(4, first.home);
    second.worker.kill('SIGTERM');
    expectSameConversation(await handle.result(), call);
  });

  test('a cancel ends the agent before the workflow closes, and keeps the text and the patch', async () => {
    const {first, handle, fleet} = await stalling(provider, {options: {lostAfterMs: 600_000}});
    await vi.waitFor(() => expect(Object.values(savesIn(fleet))[0].checkpoint.past.text).toBe('Now I'), PATIENCE);
    const beat = async () =>
      JSON.parse((await handle.describe()).raw.pendingActivities[0].heartbeatDetails.payloads[0].data);
    await vi.waitFor(async () => expect(await beat()).toMatchObject({state: 'running', provider}), PATIENCE);
    await handle.cancel();
    await expect(handle.result()).rejects.toMatchObject({cause: {name: 'CancelledFailure'}});
    expect(agentsOn(first)).toEqual([]);
    const {events} = await handle.fetchHistory();
    const {details} = events.find(
      event => event.activityTaskCanceledEventAttributes,
    ).activityTaskCanceledEventAttributes;
    const outcome = JSON.stringify(details.payloads.map(({data}) => String(data)));
    for (const part of ['cancelled', 'Now I', '+one']) expect(outcome).toContain(part);
  });

  test('an answer of 5 MiB comes by reference, and the agent runs once', async () => {
    const answer = 'word '.repeat(2 ** 20).trim();
    const model = await startScriptedModel({respond: () => ({say: answer})});
    onTestFinished(() => model.close());
    const fleet = temporal.fleetOf(model);
    await fleet.add();
    const outcome = await (await fleet.start({provider, prompt: 'Say it all.'})).result();
    expect(outcome).toMatchObject({
      ok: true,
      text: answer.slice(0, 16_000),
      warnings: [expect.stringContaining('readOutcome')],
    });
    expect((await readOutcome(outcome, folderStore(fleet.store))).text === answer).toBe(true);
    expect(model.requests).toHaveLength(1);
  });

  test('a call outlasts a restart of the server, with the agent that it had', async () => {
    const model = await startScriptedModel({
      respond: ({toolOutputs}) =>
        toolOutputs.length > 0 ? {say: 'Done.'} : {run: `until [ -e ${fleet.folder}/go ]; do sleep 0.1; done`},
    });
    onTestFinished(() => model.close());
    const fleet = temporal.fleetOf(model);
    await fleet.add();
    const {workflowId} = await fleet.start({provider, prompt: 'Wait.', permissions: 'full'});
    await model.waitForRequest();
    await temporal.server.restart();
    writeFileSync(join(fleet.folder, 'go'), '');
    expect(await temporal.server.client.workflow.getHandle(workflowId).result()).toMatchObject({
      ok: true,
      text: 'Done.',
    });
    expect(model.requests).toHaveLength(2);
  });
});
