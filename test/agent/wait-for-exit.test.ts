/** @module-tag portable */
import {setImmediate as nextTurn} from 'node:timers/promises';
import {expect, test} from 'vitest';
import {WaitForExit} from '../../src/agent/wait-for-exit.js';
import {Latch, systemClock} from '../../src/base/clock.js';

/** Waits for an idle agent, up to the look at its range. Gives the way to end that look, and the signals sent. */
async function lookingAtIdleAgent() {
  const [asked, scan, over] = [new Latch(), new Latch(), new Latch()];
  over.open();
  const signals = [];
  const look = () => asked.open() ?? scan.opened;
  const child = {pid: 7, stdin: {end() {}}, exit: new Latch(), range: {look}, signalGroup: name => signals.push(name)};
  const step = new WaitForExit(child, {ask: async () => true, afterLeaving: async () => 'idles', over}, systemClock);
  void step.run();
  await asked.opened;
  async function show(members) {
    scan.open({members});
    await nextTurn();
    return signals;
  }
  return {step, show};
}

const AGENT = {pid: 7, group: 7};

test('an idle agent is killed once nothing is left outside its group', async () => {
  const {show} = await lookingAtIdleAgent();
  expect(await show([AGENT])).toEqual(['SIGKILL']);
});

test('a look that outlasts the wait leaves the agent its time after SIGTERM', async () => {
  const {step, show} = await lookingAtIdleAgent();
  step.end();
  expect(await show([AGENT])).toEqual([]);
});
