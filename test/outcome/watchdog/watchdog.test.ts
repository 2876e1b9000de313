/** @module-tag portable */
import fc from 'fast-check';
import {expect, test} from 'vitest';
import {Watchdog} from '../../../src/outcome/watchdog/watchdog.js';

const MINUTE = 60_000;
const DEFAULTS = {
  stallAfterMs: 10 * MINUTE,
  stallGraceMs: 10 * MINUTE,
  childNoticeMs: 60 * MINUTE,
  childCeilingMs: 90 * MINUTE,
};
const AGENT = 100;

const shell = (id = 'a') => ({type: 'tool-start', id, kind: 'shell', title: `make ${id}`});
const end = (id = 'a') => ({type: 'tool-end', id, ok: true});
const child = (from, to = 1000, pid = 200, session = pid) => ({from, to, pid, session});

/** Runs a turn on virtual time. Times are minutes; `facts` are [minute, fact]. */
function simulate({
  facts = [],
  children = [],
  limits = {},
  phase = 0,
  doubt = () => undefined,
  asleep = [0, 0],
  minutes = 300,
}) {
  let now = 0;
  const watchdog = new Watchdog({...DEFAULTS, ...limits}, AGENT, () => now);
  const due = [[0, {type: 'ask', action: 'start'}], [0, {type: 'started'}], ...facts].sort((a, b) => a[0] - b[0]);
  const rulings = [];
  const looks = [];
  for (let tick = phase * watchdog.tickMs; tick <= minutes * MINUTE; tick += watchdog.tickMs) {
    const minute = tick / MINUTE;
    if (minute > asleep[0] && minute < asleep[1]) continue;
    while (due[0]?.[0] <= minute) {
      const [at, fact] = due.shift();
      now = at * MINUTE;
      watchdog.observe({...fact, at: now});
    }
    now = tick;
    const members = children
      .filter(({from, to}) => from <= minute && minute < to)
      .map(({from, pid, session}) => ({pid, session, startedAt: from * MINUTE, command: 'cc'}));
    const look = watchdog.wantsLook(now) ? {members, doubt: doubt(minute)} : undefined;
    if (look) looks.push(minute);
    rulings.push(...watchdog.judge(now, look).map(ruling => ({...ruling, minute})));
    if (rulings.at(-1)?.type === 'timer') break;
  }
  return {rulings, looks, story: rulings.map(({code, reason, minute}) => `${code ?? reason} ${minute}`)};
}

const every = (step, fact) => Array.from({length: 300 / step}, (_, index) => [index * step, fact]);
const STALLS = ['stall-challenge 10', 'stall 20'];
const SHELTERED = ['child-running 60', 'child-ceiling 90'];

