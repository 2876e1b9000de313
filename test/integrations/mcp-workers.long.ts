import {existsSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {Client} from '@modelcontextprotocol/client';
import {describe, expect, test, vi} from 'vitest';
import {commandLine} from '../rig/command.js';
import {PATIENCE} from '../rig/processes.js';
import {fixture} from '../rig/stand-in.js';
import {ASK, script, WORKER} from '../rig/working.js';
import {connect, homeWith} from './mcp-client.js';

const homeOf = (name = 'turn/works') => homeWith({agents: {codex: {bin: process.execPath, args: [fixture(name)]}}});

/** A client whose person answers each form with what `answer` gives. */
function person(answer, mode) {
  const client = new Client(
    {name: 'test', version: '1'},
    {capabilities: {elicitation: {}}, versionNegotiation: {mode}},
  );
  client.setRequestHandler('elicitation/create', ({params}, context) => answer(params.message, context.mcpReq.signal));
  return client;
}

describe.each([
  ['2025', 'legacy'],
  ['2026', {pin: '2026-07-28'}],
])('under the protocol of %s', (_, mode) => {
  test('each question goes to the person, and only a yes allows', async () => {
    const forms = [];
    const answers = {
      yes: {action: 'accept', content: {allow: true}},
      no: {action: 'accept', content: {allow: false}},
      away: {action: 'decline'},
    };
    const client = person(message => answers[/\n\n(\w+)/.exec(forms[forms.push(message) - 1])[1]], mode);
    const {call, outcome, toolNamed} = await connect([...ASK, '--detach'], homeOf(), client);
    const commands = ['yes\u001b[2K', 'no', 'away', ...Array(9).fill('yes')];
    const {data} = await call('codex', {prompt: script(...commands.map(command => ['ask', command]))});
    expect((await outcome(data.id)).data).toMatchObject({
      ok: true,
      text: 'accept\n\ndecline\n\naccept',
      denials: [{detail: 'no'}, {detail: 'away'}],
    });
    expect(forms).toHaveLength(commands.length);
    expect(forms[0]).toContain('yes<U+001B>[2K');
    expect(toolNamed('codex').annotations.readOnlyHint).toBe(false);
  });
});

test('a form is withdrawn when a terminal answers first', async () => {
  const signals = [];
  const client = person((_, signal) => new Promise(() => signals.push(signal)), 'legacy');
  const {call, home, cwd} = await connect(ASK, homeOf(), client);
  const result = call('codex', {prompt: script(['ask', 'one'])});
  await vi.waitUntil(() => signals[0], PATIENCE);
  await commandLine({HOME: home})(['approve', 'last'], {cwd});
  expect((await result).data.text).toBe('accept');
  await vi.waitUntil(() => signals[0].aborted, PATIENCE);
});

test('without elicitation the model learns only that the user is asked, and has no way to answer', async () => {
  const {call, outcome, home, client} = await connect([...ASK, '--reply-within', '200ms'], homeOf());
  const {id} = (await call('codex', {prompt: script(['ask', 'secret-command'])})).data;
  const cli = commandLine({HOME: home});
  const [{requestId}] = JSON.parse((await cli(['wait', id, '--json'])).stdout).pending;
  const told = JSON.stringify(await call('wait', {id}));
  expect(told).toContain('only the user can give');
  expect(told).not.toMatch(new RegExp(`secret-command|${requestId}`));
  expect(JSON.stringify(await client.listTools())).not.toMatch(/approv/i);
  await cli(['deny', id]);
  expect((await outcome(id)).data.text).toBe('decline');
});

test.each(['stdin', 'SIGTERM', 'SIGKILL'])(
  'with --detach, the end of the server by %s ends no work, and the next one waits for it',
  async how => {
    const first = await connect(['--detach'], homeOf());
    first.call('codex', {prompt: script(['sh', 'touch began'], ['until', 'cue'], ['say', 'Finished'])}).catch(() => {});
    await vi.waitUntil(() => existsSync(join(first.cwd, 'began')), PATIENCE);
    if (how === 'stdin') first.server.stdin.end();
    else first.server.kill(how);
    await first.server;
    const {call, outcome} = await connect(['--detach'], first.home);
    const {calls} = (await call('list', {})).data;
    expect(calls).toMatchObject([{state: 'running', provider: 'codex'}]);
    writeFileSync(join(first.cwd, 'cue'), '');
    expect((await outcome(calls[0].id)).data).toMatchObject({ok: true, text: 'Finished'});
  },
);

test("a server changes only a detaching server's calls, within its own ceiling, and a client's cancel still cancels", async () => {
  const flags = ['--detach', '--reply-within', '100ms'];
  const wide = await connect([...flags, '--permissions', 'full', '--allow', 'make'], homeOf('background/steerable'));
  const cli = commandLine({HOME: wide.home});
  const started = async permissions => (await wide.call('codex', {prompt: 'hold', permissions})).data.id;
  const [high, granted] = [await started('full'), await started('read-only')];
  const users = (await cli(['run', 'codex', script(['hold']), ...WORKER, '--detach'], {cwd: wide.cwd})).stdout.trim();
  const narrow = await connect([...flags, '--allow', 'make'], wide.home);
  const plain = await connect(flags, wide.home);
  for (const [server, id] of [
    [narrow, high],
    [narrow, users],
    [plain, granted],
  ])
    for (const tool of ['cancel', 'steer'])
      expect((await server.call(tool, {id, ...(tool === 'steer' && {text: 'x'})})).text).toContain('another process');
  await vi.waitFor(
    async () => expect((await narrow.call('steer', {id: granted, text: 'Steered'})).data.steered).toBe(true),
    PATIENCE,
  );
  expect((await narrow.outcome(granted)).data.text).toBe('Steered');
  expect((await wide.outcome(high, 'cancel')).data.turn).toBe('cancelled');
  await cli(['cancel', users]);

  const blocking = await connect(['--detach'], homeWith());
  const cancelling = new AbortController();
  const id = await blocking.hold(cancelling.signal);
  cancelling.abort();
  expect((await blocking.outcome(id)).data).toMatchObject({turn: 'cancelled', text: 'so far'});
});
