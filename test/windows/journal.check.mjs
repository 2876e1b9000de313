import assert from 'node:assert/strict';
import {once} from 'node:events';
import {mkdirSync, readdirSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {createInterface} from 'node:readline';
import {text as readAll} from 'node:stream/consumers';
import {test} from 'node:test';
import {DatabaseSync} from '@photostructure/sqlite';
import koffi from 'koffi';
import {
  AGENT,
  allProcesses,
  CLI,
  freeze,
  inApp,
  isAlive,
  kill,
  matches,
  runWords,
  site,
  until,
  untilGone,
} from './rig.mjs';

const WORKS = {leave: ['daemon'], ending: 'work'};
const LOST = {error: {code: 'HOST_LOST'}, process: {range: 'empty'}};
const advapi32 = koffi.load('advapi32.dll');

/** Whether a group such as Everyone or Users is let in. */
function isOpenToOthers(path) {
  const [descriptor, text] = [Buffer.alloc(4096), [null]];
  assert(
    advapi32.func('int GetFileSecurityW(str16, uint32, void *, uint32, _Out_ uint32 *)')(
      path,
      4,
      descriptor,
      4096,
      [0],
    ),
  );
  const convert =
    'int ConvertSecurityDescriptorToStringSecurityDescriptorW(void *, uint32, uint32, _Out_ str16 *, void *)';
  assert(advapi32.func(convert)(descriptor, 1, 4, text, null));
  return /;(WD|BU|AU)\)/.test(text[0]);
}

function openFolder(path) {
  mkdirSync(path);
  const descriptor = [null];
  const convert = 'int ConvertStringSecurityDescriptorToSecurityDescriptorW(str16, uint32, _Out_ void **, void *)';
  assert(advapi32.func(convert)('D:(A;OICI;FA;;;WD)', 1, descriptor, null));
  assert(advapi32.func('int SetFileSecurityW(str16, uint32, void *)')(path, 4, descriptor[0]));
  assert(isOpenToOthers(path));
  return path;
}

/** By plain SQL, since any command would itself recover the call. */
function stored(stateDir) {
  const database = new DatabaseSync(join(stateDir, 'journal.sqlite'), {timeout: 10_000});
  try {
    return JSON.parse(database.prepare('SELECT json FROM outcomes').get().json);
  } finally {
    database.close();
  }
}

/** The pids in the text of the call `one`, once that is stored. */
async function pidsOfOne({bridge, own}) {
  const [reader, stop] = [bridge(), new AbortController()];
  await until(async () => matches(await reader.get('one'), {state: 'running'}));
  const text = new Promise(resolve => {
    reader
      .wait('one', {signal: stop.signal, onEvent: event => event.type === 'text' && resolve(event.text)})
      .catch(() => {});
  });
  const pids = own(JSON.parse(await text));
  stop.abort();
  await reader.close();
  return pids;
}

async function holding(context, wrapper = []) {
  const place = site(context);
  const host = place.start([...wrapper, CLI, ...runWords(WORKS, '--id', 'one', '--json')]);
  const pids = await pidsOfOne(place);
  const helpers = allProcesses().filter(
    ({pid, parent, name}) => parent === host.pid && name === 'node.exe' && pid !== pids[0],
  );
  return {...place, host, pids, helpers: place.own(helpers.map(({pid}) => pid))};
}

async function detached(context) {
  const place = site(context);
  matches(await place.json(runWords(WORKS, '--id', 'one', '--name', 'job', '--detach', '--handoff', '60s')), {
    state: 'running',
  });
  const pids = await pidsOfOne(place);
  const [worker] = place.own([(await place.json(['show', 'one'])).hostPid]);
  return {...place, pids, worker};
}

test('a call is stored in a private folder under AppData, and its id gives the same outcome again', async context => {
  const {json, stateDir, cwd} = site(context);
  const first = await json(runWords({}, '--id', 'one'));
  matches(first, {ok: true, warnings: []});
  matches(await json(runWords({}, '--id', 'one')), {text: first.text});
  matches(await json(['list']), [{id: 'one', state: 'settled', cwd}]);
  assert(readdirSync(stateDir).includes('journal.sqlite'));
  assert(!isOpenToOthers(stateDir));
  await json(['prune', '--older-than', '0']);
  assert.deepEqual(await json(['list']), []);
});

test('a state folder that others can read is locked if it is empty, and refused if it is not', async context => {
  const {json, home} = site(context);
  const [empty, used] = ['empty', 'used'].map(name => openFolder(join(home, name)));
  writeFileSync(join(used, 'notes.txt'), '');
  matches(await json(runWords({}, '--id', 'one', '--state-dir', empty)), {ok: true});
  assert(!isOpenToOthers(empty));
  matches(await json(runWords({}, '--id', 'one', '--state-dir', used)), {
    error: {code: 'JOURNAL_UNAVAILABLE', message: /open to other users/},
  });
  assert.deepEqual([readdirSync(used), isOpenToOthers(used)], [['notes.txt'], true]);
});

test('the job ends with a killed host, and the guardian settles the call and exits', async context => {
  const {host, pids, helpers, stateDir} = await holding(context);
  assert.deepEqual([pids.filter(isAlive), helpers.length], [pids, 2]);
  host.kill();
  await untilGone([...pids, ...helpers]);
  matches(stored(stateDir), {...LOST, text: JSON.stringify(pids)});
});

