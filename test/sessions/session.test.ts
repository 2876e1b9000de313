import {execFileSync, spawn} from 'node:child_process';
import {once} from 'node:events';
import {existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {createInterface} from 'node:readline';
import {expect, onTestFinished, test, vi} from 'vitest';
import {codex} from '../../providers/codex/index.js';
import {createBridge} from '../../src/index.js';
import {processesIn} from '../rig/real-agents.js';
import {fixture, isAlive, nextEvent} from '../rig/stand-in.js';

const kept = {ok: true, process: {range: 'kept'}};
const eventually = check => vi.waitFor(check, {timeout: 20_000});

function setUp({hasJournal = true} = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'bridge-')));
  const cwd = join(folder, 'project');
  mkdirSync(cwd);
  const bridges = [];
  const newBridge = () => {
    const providers = [codex({bin: process.execPath, args: [fixture('sessions/agent'), folder]})];
    bridges.push(createBridge({providers, stateDir: hasJournal && join(folder, 'state')}));
    return bridges.at(-1);
  };
  const bridge = newBridge();
  onTestFinished(async () => {
    await Promise.all(bridges.map(each => each.close()));
    expect(processesIn(cwd)).toEqual([]);
    rmSync(folder, {recursive: true, force: true, maxRetries: 5});
  });
  const open = (options = {}) => {
    const session = bridge.session({provider: 'codex', cwd, ...options});
    return {session, say: (prompt, more = {}) => session.run({prompt, ...more})};
  };
  const commit = () =>
    execFileSync(
      'sh',
      [
        '-c',
        'git init -q; git config user.name T; git config user.email t@example.invalid; git commit -qm First --allow-empty',
      ],
      {cwd},
    );
  return {folder, cwd, bridge, newBridge, open, commit, cue: () => writeFileSync(join(folder, 'cue'), '')};
}

function startHost(folder: string) {
  const host = spawn(process.execPath, [fixture('sessions/host'), folder], {stdio: ['pipe', 'pipe', 'inherit']});
  onTestFinished(() => void host.kill('SIGKILL'));
  const lines = createInterface({input: host.stdout})[Symbol.asyncIterator]();
  const say = async prompt => {
    host.stdin.write(`${JSON.stringify({prompt})}\n`);
    return JSON.parse((await lines.next()).value);
  };
  return {host, say};
}

test.each([true, false])(
  'one agent serves every turn, and close ends all that it left (journal: %s)',
  async hasJournal => {
    const {session, say} = setUp({hasJournal}).open();
    const turns = [await say('pid'), await say('leave'), await say('pid')];
    expect(turns).toMatchObject([kept, kept, {...kept, text: turns[0].text, sessionId: turns[0].sessionId}]);
    expect(new Set(turns.map(({id}) => id)).size).toBe(3);
    const pids = turns.map(({text}) => Number(text));
    expect(pids.every(isAlive)).toBe(true);
    expect(await session.close()).toMatchObject({
      range: 'empty',
      reaped: expect.arrayContaining([{pid: pids[1], command: 'sleep 120'}]),
      survivors: [],
    });
    expect(pids.some(isAlive)).toBe(false);
    expect(() => session.start({prompt: 'more'})).toThrow(expect.objectContaining({code: 'CLOSED'}));
  },
);

test('turns wait for each other, and one that is cancelled in the row costs the agent nothing', async () => {
  const {bridge, open} = setUp();
  const {session, say} = open();
  const calls = ['pid', 'slow 50', 'never', 'recall', 'pid'].map(prompt => session.start({prompt}));
  calls[2].cancel();
  const [first, , cancelled, recalled, last] = await Promise.all(calls.map(call => call.outcome));
  expect([cancelled.error.code, recalled.text, last.text]).toEqual(['CANCELLED', 'pid,slow 50,recall', first.text]);
  expect(await bridge.get(recalled.id)).toMatchObject({...kept, text: recalled.text});
  expect(await say('pid')).toMatchObject({text: first.text});
});

test('each turn has its own steering, approvals and patch', async () => {
  const {open, commit} = setUp();
  commit();
  const {session, say} = open({permissions: 'workspace-write'});
  const turns = [await say('write a'), await say('write b')];
  expect(turns.map(({changes}) => changes.files.map(({path}) => path))).toEqual([['a'], ['b']]);
  const call = session.start({prompt: 'hang'});
  await nextEvent(call, 'text');
  call.steer('steered');
  expect(await call.outcome).toMatchObject({...kept, text: expect.stringMatching(/steered$/)});
  expect(await say('ask')).toMatchObject({text: 'decline', denials: [{detail: 'make deploy'}]});
  expect(await say('pid')).toMatchObject({text: turns[0].text, denials: []});
  expect(await say('ask', {onApproval: () => true})).toMatchObject({text: 'accept', denials: []});
});

test.each([
  ['hang', 'TOOL_TIMEOUT'],
  ['crash', 'AGENT_EXITED'],
  ['fail', 'TURN_FAILED'],
])('a turn that ends otherwise (%s) ends the whole range, and the next remembers', async (prompt, code) => {
  const {cwd, open} = setUp();
  const {say} = open();
  await say('leave');
  const timeoutMs = prompt === 'hang' ? 1000 : undefined;
  expect(await say(prompt, {timeoutMs})).toMatchObject({error: {code}, process: {range: 'empty'}});
  expect(processesIn(cwd)).toEqual([]);
  expect(await say('recall')).toMatchObject({...kept, text: expect.stringMatching(/^leave,.*recall$/)});
});

