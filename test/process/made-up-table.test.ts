/** @module-tag portable */
import {expect, test} from 'vitest';
import {systemClock} from '../../src/base/clock.js';
import {tearDown} from '../../src/process/ladder.js';
import {OUTSIDE} from '../../src/process/marks.js';
import {ScannedRange} from '../../src/process/posix/scanned-range.js';
import {Scanner} from '../../src/process/posix/scanner.js';

// No process is real here and no signal is sent, so these are safe to run against broken code.

const TOKEN = '123';
const ROOT = {pid: 9_000_000, startedAt: 100};
const row = (pid, fields) => {
  return {pid, parent: 1, group: pid, session: pid, startedAt: 200, alive: true, name: 'x', marks: [], ...fields};
};

/** Ends the root's range. A signal is recorded, and takes its process off the table. */
async function endAmong(rows, overrides = {}, known = {}) {
  const signalled = [];
  const present = () => rows.filter(({pid}) => !signalled.includes(pid));
  const table = {
    sees: [],
    list: async () => [process.pid, ...present().map(({pid}) => pid)],
    read: async (pids, interest) => ({
      rows: present()
        .filter(({pid}) => pids.includes(pid))
        .map(({afterScan, ...fields}) => ({...fields, ...(!interest && afterScan)})),
      unreadable: new Map(),
    }),
    commandOf: async ({name}) => name,
    signal: pid => signalled.push(pid),
    ...overrides,
  };
  const range = new ScannedRange({token: TOKEN, root: ROOT, ...known}, new Scanner(table, systemClock));
  const finding = await tearDown({range, budget: {clock: systemClock, from: systemClock.now(), ms: 1000}});
  return {signalled, finding};
}

const MEMBER = row(9_000_001, {marks: [TOKEN], group: ROOT.pid, session: ROOT.pid});

test("a stranger that now has the root's pid is left alone, and so is its group", async () => {
  const strangers = [row(ROOT.pid), row(9_000_002, {group: ROOT.pid, session: ROOT.pid})];
  expect((await endAmong([MEMBER, ...strangers])).signalled).toEqual([MEMBER.pid]);
});

test('a process whose token only begins like ours is left alone', async () => {
  expect((await endAmong([MEMBER, row(9_000_002, {marks: [`${TOKEN}4`]})])).signalled).toEqual([MEMBER.pid]);
});

test('a pid that changes hands between the scan and the signal is left alone', async () => {
  const replaced = row(9_000_002, {marks: [TOKEN], afterScan: {startedAt: 300}});
  expect((await endAmong([MEMBER, replaced])).signalled).toEqual([MEMBER.pid]);
});

test('a table that cannot be read is not an empty one', async () => {
  const {finding} = await endAmong([], {list: () => Promise.reject(new Error('EMFILE'))});
  expect(finding.range).toBe('unobservable');
});

test('a remembered group is left alone if a stranger now leads it, and so is a group that a member only joined', async () => {
  const [ours, reused, joined] = [9_000_010, 9_000_020, 9_000_030];
  const orphan = row(ours + 1, {group: ours});
  const guest = row(joined + 1, {group: joined, marks: [TOKEN]});
  const strangers = [
    row(reused, {startedAt: 2000}),
    row(reused + 1, {group: reused, startedAt: 2000}),
    row(joined),
    row(joined + 2, {group: joined}),
  ];
  const known = {groups: {ids: [ours, reused], at: 0}};
  const {signalled} = await endAmong([orphan, guest, ...strangers], {hidesMarks: true, now: () => 0}, known);
  expect(signalled).toEqual([orphan.pid, guest.pid]);
});

test('a worker that was seen while it left the range is left alone, and so is all that it starts', async () => {
  const [shell, worker, ps, agent] = [9_000_010, 9_000_011, 9_000_012, 9_000_020];
  const left = [
    row(worker, {group: shell, marks: [OUTSIDE]}),
    row(ps, {parent: worker, group: shell}),
    row(agent, {parent: worker, marks: [OUTSIDE, '456']}),
  ];
  const known = {members: [{pid: worker, startedAt: 200}], groups: {ids: [shell], at: 0}};
  const {signalled, finding} = await endAmong([MEMBER, ...left], {hidesMarks: true, now: () => 0}, known);
  expect([signalled, finding.range]).toEqual([[MEMBER.pid], 'empty']);
});

test("a worker's own range holds what it starts, marked or not", async () => {
  const agent = {...MEMBER, marks: [OUTSIDE, TOKEN]};
  const unmarked = row(9_000_002, {parent: agent.pid, group: agent.group});
  expect((await endAmong([agent, unmarked])).signalled).toEqual([agent.pid, unmarked.pid]);
});
