/** @module-tag linux */
import {readFileSync} from 'node:fs';
import pMap from 'p-map';
import {expect, onTestFinished, test} from 'vitest';
import {acp} from '../../../providers/acp/index.js';
import {claudeCode} from '../../../providers/claude-code/index.js';
import {codex} from '../../../providers/codex/index.js';
import {remarksOn} from '../../../src/cli/summary.js';
import {createBridge} from '../../../src/index.js';
import {liveIn} from '../../../tools/lived-in.js';
import {codexAcp} from '../../../tools/programs.js';
import {claudeBin, codexBin, processesIn, setUpModel} from '../../rig/real-agents.js';

/** A race in an agent's saving may need `SESSIONS=200` to show. */
const SESSIONS = Number(process.env.SESSIONS ?? 10);

/** Codex knows nothing of the scripted model, and its adapter passes that on. */
const remarks = outcome => remarksOn(outcome).filter(line => !line.includes('Model metadata'));

async function livedIn(events, hookSeconds?) {
  const {model, cwd} = await setUpModel();
  const log = await liveIn(model, events, hookSeconds);
  const agent = {env: {...model.env, CODEX_PATH: codexBin}, inheritEnv: false};
  const providers = [
    codex({...agent, bin: codexBin}),
    claudeCode({...agent, bin: claudeBin}),
    acp({...agent, bin: process.execPath, args: [codexAcp]}),
  ];
  const steps = [];
  const bridge = createBridge({providers, stateDir: false, onFact: ({step}) => step && steps.push(step)});
  onTestFinished(async () => {
    await bridge.close();
    expect(processesIn(model.home)).toEqual([]);
  });
  const run = (provider, prompt, more = {}) => bridge.run({provider, prompt, cwd, permissions: 'full', ...more});
  return {model, run, steps, hooks: () => readFileSync(log, 'utf8').split('\n').slice(0, -1)};
}

test.each(['codex', 'acp'])('%s is dismissed once its servers have gone, and reads as no stray', async provider => {
  const {run, steps, hooks} = await livedIn(['Stop']);
  // With this much time for each step, any other way out would be Codex's own exit.
  const outcome = await run(provider, 'SAY Done', {teardownMs: 600_000});
  expect(outcome).toMatchObject({ok: true, process: {exit: {signal: 'SIGKILL'}}});
  expect(new Set(outcome.process.reaped.map(({own}) => own))).toEqual(new Set([true]));
  expect([remarks(outcome), hooks().slice(0, 1)]).toEqual([[], ['Stop']]);
  // Codex may still be dying when its adapter has gone, and then gets a SIGTERM too.
  expect(steps.filter(step => step !== 'sigterm')).toEqual(['close-stdin']);
});

test.each(['codex', 'claude-code', 'acp'])("%s runs the user's end-of-session hook to its end", async provider => {
  const {run, hooks} = await livedIn(['SessionEnd'], provider === 'claude-code' ? 1.2 : 0.3);
  const outcome = await run(provider, 'SAY Done');
  expect([outcome.ok, remarks(outcome), hooks().slice(0, 1)]).toEqual([true, [], ['SessionEnd']]);
});

test('a teardown that is too short for that hook says so', async () => {
  const {run, hooks} = await livedIn(['SessionEnd']);
  const {warnings} = await run('codex', 'SAY Done', {teardownMs: 1500});
  expect([warnings, hooks()]).toEqual([[expect.stringContaining('end-of-session hook')], []]);
});

test.each(['codex', 'claude-code'])(`${SESSIONS} sessions of %s resume whole`, {timeout: 900_000}, async provider => {
  const {model, run} = await livedIn(['Stop']);
  const resumes = async n => {
    const {sessionId} = await run(provider, `RUN printf 'tool-%s-end' ${n}`);
    expect(await run(provider, `SAY again-${n}-end`, {resume: sessionId})).toMatchObject({ok: true, warnings: []});
    const request = model.requests.findLast(({userMessages}) => userMessages.at(-1).includes(`again-${n}-end`));
    // Once as the tool's output, and once as the answer, which is the last thing that a turn writes.
    expect(JSON.stringify(request.body).split(`tool-${n}-end`)).toHaveLength(3);
    model.requests.splice(0, model.requests.length - 50);
  };
  await pMap([...Array(SESSIONS).keys()], resumes, {concurrency: 2});
});
