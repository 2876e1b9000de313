import {spawn, spawnSync} from 'node:child_process';
import {mkdtempSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {describe, expect, onTestFinished, test, vi} from 'vitest';
import {systemClock} from '../../src/base/clock.js';
import {tearDown} from '../../src/process/ladder.js';
import {ScannedRange} from '../../src/process/posix/scanned-range.js';
import {Scanner} from '../../src/process/posix/scanner.js';
import {
  endAfterTest,
  jsonLines,
  launch,
  PATIENCE,
  pidsOf,
  script,
  sorted,
  stateOf,
  systemTable,
  TABLES,
} from '../rig/processes.js';
import {isAlive} from '../rig/stand-in.js';

const never = () => new Promise(() => {});

describe.each(TABLES)('with the $name table', ({name, table}) => {
  test('a descendant that keeps forking and exiting is ended before the range is called empty', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'hopper-'));
    // The hopper also stops when its file is gone.
    onTestFinished(() => rmSync(folder, {recursive: true}));
    // ps cannot show a process that lives for less than one of its runs. docs/limits.md states that limit.
    const lifeMs = name === 'ps' ? 250 : 20;
    for (let round = 0; round < 3; round++) {
      const file = join(folder, String(round));
      const isLocked = () => spawnSync('perl', ['-e', 'open F, shift; exit !flock F, 6', file]).status === 1;
      const {end} = await launch(table(), [script('parent'), `hopper=${file}=${lifeMs}`]);
      expect(isLocked()).toBe(true);
      expect(await end(5000)).toMatchObject({range: 'empty'});
      expect(isLocked()).toBe(false);
    }
  });

  test('a zombie that nobody collects is not a survivor', async () => {
    // The parent is outside the range, and never collects its marked child.
    const {child, token} = await launch(table(), [script('parent')]);
    const collector = `$| = 1; $pid = fork; exec "env", "SUBAGENT_BRIDGE_RANGES=${token}", "${process.execPath}", "-e", "setTimeout(Date, 120000)" unless $pid;
      print "[$$, $pid]\\n"; sleep 120`;
    const stranger = spawn('perl', ['-e', collector]);
    const [parent, member] = endAfterTest(await jsonLines(stranger.stdout)());
    await vi.waitFor(async () => expect(pidsOf((await child.range.look()).members)).toContain(member), PATIENCE);

    const finding = await tearDown({
      range: child.range,
      budget: {clock: systemClock, from: systemClock.now(), ms: 5000},
    });

    expect(finding).toMatchObject({range: 'empty', survivors: []});
    expect(pidsOf(finding.reaped)).toContain(member);
    expect([stateOf(parent), stateOf(member)]).toEqual(['S', 'Z']);
  });

  test('a name with spaces, brackets and a newline is read correctly', async () => {
    const {pids, end} = await launch(table(), [script('parent'), 'oddName']);
    const {rows} = await table().read([pids[1]]);
    expect(rows).toMatchObject([{pid: pids[1], group: pids[0], alive: true}]);
    const {reaped} = await end(5000);
    expect(reaped).toContainEqual({pid: pids[1], command: expect.stringMatching(/^a\) Z \(b(?:.|\\012)\[c\] d/s)});
  });
});

test("a stranger that is given a member's pid before the signal is left alone", async () => {
  const real = systemTable();
  let reused: number | undefined;
  const table = {
    ...real,
    async read(pids, interest) {
      const reading = await real.read(pids, interest);
      for (const row of reading.rows) if (row.pid === reused) row.startedAt += 10;
      return reading;
    },
    signal: vi.fn(),
  };
  const {child, pids} = await launch(table, [script('parent'), 'child']);
  const {members} = await child.range.look();
  expect(pidsOf(members)).toEqual(sorted(pids));
  reused = pids[1];
  await child.range.signal(members, 'SIGKILL');
  expect(table.signal.mock.calls).toEqual([[pids[0], 'SIGKILL']]);
});

