/** @module-tag linux */
import {rm} from 'node:fs/promises';
import {dirname, join} from 'node:path';
import fc from 'fast-check';
import {expect, onTestFinished, test} from 'vitest';
import {codex} from '../../../providers/codex/index.js';
import {createBridge} from '../../../src/index.js';
import {codexBin} from '../../rig/real-agents.js';
import {put, setUpCodex, trustForHooks} from './real-codex.js';
import {eventsOf, framesOf, replies} from './replies.js';

const METHODS = /^(item\/(started|completed|agentMessage)|turn\/(plan|completed)|thread\/tokenUsage|error)/;
const orderOf = frames =>
  frames
    .filter(([method, {item}]) => METHODS.test(method) && item?.type !== 'userMessage')
    .map(([method, {item}]) => `${method} ${item?.type ?? ''}`);

test('Codex sends the frames of a random reply in the order that the property test assumes', async () => {
  const hasAll = ({responses}) => new Set(responses.map(({next}) => next)).size === 5;
  const [reply] = fc.sample(replies.filter(hasAll), {seed: 1, numRuns: 1});
  const {model, cwd} = await setUpCodex({
    async configure(cwd, config) {
      const hooks = {Stop: [{hooks: [{type: 'command', command: '! test -e go-on || { echo More >&2; exit 2; }'}]}]};
      await put(join(cwd, '../.codex/hooks.json'), JSON.stringify({hooks}));
      return config + (await trustForHooks(dirname(cwd)));
    },
    async respond() {
      const response = reply.responses[model.requests.length - 1];
      await (response.next === 'hook' ? put(join(cwd, 'go-on'), '') : rm(join(cwd, 'go-on'), {force: true}));
      return {events: eventsOf(response, `response-${model.requests.length}`)};
    },
  });
  const frames = [];
  const onFact = ({type, frame}) => type === 'frame-in' && frame.method && frames.push([frame.method, frame.params]);
  const args = ['-c', 'tools.update_plan.enabled=true'];
  const providers = [codex({bin: codexBin, args, env: model.env, inheritEnv: false})];
  const bridge = createBridge({providers, stateDir: false, onFact});
  onTestFinished(() => bridge.close());
  const outcome = await bridge.run({provider: 'codex', prompt: 'Go', cwd, permissions: 'full'});
  expect(orderOf(frames)).toEqual(orderOf(framesOf(reply)));
  expect(outcome).toMatchObject({ok: true, text: reply.answer, warnings: []});
});
