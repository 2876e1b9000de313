import {beforeAll, expect, test} from 'vitest';
import {findingsOf} from '../../tools/simulate/checks.js';
import {simulate, type Tally, worldOf, worldsOf} from '../../tools/simulate/run.js';
import {simulateSessions} from '../../tools/simulate/sessions/index.js';
import {simulateTasks} from '../../tools/simulate/tasks/index.js';
import {simulateWaits} from '../../tools/simulate/waits/index.js';
import {cases} from '../fuzz/seed.js';

const INVARIANTS = [
  'Total',
  'Bounded',
  'The answer survives',
  'First verdict wins',
  'No guessing',
  'No bystanders',
  'The host is unharmed',
  'ok is earned',
  'A lower level is never looser',
  "The user's work is never lost",
];

let shortRun: Tally;
let tasks: Tally;
// Not in a test, whose running out of time would pass for a broken invariant.
beforeAll(async () => {
  shortRun = await simulate('short', cases(1000).numRuns);
  tasks = await simulateTasks('short', cases(500).numRuns);
}, 300_000);

test.each(INVARIANTS)('simulated calls keep the invariant: %s', name => {
  const {findings} = shortRun;
  expect(findings.filter(({invariant}) => invariant === name).slice(0, 3)).toEqual([]);
});

test('simulated calls keep the invariant: What lands is what passed', () => {
  expect(tasks.findings.slice(0, 3)).toEqual([]);
});

test('simulated tasks are killed at every stage, and end in every way', () => {
  const kills = ['checkout', 'turn', 'check', 'review', 'rebase', 'land'].map(stage => `kill in ${stage}`);
  const failures = ['REVIEW_FAILED findings', 'REVIEW_FAILED unreviewed', 'CHECK_FAILED stuck', 'LAND_FAILED conflict'];
  expect(Object.keys(tasks.counts)).toEqual(
    expect.arrayContaining([...kills, ...failures.map(each => `call: ${each}`)]),
  );
});

test('simulated calls that wait keep to their bound, to the jobs and to each pause', async () => {
  const {counts, findings} = await simulateWaits('short', 100);
  expect(findings).toEqual([]);
  const endings = ['ok', 'crashed', 'TOOL_TIMEOUT wait', 'RATE_LIMITED quota'].map(each => `call: ${each}`);
  expect(Object.keys(counts)).toEqual(expect.arrayContaining([...endings, 'the machine slept']));
});

test('simulated sessions leave no process and forget no turn, whatever strikes them', async () => {
  const {counts, findings} = await simulateSessions('short', 50);
  expect(findings).toEqual([]);
  const endings = ['kept', 'TOOL_TIMEOUT', 'CANCELLED', 'AGENT_EXITED'].map(each => `turn: ${each}`);
  expect(Object.keys(counts)).toEqual(expect.arrayContaining([...endings, 'the host was killed']));
});

test('they end in every way, and nothing else is found', () => {
  const {counts, findings} = shortRun;
  const endings = ['ok', 'TOOL_TIMEOUT', 'TEARDOWN_FAILED', 'CANCELLED', 'HOST_LOST', 'CHECK_FAILED', 'AGENT_EXITED'];
  expect(Object.keys(counts)).toEqual(expect.arrayContaining(endings));
  for (const feature of ['a worker', 'changes', 'a check', 'a fallback'])
    expect(counts[`with ${feature}`]).toBeGreaterThan(20);
  expect(findings).toEqual([]);
});

test('a world repeats exactly from its seed, whatever ran before it', async () => {
  const storiesOf = async numbers => {
    const stories = {};
    // The folder that stands in for a repository is made anew for each run.
    for await (const [number, {facts, stored}] of worldsOf('again', numbers))
      stories[number] = JSON.stringify([facts, [...stored]]).replace(/simulated-\w{6}/g, '');
    return stories;
  };
  const numbers = Array.from({length: 20}, (_, number) => number);
  const stories = await storiesOf(numbers);
  expect(await storiesOf(numbers.toReversed())).toEqual(stories);
  expect(stories[1]).not.toEqual(stories[0]);
});

test('a teardown that throws still reads what the agent has written', async () => {
  const {callers} = await worldOf('1', 11_962);
  const [{plan, seen}] = callers;
  // In this world the agent writes in the very millisecond of the cancel.
  expect([plan.bug, seen.outcome.turn, seen.outcome.text]).toEqual(['scan-throws', 'cancelled', '\x000\x001']);
});

test('a dead host whose start could not be read is not taken for the next process with its pid', async () => {
  const world = await worldOf('1', 18_240);
  expect(world.plan).toMatchObject({table: {kind: 'unreadable', from: 1}, crash: {settledBy: 'command'}});
  expect(world.stored.size).toBeGreaterThan(0);
  expect(findingsOf(world)).toEqual([]);
});

test('a dead host has no outcome stored after a command has given up on the locked journal', async () => {
  const world = await worldOf('1', 63_604);
  expect(world.plan).toMatchObject({journal: {kind: 'locked', to: 3923}, crash: {settledBy: 'both'}});
  expect(world.told).not.toEqual([]);
  expect(findingsOf(world)).toEqual([]);
});