describe('an unreadable process', () => {
  async function endHiding(choose) {
    const real = systemTable();
    let hidden: number | undefined;
    async function read(pids, interest) {
      const reading = await real.read(
        pids.filter(pid => pid !== hidden),
        interest,
      );
      if (pids.includes(hidden)) reading.unreadable.set(hidden, 'EACCES');
      return reading;
    }
    const {child, pids, end} = await launch({...real, read}, [script('parent'), 'daemon']);
    await child.range.look();
    hidden = choose(pids);
    return {hidden, finding: await end(2000)};
  }

  test('is no failure when it is a stranger', async () => {
    expect((await endHiding(() => process.ppid)).finding.range).toBe('empty');
  });

  test('makes the range unobservable when it is a known member', async () => {
    const {hidden, finding} = await endHiding(pids => pids[1]);
    expect(finding).toMatchObject({range: 'unobservable', doubt: `member ${hidden} is unreadable (EACCES)`});
    expect(pidsOf(finding.reaped)).not.toContain(hidden);
  });
});

describe('SIGKILL is sent by 70% of the budget', () => {
  const BUDGET = 1000;
  const polite = ['interrupt', 'close-stdin'].map(step => ({step, run: never}));

  /** One stubborn member on virtual time. With `hangs`, the table stops answering once SIGTERM has been sent. */
  async function climb(hangs: boolean) {
    const row = {pid: 7, parent: 1, group: 7, session: 7, startedAt: 1, alive: true, name: 'agent', marks: ['1']};
    const sent = new Map();
    const table = {
      sees: [],
      list: async () => [process.pid, row.pid],
      read: async () =>
        hangs && sent.has('SIGTERM') ? never() : {rows: sent.has('SIGKILL') ? [] : [row], unreadable: new Map()},
      commandOf: async () => row.name,
      signal: (_, signal) => sent.has(signal) || sent.set(signal, clock.now()),
    };
    vi.useFakeTimers({toFake: ['setTimeout', 'clearTimeout', 'performance']});
    onTestFinished(() => void vi.useRealTimers());
    const clock = systemClock;
    const from = clock.now();
    const range = new ScannedRange({token: '1'}, new Scanner(table, clock));
    const signalRoot = signal => table.signal(-row.pid, signal);
    let finding: unknown;
    tearDown({range, budget: {clock, from, ms: BUDGET}, polite, signalRoot}).then(found => (finding = found));
    while (!finding) await vi.advanceTimersByTimeAsync(1);
    return {finding, killedAt: sent.get('SIGKILL') - from, endedAt: clock.now() - from};
  }

  test('when every step before it is ignored', async () => {
    const {finding, killedAt} = await climb(false);
    expect(killedAt).toBeLessThanOrEqual(BUDGET * 0.7);
    expect(finding).toMatchObject({range: 'empty', reaped: [{pid: 7}]});
  });

  test('when the table hangs half way, and no survivor is then made up', async () => {
    const {finding, killedAt, endedAt} = await climb(true);
    expect(killedAt).toBeLessThanOrEqual(BUDGET * 0.7);
    expect(endedAt).toBeLessThanOrEqual(BUDGET + 5);
    expect(finding).toMatchObject({range: 'unobservable', reaped: [], survivors: []});
  });
});

test('a host that is frozen during its last look still kills what that look finds', async () => {
  const real = systemTable();
  const {child, pids} = await launch(real, [script('parent'), 'stubborn']);
  let step = '';
  async function list() {
    if (step === 'sigterm' || step === '') throw new Error('not yet');
    if (step === 'sigkill') {
      step = 'thawed';
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 700);
      await new Promise(resolve => setTimeout(resolve, 2));
    }
    return real.list();
  }
  const range = new ScannedRange({token: child.range.token}, new Scanner({...real, list}, systemClock));
  const onStep = next => {
    step = next;
  };

  await tearDown({range, budget: {clock: systemClock, from: systemClock.now(), ms: 500}, onStep});

  await vi.waitFor(() => expect(pids.filter(isAlive)).toEqual([]), PATIENCE);
});