test('with the guardian killed too, the job still ends, and the next command settles the call', async context => {
  const {host, pids, helpers, json, own} = await holding(context);
  matches(await json(['show', 'one']), {state: 'running', hostPid: host.pid, agentPid: pids[0]});
  // Frozen, it replaces neither.
  freeze(own([host.pid])[0]);
  [...helpers, host.pid].forEach(kill);
  await untilGone([...pids, ...helpers, host.pid]);
  matches(await json(['list']), [{id: 'one', state: 'settled', code: 'HOST_LOST'}]);
  matches(await json(['show', 'one']), {...LOST, text: JSON.stringify(pids)});
});

test('a call of another process is cancelled through its pipe', async context => {
  const {host, pids, helpers, json} = await holding(context);
  const [cancelled, [exitCode]] = await Promise.all([json(['cancel', 'one']), once(host, 'exit')]);
  matches(cancelled, {error: {code: 'CANCELLED', message: 'The call was cancelled.'}, process: {range: 'empty'}});
  assert.deepEqual([exitCode, pids.filter(isAlive)], [130, []]);
  await untilGone(helpers);
});

test('Ctrl-C cancels the call, and meets neither the agent nor the journal', async context => {
  const {host, pids, stateDir} = await holding(context, [inApp('fixtures/windows/console.mjs')]);
  host.stdin.write('now\n');
  const [stdout, [exitCode]] = await Promise.all([readAll(host.stdout), once(host, 'exit')]);
  const expected = {turn: 'cancelled', warnings: [], process: {range: 'empty', exit: {signal: 'SIGKILL'}}};
  matches({...JSON.parse(stdout), exitCode}, {...expected, exitCode: 130});
  assert.deepEqual(pids.filter(isAlive), []);
  matches(stored(stateDir), expected);
});

test('a detached call outlives its launcher, takes a steer by its name, and leaves nothing', async context => {
  const {json, cli, pids, worker, stateDir} = await detached(context);
  assert.deepEqual(pids.filter(isAlive), pids);
  matches(await cli(['steer', 'job', 'Stop & say "é"']), {exitCode: 0});
  matches(await json(['wait', 'one']), {ok: true, text: /Stop & say "é"/, process: {range: 'empty'}});
  await untilGone([...pids, worker]);
  const [log] = readdirSync(join(stateDir, 'logs'));
  assert.match(readFileSync(join(stateDir, 'logs', log), 'utf8'), /hosts the call one\n.*completed\n$/);
});

test('a worker that is killed is never shown as running', async context => {
  const {json, pids, worker} = await detached(context);
  kill(worker);
  await untilGone([...pids, worker]);
  matches(await json(['show', 'one']), LOST);
});

test('cancel ends a frozen worker and its range', async context => {
  const {json, pids, worker} = await detached(context);
  freeze(worker);
  matches(await json(['cancel', 'one']), {turn: 'cancelled', process: {range: 'empty'}});
  assert.deepEqual(pids.filter(isAlive), []);
  await untilGone([worker]);
});

test('a call that is detached from inside another says that it cannot outlive it', async context => {
  const {json, cwd} = site(context);
  writeFileSync(
    join(cwd, 'inner.cjs'),
    `for (const words of ${JSON.stringify([runWords({}, '--id', 'inner', '--detach'), ['wait', 'inner']])})
    require('child_process').spawnSync(process.execPath, [${JSON.stringify(CLI)}, ...words])`,
  );
  matches(await json(runWords({ending: 'run', command: 'node inner.cjs'})), {ok: true});
  matches(await json(['show', 'inner']), {ok: true, warnings: [/ends with that call/]});
});

test('input that nobody asked to read is named in a warning', async context => {
  const {cli} = site(context);
  matches(await cli(runWords({}), {input: 'a diff'}), {exitCode: 0, stderr: /standard input/i});
  matches(await cli(runWords({})), {exitCode: 0, stderr: ''});
});

test('over MCP, a call answers, and one that works on is cancelled', async context => {
  const {start, home, own} = site(context);
  mkdirSync(join(home, 'Roaming/subagent-bridge'), {recursive: true});
  writeFileSync(join(home, 'Roaming/subagent-bridge/config.json'), JSON.stringify({agents: {codex: {bin: AGENT}}}));
  const server = start([CLI, 'mcp', '--reply-within', '2s']);
  const lines = createInterface({input: server.stdout})[Symbol.asyncIterator]();
  const send = frame => server.stdin.write(`${JSON.stringify({jsonrpc: '2.0', ...frame})}\n`);
  let lastId = 0;
  async function ask(method, params) {
    const id = ++lastId;
    send({id, method, params});
    for (;;) {
      const frame = JSON.parse((await lines.next()).value);
      if (frame.id === id) return frame.result.structuredContent ?? frame.result;
    }
  }
  await ask('initialize', {
    protocolVersion: '2025-06-18',
    capabilities: {},
    clientInfo: {name: 'check', version: '1'},
  });
  send({method: 'notifications/initialized'});
  const tool = (name, input) => ask('tools/call', {name: `subagent_${name}`, arguments: input});
  let answered = await tool('codex', {prompt: JSON.stringify({leave: ['daemon']})});
  while (answered.state === 'running') answered = await tool('wait', {id: answered.id});
  matches(answered, {ok: true});
  await untilGone(own([JSON.parse(answered.text)[1]]));
  const {id} = await tool('codex', {prompt: JSON.stringify({ending: 'work'})});
  matches(await tool('cancel', {id}), {turn: 'cancelled', process: {range: 'empty'}});
  server.stdin.end();
  await untilGone(own([server.pid]));
});
