/** @module-tag procfs */
// Behind a `ps` that shows no environment for the system's own programs, such as `sh` and `sleep`.
import {readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {describe, expect, test, vi} from 'vitest';
import {reachOf} from '../../../src/process/host.js';
import {OUTSIDE} from '../../../src/process/marks.js';
import {placeByName} from '../../../src/process/posix/place.js';
import {psTable} from '../../../src/process/posix/ps.js';
import {createSystem} from '../../../src/process/system.js';
import {agentFlags, scratchFolder} from '../../rig/command.js';
import {IS_LINUX} from '../../rig/needs.js';
import {endAfterTest, launch, MACOS_PS, PATIENCE, pidsOf, script} from '../../rig/processes.js';
import {site} from '../../rig/site.js';
import {isAlive, standIn} from '../../rig/stand-in.js';

/** A `ps` that counts its runs. */
function countingPs() {
  const folder = scratchFolder();
  const [program, log] = [join(folder, 'ps'), join(folder, 'log')];
  writeFileSync(log, '');
  writeFileSync(program, `#!/bin/sh\necho >>'${log}'\nexec '${MACOS_PS}' "$@"`, {mode: 0o755});
  return {table: psTable(program), runs: () => readFileSync(log).length};
}

test('with signals off, a group that was seen keeps its orphan, and one that was not is no member', async () => {
  const table = {...psTable(MACOS_PS), signal() {}};
  const cue = join(scratchFolder(), 'cue');
  const {child, pids} = await launch(table, [script('parent'), `shellAboutToLeave=${cue}`, 'hiddenDaemon']);
  const [root, shell, daemon] = pids;
  expect(pidsOf((await child.range.look()).members)).toContain(shell);
  const told = JSON.parse(JSON.stringify(child.range.known));

  writeFileSync(cue, '');
  await vi.waitFor(() => expect(isAlive(shell)).toBe(false), PATIENCE);

  const {members} = await child.range.look();
  endAfterTest(pidsOf(members));
  expect(members.filter(({pid}) => pid !== root)).toMatchObject([{group: shell, parent: 1}]);
  expect(pidsOf(members)).not.toContain(daemon);
  // As the guardian would, at once or much later.
  const seenWith = async known => pidsOf((await createSystem({table}).platform.rangeOf(known).look()).members);
  expect(await seenWith(told)).toEqual(pidsOf(members));
  expect(await seenWith({...told, groups: {...told.groups, at: told.groups.at - 60_000}})).toEqual([root]);
});

test("a command's orphan is reaped, since its group was seen while the command ran", async () => {
  const [signalled, shells] = [[], []];
  const real = psTable(MACOS_PS);
  const cue = join(scratchFolder(), 'cue');
  async function commandOf(row) {
    // The shell goes on once the range has taken it for a member.
    if (!row.name.startsWith('/bin/sh')) return row.name;
    shells.push(row.group);
    writeFileSync(cue, '');
    return row.name;
  }
  const table = {...real, commandOf, signal: (pid, signal) => signalled.push(pid) && real.signal(pid, signal)};
  const prompt = JSON.stringify({leave: [`shellThatLeaves=${cue}`]});
  const outcome = await standIn('process/agent', {table}).run({provider: 'codex', prompt, cwd: scratchFolder()});
  const [root, orphan] = endAfterTest(JSON.parse(outcome.text));
  expect(outcome).toMatchObject({ok: true, warnings: [], process: {range: 'empty', reaped: [{pid: orphan}]}});
  // On a busy machine the agent or the orphan ends between a scan and its signal, which then goes to its group.
  const groups = [root, ...shells];
  expect([signalled.filter(pid => !groups.includes(-pid)), isAlive(orphan)]).toEqual([[orphan], false]);
});

test('an orphan that hides its environment is not signalled, and is named if it works in the folder', async () => {
  const cwd = scratchFolder();
  const prompt = JSON.stringify({leave: ['hiddenDaemon', 'hiddenDaemon=/']});
  // No look is made before the turn's end, by which time nothing ties the two to the agent.
  const table = {...psTable(MACOS_PS)};
  const onFact = ({type}) => (table.list = type === 'completed' ? list : table.list);
  const {list} = table;
  table.list = () => Promise.reject(new Error('not yet'));
  const outcome = await standIn('process/agent', {table, onFact}).run({provider: 'codex', prompt, cwd});
  const [, here, elsewhere] = endAfterTest(JSON.parse(outcome.text));
  expect(outcome).toMatchObject({
    ok: true,
    warnings: [expect.stringContaining(`pid ${here} (sleep 120)`)],
    process: {reaped: []},
  });
  expect([here, elsewhere].filter(isAlive)).toEqual([here, elsewhere]);
  // With no lsof, neither is cleared by its folder.
  if (!IS_LINUX) expect(outcome.warnings[0]).not.toContain(`pid ${elsewhere} `);
});

test('a worker and its guardian both show that they are outside every range', async context => {
  const {hostPid} = await site(context).holding();
  const table = psTable(MACOS_PS);
  const {rows} = await table.read(await table.list(), {since: 0, tokens: new Set()});
  const worker = rows.find(({pid}) => pid === hostPid);
  const guardians = rows.filter(({name}) => name.startsWith('/bin/sh') && name.includes('subagent-bridge-guardian'));
  expect(guardians).not.toEqual([]);
  for (const {marks} of [worker, ...guardians]) expect(marks).toEqual([OUTSIDE]);
});

test('where ps is forbidden, the call says so and starts nothing', async () => {
  const program = join(scratchFolder(), 'ps');
  writeFileSync(program, '', {mode: 0o644});
  const facts = [];
  const bridge = standIn('process/agent', {table: psTable(program), onFact: ({type}) => facts.push(type)});
  expect(await bridge.run({provider: 'codex', prompt: '{}', teardownMs: 600_000})).toMatchObject({
    kind: 'result',
    error: {code: 'SPAWN_FAILED', message: expect.stringMatching(/may not run ps \(EACCES\).*sandbox/)},
  });
  expect(facts).not.toContain('spawned');
});

test('identities that are asked for together are read with one ps, which begins after the question', async () => {
  const {table, runs} = countingPs();
  const readAll = () => Promise.all(Array.from({length: 20}, () => table.read([process.pid])));
  for (const {rows} of await readAll()) expect(rows).toMatchObject([{pid: process.pid}]);
  expect(runs()).toBe(1);
  await readAll();
  expect(runs()).toBe(2);
});

describe.skipIf(IS_LINUX)('with no procfs,', () => {
  test("a machine and a boot are known by their ids, and an earlier release's calls by the name", async () => {
    const {platform} = createSystem();
    const [own, byName] = platform.places();
    await vi.waitFor(() => expect(placeByName()).not.toEqual(byName), PATIENCE);
    expect(createSystem().platform.places()[0]).toEqual(own);
    const others = [byName, {...own, boot: 'earlier'}, {...own, boot: 'other', machine: 'other'}];
    expect(others.map(place => reachOf(place, platform))).toEqual(['here', 'rebooted', 'unknown']);
  });

  test('doctor says what an empty range can miss', async () => {
    const {ranges} = await site().json(['doctor', 'codex', ...agentFlags()]);
    expect(ranges).toMatchObject({ok: true, proves: expect.stringContaining('can miss a system program')});
  });

  test('a call is steered through a state directory whose path is too long for a socket', async context => {
    const {holding, cli, json} = site(context, 'long-'.repeat(30));
    const {id} = await holding();
    expect(await cli(['steer', id, 'Done'])).toMatchObject({exitCode: 0});
    expect(await json(['wait', id])).toMatchObject({ok: true, warnings: []});
  });
});
