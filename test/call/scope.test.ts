// Whatever goes wrong in a stage or in a release, the call has one outcome and leaves nothing.
import {mkdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {execaSync} from 'execa';
import pMap from 'p-map';
import {expect, onTestFinished, test, vi} from 'vitest';
import {Scope} from '../../src/call/scope.js';
import {STAGES} from '../../src/call/stages/index.js';
import {scratchFolder} from '../rig/command.js';
import {processesIn} from '../rig/real-agents.js';
import {standIn} from '../rig/stand-in.js';

const bug = () => {
  throw new Error('A bug');
};
const DAEMON = 'setsid sleep 120 </dev/null >/dev/null 2>&1 &';

function repositoryIn(folder) {
  const cwd = join(folder, 'project');
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'a.txt'), 'a');
  const git = (...args) => execaSync('git', ['-c', 'user.name=A', '-c', 'user.email=a@example.com', ...args], {cwd});
  git('init', '-q');
  git('add', '.');
  git('commit', '-qm', 'First');
  return cwd;
}

/** Runs a call with every stage up to the check, in a bridge with a queue. Its commands and its agent each leave a daemon. */
async function runWith({stages, prompt = 'Done', label} = {}) {
  const folder = scratchFolder();
  const stateDir = join(folder, 'state');
  const bridge = standIn('journal/obeys-and-stays', {stages, stateDir, maxConcurrent: 1, authorize: () => true});
  const call = bridge.start({
    provider: 'codex',
    prompt,
    label,
    cwd: repositoryIn(folder),
    permissions: 'full',
    worktree: true,
    prepare: DAEMON,
    check: DAEMON,
    signal: new AbortController().signal,
  });
  const outcomes = [];
  call.on('event', event => event.type === 'outcome' && outcomes.push(event.outcome));
  const outcome = await call.outcome;
  expect(outcomes).toEqual([outcome]);
  expect(outcome.process.range).toBe('empty');
  expect((await bridge.list()).filter(({state}) => state !== 'settled')).toEqual([]);
  await bridge.close();
  expect(processesIn(folder)).toEqual([]);
  return outcome;
}

// `test/tasks/faults.test.ts` has the later ones.
const NAMES = ['checkout', 'prepare', 'turn', 'check'];
const withStage = (name, change) => ({...STAGES, [name]: {...STAGES[name], run: change(STAGES[name].run)}});

test.each(NAMES)('a throw as the stage %s begins fails the call', async name => {
  const outcome = await runWith({stages: withStage(name, () => async () => bug())});
  expect(outcome.error).toMatchObject({reason: 'internal', message: expect.stringContaining('A bug')});
});

test.each(NAMES)('a throw as the stage %s ends is told, and costs no answer that was given', async name => {
  const outcome = await runWith({stages: withStage(name, run => scope => run(scope).then(bug))});
  if (NAMES.indexOf(name) < NAMES.indexOf('turn')) expect(outcome.error).toMatchObject({reason: 'internal'});
  else
    expect(outcome).toMatchObject({
      ok: true,
      text: 'Done',
      warnings: expect.arrayContaining(['The bridge failed: A bug']),
    });
});

test('a turn that returns with no verdict fails the call', async () => {
  const {error} = await runWith({stages: withStage('turn', () => async () => {})});
  expect(error).toMatchObject({reason: 'internal', message: expect.stringContaining('no verdict')});
});

test('a throw in mid-turn fails the call, and keeps the text', async () => {
  const midTurn = run => scope =>
    Promise.race([
      run(scope),
      new Promise(resolve => scope.log.observe(({type}) => type === 'text' && resolve())).then(bug),
    ]);
  const outcome = await runWith({stages: withStage('turn', midTurn), prompt: 'hold'});
  expect(outcome).toMatchObject({text: 'Half', error: {reason: 'internal'}});
});

/** Runs one sound call, and then one for each use that it made of this method of a scope, with that use replaced. */
async function withEachUseOf(method, replace) {
  const sound = Scope.prototype[method];
  const uses = new Map();
  const spy = vi.spyOn(Scope.prototype, method).mockImplementation(function (argument) {
    const {label} = this.spec;
    const nth = uses.get(label) ?? 0;
    uses.set(label, nth + 1);
    return label === String(nth) ? replace(argument, sound.bind(this)) : sound.call(this, argument);
  });
  onTestFinished(() => spy.mockRestore());
  expect(await runWith({label: 'sound'})).toMatchObject({ok: true, text: 'Done'});
  const labels = Array.from({length: uses.get('sound')}, (_, nth) => String(nth));
  return pMap(labels, label => runWith({label}), {concurrency: 4});
}

test('a throw at each wait, from the admission to the check, fails the call', async () => {
  const outcomes = await withEachUseOf('until', work => bug(work.catch(() => {})));
  expect(outcomes.length).toBeGreaterThanOrEqual(11);
  for (const {error} of outcomes) expect(error.message).toContain('A bug');
});

test('a throw once each thing is acquired fails the call', async () => {
  const outcomes = await withEachUseOf('defer', (release, defer) => bug(defer(release)));
  expect(outcomes.length).toBeGreaterThanOrEqual(11);
  for (const {error} of outcomes) expect(error).toMatchObject({reason: 'internal'});
});

test('a throw in place of each release costs neither the answer nor the empty range', async () => {
  const leaked = [];
  // The test must not leave what that release would have freed, such as the deadline's timer.
  onTestFinished(() => Promise.all(leaked.map(release => release())));
  const outcomes = await withEachUseOf('defer', (release, defer) =>
    defer(budget => bug(leaked.push(() => release(budget)))),
  );
  // Only the prepare command's release comes before the turn. No check runs beside an agent that was not ended.
  expect(outcomes.filter(({ok, text}) => !ok || text !== 'Done')).toMatchObject([
    {error: {reason: 'internal'}},
    {text: 'Done', error: {code: 'CHECK_FAILED'}},
  ]);
});

test('a release that never ends is left behind', async () => {
  const hangs = run => scope => {
    scope.defer(() => new Promise(() => {}));
    return run(scope);
  };
  expect(await runWith({stages: withStage('turn', hangs)})).toMatchObject({ok: true, text: 'Done'});
});

test('releases run last first, with one budget', async () => {
  const released = [];
  const noting = run => scope => {
    for (const name of ['first', 'second']) scope.defer(budget => released.push([name, budget]));
    return run(scope);
  };
  await runWith({stages: withStage('turn', noting)});
  expect(released.map(([name]) => name)).toEqual(['second', 'first']);
  expect(released[0][1]).toBe(released[1][1]);
});
