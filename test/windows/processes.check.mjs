import assert from 'node:assert/strict';
import {readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {test} from 'node:test';
import {AGENT, allProcesses, CLI, inApp, isAlive, matches, pidsIn, pidsOf, site, until} from './rig.mjs';

const COMPLETED = {ok: true, warnings: [], process: {range: 'empty', evidence: ['job-object'], survivors: []}};
const CANCELLED = {turn: 'cancelled', error: {code: 'CANCELLED'}, process: {range: 'empty'}};

/** Wine gives no command line of another process, only its program. */
const line = (whole, program = /node\.exe$/) => (process.env.UNDER_WINE ? program : whole);

async function run(context, plan, more, {bridge, request} = site(context)) {
  const outcome = await bridge().run(request(plan, more));
  assert.match(outcome.text, /^\[/, JSON.stringify(outcome));
  const [agent, ...strays] = JSON.parse(outcome.text);
  assert.deepEqual([agent, ...strays].filter(isAlive), []);
  return {outcome, agent, strays};
}

test('an agent that answers and leaves has no strays, and its console is none', async context => {
  matches((await run(context, {})).outcome, {...COMPLETED, process: {exit: {code: 0, signal: null}, reaped: []}});
});

test('an agent that completes and never exits is killed', async context => {
  const {outcome, agent} = await run(context, {ending: 'stay'});
  matches(outcome, COMPLETED);
  matches(outcome.process, {
    exit: {code: null, signal: 'SIGKILL'},
    reaped: [{pid: agent, command: line(/agent\.mjs" app-server$/)}],
  });
});

test('a grandchild that holds stdout open is reaped, not waited for', async context => {
  const {outcome, strays} = await run(context, {leave: ['holdsStdout'], ending: 'exit'}, {teardownMs: 600_000});
  matches(outcome, COMPLETED);
  matches(outcome.process.reaped, [{pid: strays[0], command: line(/setTimeout/)}]);
});

test('a daemon with no parent and no environment is reaped, and so is one that asks to break away', async context => {
  const {outcome, strays} = await run(context, {leave: ['daemon', 'breaksAway']});
  matches(outcome, COMPLETED);
  assert.deepEqual(pidsOf(outcome.process.reaped), strays.sort());
});

test('a descendant that lets nobody open it is reaped all the same', async context => {
  const {outcome, strays} = await run(context, {leave: ['closed']});
  matches(outcome, COMPLETED);
  // An administrator may open it.
  matches(outcome.process.reaped, [{pid: strays[0], command: line(/./, /does not let itself be read/)}]);
  assert(!pidsOf(allProcesses()).includes(strays[0]));
});

test('the children of an agent that crashes are all reaped', async context => {
  const {outcome, strays} = await run(context, {leave: ['daemon', 'child', 'holdsStdout'], ending: 'crash'});
  matches(outcome, {error: {code: 'AGENT_EXITED', message: /exit code 3/}, process: {range: 'empty'}});
  assert.deepEqual(pidsOf(outcome.process.reaped), strays.sort());
});

test('a descendant that keeps starting a successor is ended before the range is called empty', async context => {
  const {home, bridge, request} = site(context);
  const file = join(home, 'hops');
  writeFileSync(file, '');
  const hops = () => readFileSync(file, 'utf8').match(/\d+/g).map(Number);
  const call = bridge().start(request({leave: [`hopper=${file}`], ending: 'work'}));
  await until(() => assert(hops().length > 3));
  call.cancel();
  matches(await call.outcome, CANCELLED);
  const noted = hops();
  const ofTheChain = allProcesses().filter(({pid, parent}) => noted.includes(pid) || noted.at(-1) === parent);
  assert.deepEqual(pidsOf(ofTheChain).filter(isAlive), []);
});

test('a name with spaces, brackets and a newline is read correctly', async context => {
  const place = site(context);
  const {outcome, strays} = await run(context, {leave: [`oddName=${place.home}`]}, {}, place);
  matches(outcome.process.reaped, [{pid: strays[0], command: line(/é\.exe" .*two\nlines/, /a\) Z \(b \[c\] é\.exe$/)}]);
});

test("a call that ends leaves its neighbour's processes alone", async context => {
  const {bridge, request} = site(context);
  const shared = bridge();
  const [first, second] = [0, 1].map(() => shared.start(request({leave: ['daemon'], ending: 'work'})));
  const [ours, theirs] = await Promise.all([first, second].map(pidsIn));
  first.cancel();
  matches(await first.outcome, CANCELLED);
  assert.deepEqual([...ours, ...theirs].filter(isAlive), theirs);
});

test('a deadline ends a command that hangs', async context => {
  const {bridge, request} = site(context);
  const outcome = await bridge().run(
    request({ending: 'run', command: 'node -e "setTimeout(Date, 120000)"'}, {timeoutMs: 4000}),
  );
  matches(outcome, {kind: 'timeout', error: {code: 'TOOL_TIMEOUT'}, process: {range: 'empty'}});
});

test('a silent command that is alive shelters its turn', async context => {
  const {bridge, request} = site(context);
  const limits = {watchdog: {stallAfterMs: 3000, stallGraceMs: 1000, childNoticeMs: 1000, childCeilingMs: 6000}};
  const outcome = await bridge().run(request({ending: 'run', command: 'node -e "setTimeout(Date, 120000)"'}, limits));
  matches(outcome, {error: {code: 'TOOL_TIMEOUT', reason: 'child-ceiling'}, process: {range: 'empty'}});
});

test('a missing program, one that cannot run and a missing folder are each named', async context => {
  const {bridge, request, home} = site(context);
  writeFileSync(join(home, 'notes.txt'), 'Notes');
  writeFileSync(join(home, 'broken.exe'), 'MZ');
  const problems = {
    'C:\\no\\agent': /C:\\no\\agent does not exist/,
    'no-such-agent': /"no-such-agent" was not found on PATH/,
    [join(home, 'notes.txt')]: /notes\.txt is neither a program nor a script/,
    [join(home, 'broken.exe')]: /broken\.exe could not be started: .+ \(error \d+ of CreateProcessW\)/,
  };
  for (const [bin, message] of Object.entries(problems))
    matches(await bridge({bin}, {stateDir: false}).run(request()), {
      error: {code: 'SPAWN_FAILED', message},
      process: {range: 'empty'},
    });
  await assert.rejects(bridge().run(request({}, {cwd: 'C:\\no\\folder'})), {
    code: 'INVALID_REQUEST',
    message: /C:\\no\\folder/,
  });
});

for (const moment of ['before', 'launch', 'spawned', 'frame-in']) {
  test(`a call that is cancelled twice at "${moment}" ends once, and nothing is left`, async context => {
    const {bridge, request} = site(context);
    const pids = [];
    const onFact = fact => {
      if (fact.type === 'spawned') pids.push(fact.pid);
      if (fact.type === moment) queueMicrotask(() => [call.cancel(), call.cancel()]);
    };
    const signal = moment === 'before' ? AbortSignal.abort() : undefined;
    const call = bridge({}, {stateDir: false, onFact}).start(request({ending: 'work'}, {signal}));
    const endings = [];
    for await (const {type} of call) if (type === 'turn' || type === 'outcome') endings.push(type);
    matches(await call.outcome, CANCELLED);
    assert.deepEqual([endings, pids.filter(isAlive)], [['turn', 'outcome'], []]);
  });
}

test('an answer of a megabyte passes through the pipes', async context => {
  const {bridge, request} = site(context);
  const outcome = await bridge().run(
    request({ending: 'run', command: 'node -e "process.stdout.write(\'é\'.repeat(500000))"'}),
  );
  assert.equal(outcome.text, 'é'.repeat(500_000));
});

test('neither the agent nor a command that it runs has a console window', async context => {
  const {bridge, request, home} = site(context);
  const koffi = JSON.stringify(inApp('node_modules/koffi'));
  const script = `const kernel32 = require(${koffi}).load('kernel32.dll');
    const sharing = kernel32.func('uint32 GetConsoleProcessList(void *, uint32)')(Buffer.alloc(64), 16);
    console.log(JSON.stringify({sharing, window: kernel32.func('intptr_t GetConsoleWindow()')()}))`;
  writeFileSync(join(home, 'console.cjs'), script);
  const {text} = await bridge().run(request({ending: 'run', command: `node "${join(home, 'console.cjs')}"`}));
  // The agent, cmd.exe and the script. With no console to share, each would have opened one.
  assert.deepEqual(JSON.parse(text), {sharing: 3, window: 0});
});

test('a bridge inside a range knows its depth with none of our variables', async context => {
  const {json, home} = site(context);
  const script = join(home, 'inner.cjs');
  const words = [CLI, 'run', 'codex', '{"ending": "tell"}', '--bin', AGENT, '--state-dir', join(home, 'inner')];
  writeFileSync(
    script,
    `require("child_process").spawnSync(process.execPath, ${JSON.stringify(words)}, {env: {}, stdio: ['ignore', 1, 2]})`,
  );
  const outer = ['run', 'codex', JSON.stringify({ending: 'run', command: `node "${script}"`}), '--bin', AGENT];
  const outcome = await json(outer, {env: {SUBAGENT_BRIDGE_DEPTH: '1'}});
  assert.equal(JSON.parse(outcome.text).env.SUBAGENT_BRIDGE_DEPTH, '3');
});

test('doctor says what the system proves', async context => {
  const {ranges} = await site(context).json(['doctor', 'codex', '--bin', AGENT]);
  matches(ranges, {ok: true, evidence: ['job-object'], proves: /Windows keeps the list/});
});
