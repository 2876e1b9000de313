import {execFileSync} from 'node:child_process';
import {mkdirSync, readdirSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {commandLine, scratchFolder} from '../rig/command.js';
import {fixture, isAlive} from '../rig/stand-in.js';
import {connect} from './acp-client.js';

const PATIENCE = {timeout: 20_000};
const outcomeOf = reply => reply._meta['subagent-bridge'];

function withStandIn(...flags: string[]) {
  const home = scratchFolder();
  const cwd = join(home, 'project');
  mkdirSync(cwd);
  const words = ['codex', '--bin', process.execPath, '--arg', fixture('sessions/agent'), '--arg', home, ...flags];
  return {home, cwd, words, start: (answer?) => connect(words, {PATH: process.env.PATH, HOME: home}, answer)};
}

test('a failure is an error that holds the outcome, and the session goes on', async () => {
  const {cwd, start} = withStandIn();
  const {open, prompt} = await start();
  const id = await open(cwd);
  await prompt(id, 'first');
  const failure = {code: -32603, message: expect.stringMatching(/^TURN_FAILED: /), data: {ok: false, turn: 'failed'}};
  await expect(prompt(id, 'fail')).rejects.toMatchObject(failure);
  expect(outcomeOf(await prompt(id, 'recall'))).toMatchObject({ok: true, text: 'first,fail,recall'});
});

test('another server loads a session with its history and its copy, whose changes the command applies', async () => {
  const {home, cwd, words, start} = withStandIn('-w', '--worktree');
  execFileSync(
    'sh',
    ['-c', 'git init -q; git -c user.name=T -c user.email=t@example.invalid commit -qm First --allow-empty'],
    {cwd},
  );
  const first = await start();
  const sessionId = await first.open(cwd);
  const {text} = outcomeOf(await first.prompt(sessionId, 'write a'));
  await first.leave();

  // Without --worktree, which the conversation brings along.
  words.pop();
  const {agent, prompt, textOf, leave} = await start();
  await agent.request('session/load', {sessionId, cwd, mcpServers: []});
  expect([textOf('user_message_chunk'), textOf()]).toEqual([['write a'], [text]]);
  await prompt(sessionId, 'write b');
  const last = outcomeOf(await prompt(sessionId, 'recall'));
  expect(last.text).toBe('write a,write b,recall');
  await leave();
  expect(await commandLine({HOME: home})(['apply', last.id])).toMatchObject({exitCode: 0});
  expect(readdirSync(cwd).sort()).toEqual(['.git', 'a', 'b']);
  const followUp = ['continue', last.id, 'more', ...words.slice(1)];
  expect(await commandLine({HOME: home})(followUp)).toMatchObject({exitCode: 0, stdout: 'more'});
});

test.each([
  ['its input closes', server => server.stdin.end()],
  ['it gets SIGTERM', server => server.kill('SIGTERM')],
  ['it is killed', server => server.kill('SIGKILL')],
])('nothing is left when %s, in a turn or between two', async (_, end) => {
  const {cwd, start} = withStandIn();
  const {server, open, prompt, textOf} = await start();
  await prompt(await open(cwd), 'leave');
  prompt(await open(cwd), 'hang').catch(() => {});
  await expect.poll(textOf, PATIENCE).toHaveLength(2);
  end(server);
  await expect.poll(() => [server.pid, ...textOf().map(Number)].filter(isAlive), PATIENCE).toEqual([]);
});

test('with --approvals deny the client is not asked, and is shown what was denied', async () => {
  const {cwd, start} = withStandIn('--approvals', 'deny');
  const {open, prompt, textOf} = await start(() => 'allow');
  await prompt(await open(cwd), 'ask');
  expect([textOf(), textOf('agent_thought_chunk')]).toEqual([
    ['decline'],
    [expect.stringMatching(/^denied: .*make deploy/)],
  ]);
});

test('what cannot be served is refused with its cause', async () => {
  const {cwd, start} = withStandIn();
  const {agent, open, prompt} = await start();
  const refusal = words => ({code: -32602, message: expect.stringContaining(words)});
  await expect(open('project')).rejects.toMatchObject(refusal('absolute path'));
  await expect(open(join(cwd, 'missing'))).rejects.toMatchObject(refusal('missing'));
  await expect(prompt('unknown', 'Hello.')).rejects.toMatchObject({code: -32002});
  await expect(agent.request('session/load', {sessionId: 'unknown', cwd, mcpServers: []})).rejects.toMatchObject({
    code: -32002,
  });
  const id = await open(cwd);
  await expect(prompt(id, [{type: 'audio', data: '', mimeType: 'audio/wav'}])).rejects.toMatchObject(refusal('audio'));
  await expect(prompt(id, [{type: 'image', data: 'AAAA', mimeType: 'image/png'}])).rejects.toMatchObject(
    refusal('PNG'),
  );
  await expect(agent.request('session/load', {sessionId: id, cwd: '.', mcpServers: []})).rejects.toMatchObject(
    refusal('absolute'),
  );
  await expect(prompt(id, ' ')).rejects.toMatchObject(refusal('prompt'));
});