test.each([
  ['silence is challenged once, and then ends', {}, STALLS],
  ['three silent minutes of compaction disturb nothing', {facts: every(3, {type: 'progress'})}, []],
  ['text is progress', {facts: every(5, {type: 'text', text: 'x'})}, []],
  ['pings are not progress', {facts: every(0.5, {type: 'frame-in', frame: {type: 'ping'}})}, STALLS],
  ['retries are not progress', {facts: every(1, {type: 'retrying', message: 'x'})}, STALLS],
  ['our own steer is not progress', {facts: every(1, {type: 'ask', action: 'steer', text: 'x'})}, STALLS],
  [
    'progress clears a challenge',
    {facts: [[15, {type: 'progress'}]]},
    ['stall-challenge 10', 'stall-challenge 25', 'stall 35'],
  ],
  [
    "time on an approval is not the agent's",
    {
      facts: [
        [4, {type: 'approval-asked'}],
        [34, {type: 'approval-answered'}],
      ],
    },
    ['stall-challenge 40', 'stall 50'],
  ],
  [
    'a command may be silent for 47 minutes',
    {
      facts: [
        [0, shell()],
        [47, end()],
      ],
      children: [child(0, 47)],
      minutes: 50,
    },
    [],
  ],
  [
    'a command that never ends gives one notice and the ceiling',
    {facts: [[0, shell()]], children: [child(0)]},
    SHELTERED,
  ],
  [
    'a child drops a pending challenge',
    {facts: [[0, shell()]], children: [child(15)]},
    ['stall-challenge 10', 'child-running 75', 'child-ceiling 105'],
  ],
  [
    'a child started 170 ms before its report counts',
    {facts: [[1, shell()]], children: [child(1 - 0.17 / 60)]},
    ['child-running 61', 'child-ceiling 91'],
  ],
  [
    'one started 2 s before does not',
    {facts: [[1, shell()]], children: [child(1 - 2 / 60)]},
    ['stall-challenge 11', 'stall 21'],
  ],
  [
    'a daemon of an earlier call is no evidence',
    {
      facts: [
        [0, shell()],
        [1, end()],
      ],
      children: [child(0)],
    },
    ['stall-challenge 11', 'stall 21'],
  ],
  [
    'nor is its young child, during a later call',
    {
      facts: [
        [0, shell()],
        [1, end()],
        [2, shell('b')],
      ],
      children: [child(0), child(3, 1000, 201, 200)],
    },
    ['stall-challenge 12', 'stall 22'],
  ],
  [
    'nor is it for a call that opens 300 ms later',
    {
      facts: [
        [0, shell()],
        [0.1 / 60, end()],
        [0.4 / 60, shell('b')],
      ],
      children: [child(0.05 / 60)],
    },
    ['stall-challenge 10.25', 'stall 20.25'],
  ],
  [
    "a child that began just before a sibling's end, and was reported 155 ms later, counts",
    {
      facts: [
        [0, shell()],
        [0.06 / 60, end()],
        [0.205 / 60, shell('b')],
      ],
      children: [child(0.05 / 60)],
    },
    ['child-running 60.25', 'child-ceiling 90.25'],
  ],
  [
    'so does one that was reported much later, if the report names it',
    {
      facts: [
        [0, shell()],
        [0.06 / 60, end()],
        [0.8 / 60, {...shell('b'), title: "/bin/bash -lc 'cc'"}],
      ],
      children: [child(0.05 / 60)],
    },
    ['child-running 60.25', 'child-ceiling 90.25'],
  ],
  [
    "the agent's own helpers are no evidence",
    {facts: [[0, shell()]], children: [child(1, 1000, 201, AGENT), child(-0.005)]},
    STALLS,
  ],
  [
    'a tool that is no shell call has no shelter',
    {facts: [[0, {...shell(), kind: 'other'}]], children: [child(0)]},
    STALLS,
  ],
  [
    'a second call after 89 minutes starts at zero',
    {
      facts: [
        [0, shell()],
        [89, end()],
        [89, shell('b')],
      ],
      children: [child(0, 89), child(89, 1000, 201)],
    },
    ['child-running 60', 'child-running 149', 'child-ceiling 179'],
  ],
  [
    'a child gone at 51 and replaced at 61 reaches the ceiling at 151',
    {facts: [[0, shell()]], children: [child(0, 51), child(61, 1000, 201)]},
    ['child-running 121', 'child-ceiling 151'],
  ],
  [
    'children that overlap are one stretch',
    {facts: [[0, shell()]], children: [child(0, 51), child(50, 1000, 201)]},
    SHELTERED,
  ],
  [
    "a sibling's end does not clear another's shelter",
    {
      facts: [
        [0, shell()],
        [0, shell('b')],
        [30, end('b')],
      ],
      children: [child(0)],
    },
    SHELTERED,
  ],
  [
    'nor does it without ids',
    {
      facts: [
        [0, shell('')],
        [20, shell('')],
        [30, end('')],
      ],
      children: [child(0)],
    },
    SHELTERED,
  ],
  [
    'when the child is gone the silence path applies',
    {facts: [[0, shell()]], children: [child(0, 30)]},
    ['stall-challenge 40', 'stall 50'],
  ],
  [
    'a server beside a talking agent ends nothing',
    {facts: [[0, shell()], ...every(5, {type: 'progress'})], children: [child(0)]},
    [],
  ],
  [
    'the notice is clamped below the ceiling',
    {facts: [[0, shell()]], children: [child(0)], limits: {childCeilingMs: 30 * MINUTE}},
    ['child-running 27', 'child-ceiling 30'],
  ],
  [
    '0 turns the notice off',
    {facts: [[0, shell()]], children: [child(0)], limits: {childNoticeMs: 0}},
    ['child-ceiling 90'],
  ],
  [
    '0 turns the ceiling off',
    {facts: [[0, shell()]], children: [child(0)], limits: {childCeilingMs: 0}},
    ['child-running 60'],
  ],
  ['0 turns the silence path off', {limits: {stallAfterMs: 0}}, []],
  ['0 grace challenges and never ends', {limits: {stallGraceMs: 0}}, ['stall-challenge 10']],
  ["an hour of the host's sleep is not silence", {asleep: [5, 65]}, ['stall-challenge 70', 'stall 80']],
  [
    'nor is it shelter time',
    {facts: [[0, shell()]], children: [child(0)], asleep: [5, 65]},
    ['child-running 120', 'child-ceiling 150'],
  ],
])('%s', (_, scenario, story) => {
  expect(simulate(scenario).story).toEqual(story);
});

