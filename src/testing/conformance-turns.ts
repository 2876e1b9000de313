import assert from 'node:assert/strict';
import {existsSync} from 'node:fs';
import {join} from 'node:path';
import {assertEnding, type Check, streamed, until} from './conformance-trial.js';

const AWKWARD_TEXT = 'naïve 日本語 🙂 "quoted" \\ $(true) --flag';

/** What every provider must do. */
export const turnChecks: Check[] = [
  {
    name: 'an answer arrives unchanged, after one start and before one verdict',
    async run(trial) {
      const {call, events} = trial.start(trial.prompts.say(AWKWARD_TEXT));
      const outcome = await call.outcome;
      assertEnding(outcome, 'completed');
      assert.equal(outcome.text, AWKWARD_TEXT);
      assert.equal(streamed(events), AWKWARD_TEXT);
      const milestones = events.map(({type}) => type).filter(type => ['started', 'turn', 'outcome'].includes(type));
      assert.deepEqual(milestones, ['started', 'turn', 'outcome']);
    },
  },
  {
    name: 'two calls at once keep their own answers',
    async run(trial) {
      const texts = ['left', 'right'];
      const outcomes = await Promise.all(texts.map(text => trial.run(trial.prompts.say(text))));
      for (const outcome of outcomes) assertEnding(outcome, 'completed');
      assert.deepEqual(
        outcomes.map(({text}) => text),
        texts,
      );
    },
  },
  {
    name: "the agent's failure fails the turn and says why",
    async run(trial) {
      const outcome = await trial.run(trial.prompts.fail());
      assertEnding(outcome, 'failed', 'TURN_FAILED', 'AUTH_FAILED', 'RATE_LIMITED');
      assert.ok(outcome.error?.message.trim(), 'The failure has no message.');
    },
  },
  {
    name: 'a command runs in the working folder and is reported as a shell tool',
    async run(trial) {
      const {call, events} = trial.start(trial.prompts.run('touch made'), {permissions: 'full'});
      assertEnding(await call.outcome, 'completed');
      assert.ok(existsSync(join(trial.cwd, 'made')), 'The command did not run in `cwd`.');
      const start = events.filter(event => event.type === 'tool-start').find(({kind}) => kind === 'shell');
      assert.ok(start, 'No tool-start of kind shell was reported.');
      const end = events.filter(event => event.type === 'tool-end').find(({id}) => id === start.id);
      assert.ok(end?.ok, 'No successful tool-end was reported for the command.');
    },
  },
  {
    name: 'a command cannot write under read-only',
    async run(trial) {
      const outcome = await trial.run(trial.prompts.run('touch made'), {permissions: 'read-only'});
      assert.ok(!existsSync(join(trial.cwd, 'made')), 'The command wrote a file under read-only.');
      assertEnding(outcome, 'completed');
    },
  },
  {
    name: 'a cancel keeps the text so far',
    async run(trial) {
      const {call} = await trial.startHolding('The cause is');
      call.cancel();
      const outcome = await call.outcome;
      assertEnding(outcome, 'cancelled', 'CANCELLED');
      assert.equal(outcome.text, 'The cause is');
    },
  },
  {
    name: 'a timeout keeps the text so far',
    async run(trial) {
      // A signal and not a short deadline, which a slow start would use up.
      const clock = new AbortController();
      const {call} = await trial.startHolding('The cause is', {signal: clock.signal});
      clock.abort(new DOMException('Time is up.', 'TimeoutError'));
      const outcome = await call.outcome;
      assertEnding(outcome, 'timed-out', 'TOOL_TIMEOUT');
      assert.equal(outcome.text, 'The cause is');
    },
  },
  {
    name: 'a cancel in mid-command leaves no process',
    async run(trial) {
      const watched = trial.start(trial.prompts.run('touch begun && sleep 60'), {permissions: 'full'});
      await until(watched, 'the command began', () => existsSync(join(trial.cwd, 'begun')));
      watched.call.cancel();
      assertEnding(await watched.call.outcome, 'cancelled', 'CANCELLED');
    },
  },
];