test('an agent that died between turns is no failure of the next', async () => {
  const {say} = setUp().open();
  const [pid, left] = [Number((await say('pid')).text), Number((await say('leave')).text)];
  process.kill(pid, 'SIGKILL');
  expect(await say('recall')).toMatchObject({...kept, text: 'pid,leave,recall', warnings: []});
  expect(isAlive(left)).toBe(false);
});

test('what the agent says between turns is in no answer', async () => {
  const {folder, open, cue} = setUp();
  const {say} = open();
  expect(await say('mumble')).toMatchObject({text: 'answer'});
  cue();
  await eventually(() => expect(existsSync(join(folder, 'mumbled'))).toBe(true));
  expect(await say('next')).toMatchObject({...kept, text: 'next'});
});

test('an agent that begins to work between turns is ended', async () => {
  const {open, cue} = setUp();
  const {say} = open();
  const pid = Number((await say('wake')).text);
  cue();
  await eventually(() => expect(isAlive(pid)).toBe(false));
  expect(await say('recall')).toMatchObject({...kept, text: 'wake,recall'});
});

test('a lower level starts the agent again, in the same conversation', async () => {
  const {say} = setUp().open({permissions: 'full', changes: false});
  const first = await say('pid');
  const second = await say('pid', {permissions: 'read-only'});
  expect(second).toMatchObject({...kept, sessionId: first.sessionId});
  expect(isAlive(Number(first.text))).toBe(false);
});

test('a check runs only when the range has ended', async () => {
  const {say} = setUp().open({permissions: 'full', changes: false});
  const pid = (await say('pid')).text;
  const checked = await say('done', {check: `! kill -0 ${pid}`});
  expect(checked).toMatchObject({ok: true, process: {range: 'empty'}, check: {ok: true}});
  expect(await say('recall')).toMatchObject({text: 'pid,done,recall'});
});

test('the idle limit ends the range, and the next turn remembers', async () => {
  const {cwd, open} = setUp();
  const {say} = open({idleMs: 50});
  await say('leave');
  await eventually(() => expect(processesIn(cwd)).toEqual([]));
  expect(await say('recall')).toMatchObject({text: 'leave,recall'});
});

test('close cancels the turn that runs and those that wait', async () => {
  const {session} = setUp().open();
  const calls = ['hang', 'next'].map(prompt => session.start({prompt}));
  await nextEvent(calls[0], 'text');
  expect(await session.close()).toMatchObject({range: 'empty'});
  for (const call of calls) expect(await call.outcome).toMatchObject({error: {code: 'CANCELLED'}});
});

test("the bridge's close ends an idle agent", async () => {
  const {bridge, open} = setUp();
  const left = Number((await open().say('leave')).text);
  await bridge.close();
  expect(isAlive(left)).toBe(false);
});

test("another host's `continue` gets the conversation at once, and the session knows what was said there", async () => {
  const {open, newBridge} = setUp();
  const {say} = open();
  const first = await say('pid');
  const between = await (await newBridge().continue(first.id, {prompt: 'between'})).outcome;
  expect(between).toMatchObject({ok: true, process: {range: 'empty'}});
  expect(isAlive(Number(first.text))).toBe(false);
  expect(await say('recall')).toMatchObject({...kept, text: 'pid,between,recall'});
});

test('a session works on in its copy, and a fork gets a copy of its own', async () => {
  const {bridge, cwd, open, commit} = setUp();
  commit();
  const {session, say} = open({permissions: 'workspace-write', worktree: true});
  const [first, second] = [await say('write a'), await say('write b')];
  expect(second).toMatchObject({...kept, changes: {worktree: first.changes.worktree}});
  const fork = await (await bridge.continue(second.id, {prompt: 'write c', fork: true})).outcome;
  expect(fork).toMatchObject({ok: true});
  expect(fork.sessionId).not.toBe(first.sessionId);
  const last = await say('recall');
  expect(last.text).toBe('write a,write b,recall');
  await session.close();
  const present = () => ['a', 'b', 'c'].filter(name => existsSync(join(cwd, name)));
  expect(present()).toEqual([]);
  await bridge.apply(last.id);
  expect(present()).toEqual(['a', 'b']);
});

test('a session keeps its copy although a turn without that is pruned, and a question does not name a commit', async () => {
  const {bridge, cwd, open, commit} = setUp();
  commit();
  const {session, say} = open({permissions: 'workspace-write', worktree: true});
  await say('What does it do?');
  await say('write a');
  await say('never', {signal: AbortSignal.abort()});
  await bridge.prune({olderThanMs: 0});
  expect(await say('write b', {land: true})).toMatchObject({ok: true});
  await session.close();
  expect(execFileSync('git', ['log', '-1', '--format=%s', '--name-only'], {cwd, encoding: 'utf8'})).toBe(
    'write a\n\na\nb\n',
  );
});

test.each([
  ['comes to its end', host => host.stdin.end()],
  ['is killed', host => host.kill('SIGKILL')],
])('nothing outlives a program that %s with a session open', async (_, end) => {
  const {folder} = setUp();
  const {host, say} = startHost(folder);
  const pids = [await say('pid'), await say('leave')].map(({text}) => Number(text));
  end(host);
  await once(host, 'exit');
  await eventually(() => expect(pids.filter(isAlive)).toEqual([]));
});

test.each([
  [{prompt: 'Hello.'}, /no `prompt`/],
  [{idleMs: -1}, /idleMs/],
  [{provider: 'other'}, /other/],
])('a session with %j is refused at once', (options, message) => {
  expect(() => setUp().open(options)).toThrow(message);
});
