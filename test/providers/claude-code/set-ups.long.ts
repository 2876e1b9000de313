/** @module-tag linux */
import {execFileSync} from 'node:child_process';
import {once} from 'node:events';
import {readdir, symlink, writeFile} from 'node:fs/promises';
import {join} from 'node:path';
import {describe, expect, test, vi} from 'vitest';
import {closedPort, untrustedServer} from '../../rig/broken-routes.js';
import {completed, nextEvent} from '../../rig/stand-in.js';
import {inspect, inTurn, marksIn, patiently, setUpClaude} from './real-claude.js';

const hook = (command: string) => [{hooks: [{type: 'command', command}]}];

describe('who pays', () => {
  const claudeAiOauth = {accessToken: 'made-up', expiresAt: 4e12, scopes: ['user:inference'], subscriptionType: 'max'};

  test.each([
    ['ANTHROPIC_API_KEY', {}, [expect.stringContaining('billed to that key and not to your Claude subscription')]],
    ['subscription', {ANTHROPIC_API_KEY: undefined}, []],
  ])('with a login it can be %s', async (paidBy, env, warnings) => {
    const {run, put} = await setUpClaude({env});
    await put('.claude/.credentials.json', {claudeAiOauth});
    expect(await run('SAY hello')).toMatchObject({...completed('hello'), paidBy, warnings});
  });
});

test("an inspection lists the user's hooks and servers, of which a call warns only of a guard", async () => {
  const claude = await setUpClaude();
  const {run, putAll, model, cwd} = claude;
  execFileSync('git', ['init', '-q', cwd]);
  const [settings, state] = ['.claude/settings.json', '.claude/.claude.json'];
  const server = {command: 'true'};
  await putAll({
    [settings]: {hooks: {Stop: hook('true'), PreToolUse: hook('true')}},
    [state]: {mcpServers: {docs: server}, projects: {[cwd]: {mcpServers: {local: server}}}},
  });
  const levels = ['read-only', 'workspace-write'];
  expect(await inspect(claude, 'read-only')).toMatchObject({
    paidBy: 'ANTHROPIC_API_KEY',
    leftOut: [
      {what: `hooks (Stop, PreToolUse) of ${join(model.home, settings)}`, levels},
      {what: `MCP servers (docs, local) of ${join(model.home, state)}`, levels},
    ],
  });
  expect((await run('SAY hello')).warnings).toEqual([expect.stringContaining('without: hooks (PreToolUse) of')]);
});

test('under read-only, an allow rule neither denies a command that only reads nor allows another', async () => {
  const reading = ['git diff', 'git diff --stat 2>&1 | head -5', 'git status -s && cat note', 'grep -c "a|b" no*'];
  const beyond = [
    ...['git diff --output=written', 'git diff > written', 'git diff; touch written', 'git tag written'],
    ...['cat ../outside', 'cat link', 'git diff; cat .env', 'git diff | grep -f .env', 'git log'],
  ];
  const {run, putAll, cwd, model} = await setUpClaude({
    respond: inTurn(...[...reading, ...beyond].map(run => ({run}))),
  });
  execFileSync('git', ['init', '-q', cwd]);
  const allow = ['Bash(git diff:*)', 'Bash(git *)', 'Bash(cat:*)', 'Bash(grep:*)', 'Bash(touch:*)'];
  await putAll({
    '.claude/settings.json': {permissions: {allow, ask: ['Bash(git log:*)'], deny: ['Read(./.env)']}},
    'project/note': 'MARK_NOTE',
    'project/.env': 'MARK_SECRET',
    outside: 'MARK_OUTSIDE',
  });
  await symlink('../outside', join(cwd, 'link'));
  const {denials} = await run('Go.');
  expect(denials.map(({detail}) => detail).sort()).toEqual(beyond.toSorted());
  expect(marksIn(model.requests.at(-1))).toEqual(['NOTE']);
  expect(await readdir(cwd)).not.toContain('written');
});

describe('a question that Claude Code withdraws is closed', () => {
  const decision = {hookSpecificOutput: {hookEventName: 'PermissionRequest', decision: {behavior: 'deny'}}};
  const deniesOnceAsked = `until [ -e asked ]; do sleep 0.02; done; echo '${JSON.stringify(decision)}'`;

  /** The user's hook answers in the host's place. `meanwhile` runs before the model's last words. */
  async function setUp(meanwhile: () => Promise<unknown>) {
    const respond = async ({toolOutputs}) => {
      if (toolOutputs.length === 0) return {tool: 'Read', input: {file_path: join(claude.model.home, 'outside')}};
      await meanwhile();
      return {say: 'done'};
    };
    const claude = await setUpClaude({respond, isRecorded: true});
    await claude.putAll({'.claude/settings.json': {hooks: {PermissionRequest: hook(deniesOnceAsked)}}, outside: ''});
    return {...claude, letHookAnswer: () => writeFile(join(claude.cwd, 'asked'), '')};
  }
  const deniedByHook = {...completed('done'), denials: [{tool: 'Read', detail: expect.stringContaining('outside')}]};

  test('for onApproval, by its signal', async () => {
    let aborted: Promise<unknown>;
    const {run, letHookAnswer} = await setUp(() => aborted);
    const onApproval = async ({signal}) => {
      aborted = once(signal, 'abort');
      await Promise.all([letHookAnswer(), aborted]);
      return true;
    };
    expect(await run('Go.', {trust: true, onApproval})).toMatchObject(deniedByHook);
  });

  test('for a person, whose answer is no longer taken', async () => {
    let isTaken: boolean;
    const {start, bridge, letHookAnswer} = await setUp(async () => {
      await vi.waitUntil(async () => !(await bridge.get(call.id)).pending?.length, patiently);
      isTaken = await bridge.answer(call.id, requestId, true);
    });
    const call = start('Go.', {trust: true, approvals: 'ask'});
    const {requestId} = await nextEvent(call, 'approval');
    await letHookAnswer();
    expect(await call.outcome).toMatchObject(deniedByHook);
    expect(isTaken).toBe(false);
  });
});

describe('a route that no retry cures ends the call with its cause', () => {
  const failure = (words: RegExp) => ({
    code: 'TURN_FAILED',
    reason: 'connection',
    message: expect.stringMatching(words),
  });

  test.each([
    ['while Claude Code retries', {}],
    ['after it has given up', {CLAUDE_CODE_MAX_RETRIES: '0'}],
  ])('a dead proxy in the settings, %s', async (_, env) => {
    const {run, put} = await setUpClaude({env});
    await put('.claude/settings.json', {env: {HTTPS_PROXY: `http://${await closedPort()}`}});
    const {error, attempts = []} = await run('Go.', {retries: 1});
    expect(error).toMatchObject(failure(/proxy 127.* does not answer.*HTTPS_PROXY/));
    expect(attempts.length).toBeLessThan(2);
  });

  test('an unknown certificate authority', async () => {
    const {run} = await setUpClaude({env: {ANTHROPIC_BASE_URL: `https://${await untrustedServer()}`}});
    expect((await run('Go.')).error).toMatchObject(failure(/NODE_EXTRA_CA_CERTS/));
  });
});
