import assert from 'node:assert/strict';
import {randomUUID} from 'node:crypto';
import {existsSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import type {Outcome} from '../outcome/outcome.js';
import {assertEnding, type Check, type Trial, until} from './conformance-trial.js';

const SCHEMA = {
  type: 'object',
  properties: {count: {type: 'number'}},
  required: ['count'],
  additionalProperties: false,
};

/** What a provider must do for each feature that it claims. Markers are unique, since cases may share a model. */
export const featureChecks: Check[] = [
  {
    name: 'a resumed call continues the conversation',
    needs: 'resume',
    async run(trial) {
      const [earlier, later] = [randomUUID(), randomUUID()];
      const first = await trial.complete(trial.prompts.say(earlier));
      assert.ok(first.sessionId, 'No session was reported.');
      const second = await trial.complete(trial.prompts.say(later), {resume: first.sessionId});
      assert.equal(second.text, later);
      trial.assertModelSaw(earlier, later);
    },
  },
  {
    name: 'an unknown session is never a fresh start',
    needs: 'resume',
    async run(trial) {
      assertEnding(await trial.run(trial.prompts.say('hello'), {resume: randomUUID()}), 'failed', 'SESSION_NOT_FOUND');
    },
  },
  {
    name: 'a steer reaches the running turn',
    needs: 'steer',
    async run(trial) {
      const marker = randomUUID();
      const command = 'touch begun; until [ -e released ]; do sleep 0.5; done';
      const watched = trial.start(trial.prompts.run(command), {permissions: 'full'});
      await until(watched, 'the command began', () => existsSync(join(trial.cwd, 'begun')));
      assert.ok(watched.call.steer(trial.prompts.say(marker)), 'The turn was over before the steer.');
      writeFileSync(join(trial.cwd, 'released'), '');
      assertEnding(await watched.call.outcome, 'completed');
      trial.assertModelSaw(marker);
    },
  },
  {
    name: 'an answer that meets the schema is structured',
    needs: 'schema',
    async run(trial) {
      const {say, sayJson = say} = trial.prompts;
      const outcome = await trial.complete(sayJson('{"count":3}'), {schema: SCHEMA});
      assert.deepEqual(outcome.structured, {count: 3});
    },
  },
  {
    name: 'an answer that misses the schema is invalid and keeps its text',
    needs: 'schema',
    async run(trial) {
      const outcome = await trial.run(trial.prompts.say('three'), {schema: SCHEMA});
      assertEnding(outcome, 'failed', 'OUTPUT_INVALID');
      assert.match(outcome.text, /three/);
    },
  },
  {
    name: 'an approved command runs',
    needs: 'approvals',
    async run(trial) {
      const outcome = await decideOnCommand(trial, true);
      assert.deepEqual(outcome.denials, []);
    },
  },
  {
    name: 'a denied command does not run, is listed once, and the turn goes on',
    needs: 'approvals',
    async run(trial) {
      const outcome = await decideOnCommand(trial, false);
      assert.equal(outcome.denials.length, 1);
    },
  },
  {
    name: 'the chosen model is asked',
    needs: 'model',
    async run(trial) {
      const marker = randomUUID();
      const model = trial.otherModel ?? `model-${randomUUID()}`;
      await trial.complete(trial.prompts.say(marker), {model});
      trial.assertModelSaw(marker, JSON.stringify(model));
    },
  },
  {
    name: 'instructions reach the model',
    needs: 'instructions',
    async run(trial) {
      const instructions = `Sign as ${randomUUID()}.`;
      await trial.complete(trial.prompts.say('hello'), {instructions});
      trial.assertModelSaw(instructions);
    },
  },
];

async function decideOnCommand(trial: Trial, isAllowed: boolean): Promise<Outcome> {
  assert.ok(trial.prompts.askToRun, 'This case needs `prompts.askToRun`. Pass it to conformance().');
  const asked: string[] = [];
  const outcome = await trial.complete(trial.prompts.askToRun('touch approved'), {
    permissions: 'workspace-write',
    onApproval({detail}) {
      asked.push(detail);
      return isAllowed;
    },
  });
  assert.match(asked.join('\n'), /touch approved/, 'The host was not shown the command.');
  assert.equal(existsSync(join(trial.cwd, 'approved')), isAllowed, "The agent went against the host's decision.");
  return outcome;
}
