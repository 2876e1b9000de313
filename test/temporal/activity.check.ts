// The activity, with no server. Each machine has a home, a state directory and a clone of its own.
import {execFileSync} from 'node:child_process';
import {mkdirSync, rmSync, symlinkSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {gunzipSync, gzipSync} from 'node:zlib';
import {ActivityCancellationDetails} from '@temporalio/common';
import {MockActivityEnvironment} from '@temporalio/testing';
import {describe, expect, onTestFinished, test, vi} from 'vitest';
import {codex} from '../../providers/codex/index.js';
import {systemClock} from '../../src/base/clock.js';
import {createBridge} from '../../src/index.js';
import {agentPlugin, folderStore, readOutcome} from '../../src/integrations/temporal/index.js';
import {forPayload} from '../../src/integrations/temporal/payload.js';
import {limitFor} from '../batches/rig.js';
import {scratchFolder} from '../rig/command.js';
import {PATIENCE} from '../rig/processes.js';
import {fixture} from '../rig/stand-in.js';
import {APPROVES, finding, finds, project} from '../tasks/rig.js';
import {repository, treeOf} from '../workspace/repository.js';

const silent = Object.fromEntries(['log', 'trace', 'debug', 'info', 'warn', 'error'].map(level => [level, () => {}]));

function fleet(script?) {
  const {cwd: origin} = repository(script);
  const values = new Map();
  const store = {
    put: async (key, value) => void values.set(key, value),
    get: async key => values.get(key),
    delete: async key => void values.delete(key),
  };
  const keyOf = attempt => [...values.keys()].find(key => key.startsWith('call-') && key.endsWith(`-${attempt}`));
  const saved = attempt => JSON.parse(gunzipSync(values.get(keyOf(attempt))));

  const askedAt = Date.now();
  let attempts = 0;
  const scheduled = () => askedAt + attempts++;

  function machine({env = {}, skewMs = 0, others = [], ...ceiling} = {}) {
    const home = scratchFolder();
    const clone = join(home, 'clone');
    execFileSync('git', ['clone', '-q', origin, clone]);
    const agent = {
      bin: process.execPath,
      args: [fixture('temporal/agent')],
      env: {HOME: home, CODEX_HOME: undefined, ...env},
    };
    const providers = [codex(agent), {...codex({bin: 'missing'}), name: 'absent'}, ...others];
    const skewed = skewMs && vi.spyOn(systemClock, 'date').mockImplementation(() => Date.now() + skewMs);
    if (skewed) onTestFinished(() => skewed.mockRestore());
    const bridge = createBridge({providers, stateDir: join(home, 'state')});
    onTestFinished(() => bridge.close());
    const plugin = agentPlugin({bridge, store, folders: [clone], permissions: 'full', ...ceiling});
    const [activity] = Object.values(plugin.configureWorker({}).activities);
    function attempt(number, request, info = {}) {
      const environment = new MockActivityEnvironment(
        {attempt: number, scheduledTimestampMs: askedAt, currentAttemptScheduledTimestampMs: scheduled(), ...info},
        {logger: silent},
      );
      const result = environment.run(activity, {provider: 'codex', permissions: 'full', ...request});
      const stop = () => {
        environment.cancel('WORKER_SHUTDOWN', new ActivityCancellationDetails({workerShutdown: true}));
        return expect(result).rejects.toMatchObject({type: 'WORKER_LOST', nonRetryable: false});
      };
      return Object.assign(result, {stop});
    }
    return {home, clone, attempt};
  }

  /** An attempt that holds, once its save has caught up. */
  async function holding(number, request, where = machine()) {
    const running = where.attempt(number, request);
    await vi.waitFor(() => expect(saved(number).checkpoint.past.text).toBe('Half'), PATIENCE);
    return {stop: running.stop};
  }
  const change = (attempt, edit) => {
    const save = saved(attempt);
    edit(save.checkpoint);
    values.set(keyOf(attempt), gzipSync(JSON.stringify(save)));
  };
  return {origin, store, values, saved, machine, holding, change};
}

const EDIT = {prompt: 'run echo one >> b.txt\nhold unless moved\nsay the prompt'};

test('every kind of change moves exactly, at the same commit, and what was spent counts', async () => {
  const {origin, machine, holding} = fleet(
    `printf 'a\\r\\n' > crlf; echo b > b.txt; echo '* text=auto' > .gitattributes; commit`,
  );
  const edits = `printf 'b\\r\\n' >> crlf; rm b.txt; printf '\\377\\0' > 'bin é'; echo x > x; chmod +x x; ln -s x link; mkdir d; : > d/empty`;
  const request = {prompt: `run ${edits}\nhold unless moved\nrun cp -a . "$HOME/seen"\nsay Done`};
  await (await holding(1, request)).stop();
  const [expected, second] = [machine(), machine()];
  execFileSync('sh', ['-c', edits], {cwd: expected.clone});
  execFileSync('git', ['commit', '-q', '--allow-empty', '-m', 'Later'], {cwd: second.clone});

  const outcome = await second.attempt(2, request);

  const commit = execFileSync('git', ['rev-parse', 'HEAD'], {cwd: origin, encoding: 'utf8'}).trim();
  expect(outcome).toMatchObject({
    ok: true,
    warnings: [],
    commit,
    changes: {files: {length: 6}},
    usage: {inputTokens: 20},
  });
  expect(outcome.changes.worktree).toBeUndefined();
  expect(treeOf(join(second.home, 'seen'))).toEqual(treeOf(expected.clone));
});

test.each([
  ['that the agent dies of', {env: {CANNOT_RESUME: '1'}}, () => {}, /did not resume here/],
  [
    'that the agent does not find',
    {},
    ({session}) => Object.assign(session, {path: `moved/${session.id}`}),
    /did not resume here/,
  ],
  ['that was not saved', {}, checkpoint => Object.assign(checkpoint, {session: undefined}), /without its session/],
  [
    'whose path leads out',
    {},
    ({session}) => Object.assign(session, {path: `../${session.id}`}),
    /not that of a session/,
  ],
])('with a session %s, the agent goes on from the patch and a briefing', async (_, options, spoil, warning) => {
  const {machine, holding, change} = fleet();
  await (await holding(1, EDIT)).stop();
  change(1, spoil);
  const outcome = await machine(options).attempt(2, EDIT);
  expect(outcome).toMatchObject({
    ok: true,
    warnings: [expect.stringMatching(warning)],
    patch: expect.stringContaining('+one\n+one'),
  });
  expect(outcome.text).toMatch(/has moved.*Its last tools:\n- echo one >> b.txt.*Its last words:\n- Half/s);
});

test('the late save of a worker that was taken for lost is ignored', async () => {
  const {machine, holding, change} = fleet();
  const request = {prompt: 'run echo one >> b.txt\nhold'};
  const frozen = await holding(1, request);
  await (await holding(2, request)).stop();
  await frozen.stop();
  change(1, ({work}) => Object.assign(work, {patch: 'spoilt'}));
  expect(await machine().attempt(3, {prompt: 'say Done'})).toMatchObject({
    ok: true,
    patch: expect.stringMatching(/ b\n\+one\n$/),
  });
});

describe('after a reset, which counts attempts from 1 again', () => {
  const adding = line => ({prompt: `run echo ${line} >> b.txt\nhold`});
  const linesOf = ({patch}) => patch.match(/(?<=^\+)\w+$/gm);

  /** An attempt that holds, once some save has its line. */
  async function added(line, number, {machine, values}) {
    const {stop} = machine().attempt(number, adding(line));
    const has = bytes => String(gunzipSync(bytes)).includes(`+${line}`);
    await vi.waitUntil(() => [...values.values()].some(has), PATIENCE);
    return {stop};
  }

  test('the newest save is used, also when an attempt of the same number saves late', async () => {
    const all = fleet();
    const frozen = await added('one', 1, all);
    await (await added('two', 3, all)).stop();
    await (await added('three', 1, all)).stop();
    await frozen.stop();
    const outcome = await all.machine().attempt(2, {prompt: 'say Done'});
    expect(linesOf(outcome)).toEqual(['one', 'two', 'three']);
    expect(await all.machine().attempt(1, {prompt: 'refuse'})).toEqual(outcome);
  });

  test('saves that have no order, as the last release stored them, are used by their number', async () => {
    const all = fleet();
    await (await added('one', 1, all)).stop();
    await (await added('two', 2, all)).stop();
    for (const [key, bytes] of all.values)
      all.values.set(key, gzipSync(JSON.stringify({...JSON.parse(gunzipSync(bytes)), order: undefined})));
    await (await added('three', 1, all)).stop();
    expect(linesOf(await all.machine().attempt(2, {prompt: 'say Done'}))).toEqual(['one', 'two', 'three']);
  });

  test('a worker that cannot read the store does not start over', async () => {
    const {machine, store} = fleet();
    store.get = () => Promise.reject(new Error('gone'));
    const reset = machine().attempt(1, EDIT, {currentAttemptScheduledTimestampMs: Date.now() + 1});
    await expect(reset).rejects.toMatchObject({type: 'WORKER_LOST'});
  });
});

test('an attempt that was taken for lost and then finishes leaves the session of the one that counts', async () => {
  const {machine, values, saved} = fleet();
  const [lost, second] = [machine(), machine()];
  const cue = join(lost.home, 'cue');
  const late = lost.attempt(1, {
    prompt: `run echo one >> b.txt\nrun until [ -e ${cue} ]; do sleep 0.05; done\nsay Late`,
  });
  await vi.waitFor(() => expect(saved(1).checkpoint.work.patch).toContain('+one'), PATIENCE);
  const outcome = await second.attempt(2, {prompt: 'run echo two >> b.txt\nsay Done'});
  writeFileSync(cue, '');
  expect((await late).sessionId).toBe(outcome.sessionId);
  const [, bytes] = [...values].find(([key]) => key.startsWith('session-'));
  expect(JSON.parse(gunzipSync(bytes)).checkpoint.work.patch).toBe(outcome.patch);
});

test("a worker's wrong clock neither ends a call early nor lets one go on past its deadline", async () => {
  const DAY = 86_400_000;
  expect(await fleet().machine({skewMs: DAY}).attempt(1, {prompt: 'say Done'})).toMatchObject({ok: true});
  const overdue = {scheduledTimestampMs: Date.now() - DAY / 2};
  expect(await fleet().machine({skewMs: -DAY}).attempt(2, {prompt: 'say Done'}, overdue)).toMatchObject({
    kind: 'timeout',
  });
});

test('an outcome that its worker could not report is given by the next, and no agent runs', async () => {
  const {machine} = fleet();
  const first = await machine().attempt(1, {prompt: 'run echo one > a\nsay Done'});
  expect(await machine().attempt(2, {prompt: 'refuse'})).toEqual(first);
});

test.each([
  ['its deadline has passed', {scheduledTimestampMs: 1}, () => {}, 'TOOL_TIMEOUT'],
  ['the clone lacks its commit', {}, ({work}) => Object.assign(work, {commit: '1'.repeat(40)}), 'PREPARE_FAILED'],
  [
    'its patch does not fit',
    {},
    ({work}) => Object.assign(work, {patch: work.patch.replace(' b\n', ' c\n')}),
    'PREPARE_FAILED',
  ],
])('a call that cannot go on since %s keeps its text and its patch', async (_, info, spoil, code) => {
  const {machine, holding, change} = fleet();
  await (await holding(1, EDIT)).stop();
  change(1, spoil);
  expect(await machine().attempt(2, EDIT, info)).toMatchObject({
    error: {code},
    text: 'Half',
    patch: expect.stringContaining('+one'),
  });
});

test('a budget counts what was spent before the move', async () => {
  const {machine, holding} = fleet();
  const request = {...EDIT, maxTokens: 15};
  await (await holding(1, request)).stop();
  expect(await machine().attempt(2, request)).toMatchObject({error: {reason: 'budget'}});
});

test('a call that a fallback has taken over stays with that agent', async () => {
  const {machine, holding} = fleet();
  const request = {...EDIT, provider: 'absent', fallback: ['codex']};
  await (await holding(1, request)).stop();
  const outcome = await machine().attempt(2, request);
  expect(outcome).toMatchObject({ok: true, provider: 'codex', patch: expect.stringMatching(/ b\n\+one\n$/)});
  expect(outcome.attempts).toBeUndefined();
});

test.each([{}, {prepare: 'true'}])('settings that came with the patch are not trusted, with %j', async more => {
  const {machine, holding, change} = fleet();
  const ceiling = {trust: true, commands: ['true']};
  const prompt = 'run mkdir .codex; echo {} > .codex/hooks.json\nhold unless moved\nsay Done';
  const request = {prompt, permissions: 'workspace-write', trust: true, ...more};
  await (await holding(1, request, machine(ceiling))).stop();
  // As a killed worker leaves it. One that is stopped renames such a folder first.
  change(1, ({work}) => Object.assign(work, {patch: work.patch.replace(/\.refused-\d+/g, '')}));
  expect((await machine(ceiling).attempt(2, request)).warnings).toEqual([
    expect.stringContaining("without the folder's settings"),
  ]);
});

test('a store that fails costs warnings, and keeps a later attempt from starting over', async () => {
  const {machine, store} = fleet();
  Object.assign(store, {put: () => Promise.reject(new Error('full')), get: () => Promise.reject(new Error('gone'))});
  const outcome = await machine().attempt(1, {prompt: 'run echo one > a\nsay Done'});
  expect(outcome).toMatchObject({
    ok: true,
    patch: expect.stringContaining('+one'),
    changes: {worktree: expect.any(String)},
  });
  expect(outcome.warnings).toContain('The outcome is not in the store: full');
  await expect(machine().attempt(2, EDIT)).rejects.toMatchObject({
    type: 'WORKER_LOST',
    message: expect.stringContaining('gone'),
  });
});

test('a large patch goes by reference, and the text stays', async () => {
  const {machine, store} = fleet();
  const outcome = await machine().attempt(1, {prompt: 'run seq 100000 > a\nsay Done'});
  expect([outcome.text, outcome.patch]).toEqual(['Done', undefined]);
  expect((await readOutcome(outcome, store)).patch).toMatch(/\+100000\n$/);
});

test('an outcome stays under the limit, whatever is large in it', () => {
  const long = '\0'.repeat(5000);
  const list = item => Array(500).fill(item);
  const error = {code: 'TURN_FAILED', message: long, cause: {message: long}};
  const process = {stderrTail: long, reaped: list({command: long}), survivors: list({command: long, why: long})};
  const lists = {
    warnings: list(long),
    denials: list({tool: long, detail: long, grant: long}),
    changedFiles: list(long),
    attempts: list({error}),
  };
  const whole = {
    text: long.repeat(100),
    structured: list(long),
    error,
    process,
    changes: {files: list({path: long})},
    ...lists,
  };
  expect(JSON.stringify(forPayload(whole, 'key')).length).toBeLessThan(2 ** 20);
});

describe("the operator's ceiling", () => {
  const CEILING = {permissions: 'workspace-write', timeoutMs: 60_000, allow: ['npm run'], commands: ['true']};

  test.each([
    ['permissions', {permissions: 'full'}],
    ['timeoutMs', {timeoutMs: 60_001}],
    ['network', {network: true}],
    ['trust', {trust: true}],
    ['folders', {cwd: '..'}],
    ['folders', {cwd: 'out'}],
    ['addDirs', {addDirs: ['out']}],
    ['allow', {allow: ['npm']}],
    ['commands', {check: 'true; id'}],
    ['checkPermissions', {checkPermissions: 'full'}],
    ['commands', {prepare: 'id'}],
    ['mcpServers', {mcpServers: {a: {command: 'id'}}}],
    ['allowed folders', {images: ['out/a.png']}],
    ['permissions', {permissions: 'all'}],
  ])('names %s for %j', async (name, asked) => {
    const {clone, home, attempt} = fleet().machine(CEILING);
    symlinkSync(home, join(clone, 'out'));
    writeFileSync(join(home, 'a.png'), '');
    const refusal = {type: 'INVALID_REQUEST', nonRetryable: true, message: expect.stringContaining(name)};
    await expect(attempt(1, {prompt: 'say hi', permissions: 'read-only', ...asked})).rejects.toMatchObject(refusal);
  });

  test('lets through what is within it', async () => {
    const {clone, attempt} = fleet().machine(CEILING);
    mkdirSync(join(clone, 'inner'));
    const request = {
      prompt: 'say hi',
      permissions: 'workspace-write',
      cwd: 'inner',
      allow: ['npm run build'],
      check: 'true',
    };
    expect(await attempt(1, request)).toMatchObject({ok: true, check: {ok: true}});
  });
});

test('the store for a folder keeps bytes, takes no path for a key, and tells a missing key from a missing folder', async () => {
  const folder = join(scratchFolder(), 'a store');
  const store = folderStore(folder);
  await store.put('a-1', Buffer.from([0, 255]));
  expect([[...(await store.get('a-1'))], await store.get('b')]).toEqual([[0, 255], undefined]);
  await expect(store.get('../a')).rejects.toThrow('no key');
  rmSync(folder, {recursive: true});
  await expect(store.get('a-1')).rejects.toThrow('ENOENT');
});

test('a task that moves during its review keeps its rounds and does no turn again, and none lands', async () => {
  const {machine} = fleet();
  const {providers, play, turns, until, home} = project();
  play({second: 'echo more >> x', first: [finds(finding('Wrong')), `touch ${home}/asked; sleep 100`, APPROVES]});
  const others = providers.slice(1);
  const request = {provider: 'second', prompt: 'Add x', review: ['first']};
  const first = machine({others}).attempt(1, request);
  await until('asked');
  await first.stop();
  expect(await machine({others}).attempt(2, request)).toMatchObject({
    ok: true,
    review: {ok: true},
    rounds: [{findings: [{title: 'Wrong'}]}, {findings: []}],
    patch: expect.stringContaining('+more\n+more'),
  });
  expect(turns('second')).toHaveLength(2);
  for (const more of [{land: true}, {reviewPermissions: 'full'}])
    await expect(
      fleet()
        .machine({others, permissions: 'workspace-write'})
        .attempt(1, {...request, permissions: 'workspace-write', ...more}),
    ).rejects.toThrow(Object.keys(more)[0]);
});

test("a usage limit ends the attempt with a timer for the next, which goes on from the reviewer's turn", async () => {
  const {machine} = fleet();
  const {providers, play, turns} = project();
  play({second: 'echo work > x', first: [limitFor(3600), limitFor(7200), APPROVES]});
  const others = providers.slice(1);
  const request = {provider: 'second', prompt: 'Add x', review: ['first'], maxWaitMs: 4 * 3_600_000};
  for (const hours of [1, 2]) {
    const {type, nextRetryDelay} = await machine({others})
      .attempt(hours, request)
      .catch(error => error);
    expect([type, Math.round(nextRetryDelay / 3_600_000)]).toEqual(['PAUSED', hours]);
  }
  expect(await machine({others}).attempt(3, request)).toMatchObject({
    ok: true,
    patch: expect.stringContaining('+work'),
  });
  expect(turns('second')).toHaveLength(1);
  play({second: limitFor(86_400)});
  expect((await fleet().machine({others}).attempt(1, request)).error).toMatchObject({reason: 'quota'});
});
