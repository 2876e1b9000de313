import assert from 'node:assert/strict';
import {existsSync} from 'node:fs';
import {join} from 'node:path';
import type {Frame} from '../outcome/facts.js';
import {assertEnding, type Check, type Trial} from './conformance-trial.js';

const NUMBER = {type: 'number'};

/** What makes `ok` mean that the work was done. A case with a `prompt` is left out unless that prompt is given. */
export const endingChecks: Check[] = [
  {
    name: 'a healthy call has no warning',
    async run(trial) {
      const outcome = await trial.complete(trial.prompts.run('echo healthy'), {permissions: 'full'});
      assert.deepEqual(outcome.warnings, []);
    },
  },
  {
    name: 'an answer in two parts is whole',
    prompt: 'sayInParts',
    async run(trial) {
      const outcome = await trial.complete(trial.prompts.sayInParts?.('First half,', 'second half.') ?? '');
      assert.match(outcome.text, /^First half,\s*second half\.$/);
    },
  },
  {
    name: 'a prompt that a hook stopped is not ok',
    prompt: 'blocked',
    async run(trial) {
      const outcome = await trial.run(trial.prompts.blocked?.() ?? '', {permissions: 'full'});
      assertEnding(outcome, 'failed', 'TURN_FAILED');
      assert.equal(outcome.error?.reason, 'blocked');
    },
  },
  {
    name: 'a passing rate limit is not taken for a used-up quota',
    prompt: 'rateLimited',
    async run(trial) {
      const outcome = await trial.run(trial.prompts.rateLimited?.() ?? '');
      assertEnding(outcome, 'failed', 'RATE_LIMITED');
      assert.notEqual(outcome.error?.reason, 'quota');
    },
  },
  {
    name: 'work that was left for later is done, or a warning names it',
    prompt: 'leaveForLater',
    async run(trial) {
      const prompt = trial.prompts.leaveForLater?.('sleep 1; touch late') ?? '';
      const outcome = await trial.complete(prompt, {permissions: 'full'});
      assert.ok(existsSync(join(trial.cwd, 'late')) || outcome.warnings.length > 0, 'The work was cut off in silence.');
    },
  },
  {
    name: 'a schema whose root is an array is met',
    needs: 'schema',
    run: trial => assertMet(trial, {type: 'array', items: NUMBER}, [1, 2]),
  },
  {
    name: 'a schema with an optional field is met',
    needs: 'schema',
    run: trial => assertMet(trial, {type: 'object', properties: {a: NUMBER, b: NUMBER}, required: ['a']}, {a: 1}),
  },
];

async function assertMet(trial: Trial, schema: Frame, value: unknown): Promise<void> {
  const {say, sayJson = say} = trial.prompts;
  const outcome = await trial.complete(sayJson(JSON.stringify(value)), {schema});
  assert.deepEqual(outcome.structured, value);
}
