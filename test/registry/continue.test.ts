import {mkdirSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {codex} from '../../providers/codex/index.js';
import {fixture, nextEvent, standIn} from '../rig/stand-in.js';
import {script, WORKER, working} from '../rig/working.js';

const HI = script(['say', 'Hi']);

/** Each setup that the provider was started with is noted. */
function noting(place) {
  const setups = [];
  const noted = (name, file) => {
    const provider = codex({bin: process.execPath, args: [fixture(file)]});
    const connect = (channel, setup) => {
      setups.push({name, ...setup});
      return provider.connect(channel, {
        ...setup,
        network: false,
        effort: undefined,
        instructions: undefined,
        addDirs: undefined,
        lockedPaths: [],
        hiddenPaths: [],
        trust: false,
        mcpServers: undefined,
      });
    };
    return {...provider, name, connect};
  };
  const providers = [
    noted('codex', 'turn/works'),
    {...noted('missing', 'turn/works'), command: () => ({bin: '/nonexistent'})},
  ];
  const bridge = standIn('turn/works', {stateDir: place.stateDir, providers});
  const run = (more = {}) => bridge.run({provider: 'codex', prompt: HI, cwd: place.cwd, ...more});
  const next = async (id, more = {}) => (await bridge.continue(id, {prompt: HI, ...more})).outcome;
  return {setups, bridge, run, next};
}

test('it has the session, folder, model, level and grants of the call that it names, and the request overrides them', async () => {
  const place = working();
  const {setups, run, next} = noting(place);
  const rights = {permissions: 'workspace-write', network: true, allow: ['npm test'], addDirs: [place.cwd]};
  const asked = {...rights, model: 'big', effort: 'high', instructions: 'Be brief.'};
  const first = await run(asked);
  const second = await next(first.id, {permissions: 'read-only', network: false, model: undefined});
  expect([second.error, second.warnings]).toEqual([undefined, []]);
  await next(second.id);
  await next(first.id);
  const resumed = {...asked, cwd: place.cwd, resume: first.sessionId};
  const {network: _network, ...lowered} = {...resumed, permissions: 'read-only'};
  expect(setups.slice(1)).toMatchObject([lowered, lowered, resumed]);
  expect(setups.map(({network}) => network)).toEqual([true, undefined, undefined, true]);
  expect((await next(first.id, {cwd: place.home})).warnings[0]).toContain(`goes on in ${place.home}`);
});

test('after a fallback it goes on with the agent that took over, and without a session it is refused', async () => {
  const {setups, run, next} = noting(working());
  const {id} = await run({provider: 'missing', model: 'its-own', fallback: ['codex']});
  expect(await next(id)).toMatchObject({ok: true, provider: 'codex'});
  expect(setups.at(-1).model).toBeUndefined();
  await expect(next((await run({provider: 'missing'})).id)).rejects.toThrow('no session to go on with');
  await expect(next(id, {provider: 'missing'})).rejects.toThrow('its own session');
  await expect(next('nobody')).rejects.toThrow('There is no call');
});

test('calls wait behind each other in their order, and one that is cancelled there runs nothing', async () => {
  const {start, bridge, cue, go, home} = working();
  const step = word => ({prompt: script(['sh', `echo ${word} >> order`], ['say', word])});
  const first = start([
    ['until', cue],
    ['sh', 'echo first >> order'],
  ]);
  const calls = [];
  for (const word of ['second', 'third', 'fourth']) {
    calls.push(await bridge.continue(first.id, step(word)));
    await expect
      .poll(async () => (await bridge.list())[0].doing, {timeout: 20_000})
      .toBe(`waiting for the call ${first.id} to end`);
  }
  calls[1].cancel();
  await calls[1].outcome;
  go();
  expect(await calls[2].outcome).toMatchObject({ok: true, text: 'fourth'});
  expect(readFileSync(join(home, 'order'), 'utf8')).toBe('first\nsecond\nfourth\n');
});

test('the same id twice is one call, and in another conversation a conflict', async () => {
  const {setups, run, next} = noting(working());
  const [one, other] = [await run(), await run()];
  expect(await next(one.id, {id: 'next'})).toEqual(await next(one.id, {id: 'next'}));
  expect(setups).toHaveLength(3);
  expect(await next(other.id, {id: 'next'})).toMatchObject({error: {code: 'ID_CONFLICT'}});
});

test('what was never stored is asked for again', async () => {
  const {setups, run, next} = noting(working());
  const mcpServers = {docs: {command: 'docs', env: {KEY: 'secret-secret'}}};
  const served = await run({mcpServers});
  await expect(next(served.id)).rejects.toThrow(/MCP servers \(docs\).*--mcp-config/);
  await next(served.id, {mcpServers});
  await next(served.id, {mcpServers: {}});
  expect(setups.map(setup => Object.keys(setup.mcpServers ?? {}))).toEqual([['docs'], ['docs'], []]);
  const called = await run({onApproval: () => true});
  await expect(next(called.id)).rejects.toThrow('`onApproval`');
  expect(await next(called.id, {approvals: 'deny'})).toMatchObject({ok: true});
});

test('trust lapses for good if the conversation changed the settings, until it is given again', async () => {
  const place = working();
  const {setups, run, next} = noting(place);
  mkdirSync(join(place.cwd, '.codex'));
  writeFileSync(join(place.cwd, '.codex/config.toml'), '# mine');
  const first = await run({trust: true});
  const second = await next(first.id, {prompt: script(['sh', 'echo "# theirs" > .codex/config.toml'], ['say', 'Hi'])});
  const third = await next(second.id);
  const fourth = await next(third.id);
  await next(first.id);
  const fifth = await next(fourth.id, {trust: true});
  await next(fifth.id);
  place.sql('DELETE FROM facts');
  const unknown = await next(fifth.id);
  expect(setups.map(({trust}) => trust)).toEqual([true, true, false, false, false, true, true, false]);
  expect(third.warnings).toEqual([
    expect.stringMatching(/\.codex\/config\.toml has changed since the conversation.*--trust/),
  ]);
  expect(unknown.warnings).toEqual([expect.stringContaining('no longer shows')]);
});

test('the command continues a name in a worker, asks for --arg again, and show links the calls', async () => {
  const {cli, json, run, cwd, home, sql} = working();
  mkdirSync(join(home, '.config/subagent-bridge'), {recursive: true});
  writeFileSync(
    join(home, '.config/subagent-bridge/config.json'),
    '{"defaults": {"permissions": "full", "timeout": "9m"}}',
  );
  const first = await json(
    run(
      [['say', 'Hi']],
      '--name',
      'job',
      '--cwd',
      cwd,
      '--permissions',
      'read-only',
      '--allow',
      'make',
      ...['--approvals', 'ask'],
    ),
  );
  expect(await cli(['continue', 'job', HI])).toMatchObject({exitCode: 2, stderr: expect.stringContaining('--arg')});
  const second = await json([
    'continue',
    'job',
    script(['sh', 'touch made'], ['say', 'More']),
    ...WORKER.slice(2),
    '--detach',
  ]);
  expect(await json(['wait', 'job'])).toMatchObject({id: second.id, text: 'More'});
  expect(readFileSync(join(cwd, 'made'), 'utf8')).toBe('');
  const third = await json(['continue', 'job', ...WORKER, '--no-grants'], {input: HI});
  const specs = sql('SELECT json FROM requests').map(row => JSON.parse(row.json));
  expect(specs.map(({setup, timeoutMs, approvals}) => [setup.permissions, setup.allow, timeoutMs, approvals])).toEqual(
    [['make'], ['make'], undefined].map(allow => ['read-only', allow, 540_000, 'ask']),
  );
  expect((await json(['show', first.id])).conversation).toEqual([first.id, second.id, third.id]);
  expect((await cli(['show', second.id])).stdout).toMatch(
    new RegExp(`\n  ${first.id}.*\n\\* ${second.id}.*\n  ${third.id}`),
  );
  expect((await cli(['replay', third.id])).exitCode).toBe(0);
});

test('a call that is continued at once needs no wait of its own', async () => {
  const {start, bridge} = working();
  const call = await bridge.continue(start([['say', 'Hi']]).id, {prompt: HI});
  expect((await nextEvent(call, 'started')).sessionId).toBe('thread-1');
});

test('it keeps the check, the budget and the limits, but nothing that belongs to one prompt', async () => {
  const place = working();
  const {run, next, bridge} = noting(place);
  const kept = {label: 'mine', retries: 1, maxTokens: 100, timeoutMs: 50_000, startupMs: 40_000, teardownMs: 6000};
  const check = 'test ! -e broken';
  const own = {name: 'first', id: 'first', schema: {type: 'number'}, prompt: script(['say', '{"value": 1}'])};
  await run({
    ...kept,
    ...own,
    check,
    watchdog: {stallAfterMs: 1, stallGraceMs: 0, childNoticeMs: 7},
    fallback: ['missing'],
  });
  const second = await next('first', {
    prompt: script(['sh', 'touch broken'], ['say', 'Done']),
    retries: 0,
    watchdog: {stallAfterMs: 0},
  });
  expect(second).toMatchObject({error: {code: 'CHECK_FAILED'}, check: {command: check}, text: 'Done'});
  const spec = (await bridge.recording(second.id)).request;
  expect(spec).toMatchObject({
    ...kept,
    retries: 0,
    fallback: [{provider: 'missing'}],
    watchdog: {stallAfterMs: 0, childNoticeMs: 7},
  });
  expect([spec.name, spec.setup.schema]).toEqual([undefined, undefined]);
  expect(await next(second.id, {prompt: script(['tokens', 1, 1], ['tokens', 200, 1], ['hold'])})).toMatchObject({
    error: {reason: 'budget'},
  });
  const unchecked = await next(second.id, {check: false});
  expect([unchecked.ok, unchecked.check, (await next(unchecked.id)).ok]).toEqual([true, undefined, true]);
});

test('the command keeps them over the config file, and drops them on request', async () => {
  const {json, run, home, sql} = working();
  mkdirSync(join(home, '.config/subagent-bridge'), {recursive: true});
  writeFileSync(
    join(home, '.config/subagent-bridge/config.json'),
    '{"defaults": {"stall-after": "3m", "child-notice": "4m"}}',
  );
  await json(run([['say', 'Hi']], '--check', 'false', '--stall-after', '2m', '--fallback', 'claude'));
  const next = (...flags) => json(['continue', 'last', HI, ...WORKER, ...flags]);
  expect(await next()).toMatchObject({exitCode: 1, error: {code: 'CHECK_FAILED'}});
  expect(await next('--no-check', '--no-fallback')).toMatchObject({exitCode: 0});
  const specs = sql('SELECT json FROM requests').map(row => JSON.parse(row.json));
  const hurried = await json(['continue', 'last', script(['hold']), ...WORKER], {
    env: {SUBAGENT_BRIDGE_TIMEOUT: '50ms'},
  });
  expect(hurried.error.message).toContain('after 50ms');
  expect(specs.map(({fallback}) => fallback?.[0].provider)).toEqual(['claude-code', 'claude-code', undefined]);
  expect(specs.map(({watchdog}) => watchdog)).toMatchObject(
    Array(3).fill({stallAfterMs: 120_000, childNoticeMs: 240_000}),
  );
});

test('calls of one session take turns, whether they began it, resume it or continue it', async () => {
  const {start, bridge, cue, go, home, stateDir} = working();
  const other = standIn('turn/works', {stateDir});
  const step = word => ({provider: 'codex', cwd: home, prompt: script(['sh', `echo ${word} >> order`], ['say', word])});
  const waiting = async call => {
    const doing = async () => (await bridge.list()).find(({id}) => id === call.id)?.doing;
    await expect.poll(doing, {timeout: 20_000}).toMatch(/^waiting for the call/);
    return call;
  };
  const first = start([
    ['until', cue],
    ['sh', 'echo first >> order'],
  ]);
  const {sessionId: resume} = await nextEvent(first, 'started');
  await expect.poll(async () => (await bridge.list())[0].sessionId).toBe(resume);
  await waiting(other.start({...step('second'), resume}));
  await waiting(await bridge.continue(first.id, step('third')));
  const last = await waiting(other.start({...step('fourth'), resume}));
  go();
  expect(await last.outcome).toMatchObject({ok: true, warnings: []});
  expect(readFileSync(join(home, 'order'), 'utf8')).toBe('first\nsecond\nthird\nfourth\n');
});

test('a resume waits for a continued call that has not reached its session yet, also after another resume', async () => {
  const {start, bridge, stateDir} = working();
  const {id, sessionId: resume} = await start([['say', 'Hi']]).outcome;
  await start([['say', 'Hi']], {resume}).outcome;
  const allowed = {};
  const gate = new Promise(resolve => Object.assign(allowed, {resolve}));
  const held = await standIn('turn/works', {stateDir, authorize: () => gate}).continue(id, {prompt: HI});
  await expect.poll(() => bridge.get(held.id), {timeout: 20_000}).toBeDefined();
  const last = start([['say', 'Hi']], {resume});
  await expect
    .poll(async () => (await bridge.list())[0].doing, {timeout: 20_000})
    .toBe(`waiting for the call ${held.id} to end`);
  allowed.resolve(true);
  expect(await last.outcome).toMatchObject({ok: true});
});

test('the calls of a bridge that has no journal take turns too', async () => {
  const {cue, go, home} = working();
  const facts = [];
  const bridge = standIn('turn/works', {onFact: (fact, id) => facts.push({id, type: fact.type})});
  const start = (...steps) =>
    bridge.start({provider: 'codex', cwd: home, resume: 'thread-1', prompt: script(...steps)});
  const [first, second] = [start(['until', cue], ['say', 'One']), start(['say', 'Two'])];
  await nextEvent(first, 'started');
  expect(facts.filter(({id}) => id === second.id).map(({type}) => type)).toEqual(['accepted', 'queued']);
  go();
  expect(await second.outcome).toMatchObject({ok: true, text: 'Two'});
});