test('a probe that cannot answer shelters nothing, and the ending says so', () => {
  const {rulings, story} = simulate({facts: [[0, shell()]], doubt: () => 'EIO'});
  expect(story).toEqual(STALLS);
  expect(rulings[1].detail).toMatch(/could not answer: EIO/);
});

test('a partial look keeps the evidence that it read, and a blind one does not break the stretch', () => {
  const blind = simulate({
    facts: [[0, shell()]],
    children: [child(0, 30), child(35, 1000, 201, 200)],
    doubt: () => 'EIO',
  });
  expect(blind.story).toEqual(SHELTERED);
  expect(blind.rulings[1].detail).toMatch(/process 201.*rest of the range is unavailable: EIO/);
});

test('notice and ending carry their evidence', () => {
  const {rulings} = simulate({facts: [[0, shell()]], children: [child(0)]});
  const evidence = minutes => ({pid: 200, command: 'cc', ageMs: minutes * MINUTE, tool: {id: 'a', title: 'make a'}});
  expect(rulings.map(ruling => ruling.evidence)).toEqual([evidence(60), evidence(90)]);
});

test('whatever the tick phase and the order of events, an ending is never early and at most one tick late', () => {
  const minute = max => fc.integer({min: 1, max: max * 600}).map(tenths => tenths / 600);
  const sibling = fc.tuple(minute(8), fc.constantFrom({type: 'progress'}, end('b'), {type: 'text', text: 'x'}));
  const phase = fc.integer({min: 0, max: 999}).map(part => part / 1000);
  const property = fc.property(
    phase,
    minute(5),
    minute(5),
    minute(120),
    fc.array(sibling),
    (tickPhase, opens, delay, lives, others) => {
      const born = opens + delay;
      const lastActivity = Math.max(opens, ...others.map(([at]) => at));
      const gone = born + lives;
      // A child that goes within a tick of a threshold may or may not be seen there.
      fc.pre(Math.abs(lives - 90) > 0.25 && Math.abs(gone - lastActivity - 10) > 0.25);
      const {rulings, looks} = simulate({
        facts: [[opens, shell()], ...others],
        children: [child(born, gone)],
        phase: tickPhase,
      });
      const wasSheltered = gone > lastActivity + 10;
      const [reason, due] =
        lives > 90 ? ['child-ceiling', born + 90] : ['stall', (wasSheltered ? gone : lastActivity) + 20];
      const ending = rulings.at(-1);
      expect(ending.reason).toBe(reason);
      expect(ending.minute).toBeGreaterThanOrEqual(due - 1e-6);
      expect(ending.minute).toBeLessThanOrEqual(due + 0.25 + 1e-6);
      expect(looks[0]).toBeGreaterThanOrEqual(lastActivity + 10 - 1e-6);
      expect(rulings.filter(({code}) => code === 'stall-challenge')).toHaveLength(reason === 'stall' ? 1 : 0);
    },
  );
  fc.assert(property, {seed: 6, numRuns: 500});
});
