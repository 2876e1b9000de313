// Whatever goes wrong in a step or in a release, the call has one outcome and leaves nothing.
import {join} from 'node:path';
import {expect, onTestFinished, test} from 'vitest';
import {scratchFolder} from '../rig/command.js';
import {processesIn} from '../rig/real-agents.js';
import {standIn} from '../rig/stand-in.js';

const bug = () => {
  throw new Error('A bug');
};

/** Runs a call that uses every step. Its prepare command and its agent each leave a daemon. */
async function runWith(changeSteps, prompt = 'Done') {
  const cwd = scratchFolder();
  const bridge = standIn('journal/obeys-and-stays', {
    changeSteps,
    stateDir: join(cwd, 'state'),
    maxConcurrent: 1,
    authorize: () => true,
  });
  const prepare = 'setsid sleep 120 </dev/null >/dev/null 2>&1 &';
  const call = bridge.start({
    provider: 'codex',
    prompt,
    cwd,
    prepare,
    teardownMs: 1000,
    signal: new AbortController().signal,
  });
  const outcomes = [];
  call.on('event', event => event.type === 'outcome' && outcomes.push(event.outcome));
  const outcome = await call.outcome;
  expect(outcomes).toEqual([outcome]);
  expect(outcome.process.range).toBe('empty');
  expect(processesIn(cwd)).toEqual([]);
  expect((await bridge.list()).filter(({state}) => state !== 'settled')).toEqual([]);
  return outcome;
}

const STEPS = ['deadline', 'admit', 'retry', 'slot', 'prepare', 'authorize', 'agent'];
const EACH = STEPS.map((name, index) => [name, index] as const);
const withStep = (index, change) => steps => {
  expect(steps).toHaveLength(STEPS.length);
  return steps.with(index, change(steps[index]));
};

test.each(EACH)('a throw as the step %s begins fails the call', async (_, index) => {
  const outcome = await runWith(withStep(index, () => async () => bug()));
  expect(outcome.error).toMatchObject({reason: 'internal', message: expect.stringContaining('A bug')});
});

test.each(EACH.slice(0, -1))('a throw once the step %s holds what it needs fails the call', async (_, index) => {
  const outcome = await runWith(withStep(index, step => scope => step(scope, bug)));
  expect(outcome.error).toMatchObject({reason: 'internal'});
});

test('a throw in mid-turn fails the call, and keeps the text', async () => {
  const midTurn = step => (scope, next) =>
    Promise.race([
      step(scope, next),
      new Promise(resolve => scope.log.observe(({type}) => type === 'text' && resolve())).then(bug),
    ]);
  const outcome = await runWith(withStep(STEPS.length - 1, midTurn), 'hold');
  expect(outcome).toMatchObject({text: 'Half', error: {reason: 'internal'}});
});

/** The steps, with the `nth` release of the call replaced. `count` is how many there have been. */
function withRelease(nth: number, replace) {
  const seen = {count: 0};
  const intercept = scope => {
    if (Object.hasOwn(scope, 'defer')) return scope;
    const [defer, child] = [scope.defer.bind(scope), scope.child.bind(scope)];
    scope.defer = release => defer(seen.count++ === nth ? replace(release) : release);
    scope.child = spec => intercept(child(spec));
    return scope;
  };
  return {seen, steps: withStep(0, step => (scope, next) => step(intercept(scope), next))};
}

test('a throw in place of each release costs neither the answer nor the empty range', async () => {
  const {seen, steps} = withRelease(-1, undefined);
  expect(await runWith(steps)).toMatchObject({ok: true, text: 'Done'});
  expect(seen.count).toBeGreaterThanOrEqual(11);
  const failing = Array.from({length: seen.count}, (_, nth) => {
    const leaked = [];
    // The test must not leave what that release would have freed, such as the deadline's timer.
    onTestFinished(() => Promise.all(leaked.map(release => release())));
    return withRelease(nth, release => budget => bug(leaked.push(() => release(budget)))).steps;
  });
  const outcomes = await Promise.all(failing.map(each => runWith(each)));
  // Only the prepare command's release comes before the turn.
  expect(outcomes.filter(({ok, text}) => !ok || text !== 'Done')).toMatchObject([{error: {reason: 'internal'}}]);
});

test('a release that never ends is left behind', async () => {
  const hangs = step => (scope, next) => {
    scope.defer(() => new Promise(() => {}));
    return step(scope, next);
  };
  expect(await runWith(withStep(STEPS.length - 1, hangs))).toMatchObject({ok: true, text: 'Done'});
});

test('releases run last first, with one budget', async () => {
  const released = [];
  const noting = step => (scope, next) => {
    for (const name of ['first', 'second']) scope.defer(budget => released.push([name, budget]));
    return step(scope, next);
  };
  await runWith(withStep(STEPS.length - 1, noting));
  expect(released.map(([name]) => name)).toEqual(['second', 'first']);
  expect(released[0][1]).toBe(released[1][1]);
});
