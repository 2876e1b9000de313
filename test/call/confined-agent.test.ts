/** @module-tag linux */
// The bridge's own sandbox, around an ACP agent.
import {existsSync, mkdirSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {execa} from 'execa';
import {expect, onTestFinished, test, vi} from 'vitest';
import {foldersOf} from '../../providers/acp/agents/folders.js';
import {acp} from '../../providers/acp/index.js';
import {codex} from '../../providers/codex/index.js';
import {createBridge} from '../../src/index.js';
import {gitSettingsOf} from '../../src/request/agent-settings.js';
import {scratchFolder} from '../rig/command.js';
import {PATIENCE} from '../rig/processes.js';
import {fixture} from '../rig/stand-in.js';
import {repository} from '../workspace/repository.js';

const AGENT = fixture('acp/shell');

function run(prompt: string, request = {}, options = {}) {
  const providers = [acp({bin: process.execPath, args: [AGENT], ...options}), codex({bin: 'missing'})];
  const bridge = createBridge({providers, stateDir: false});
  onTestFinished(() => bridge.close());
  return bridge.run({provider: 'acp', prompt, cwd: scratchFolder(), ...request});
}

test('a refusal names the grant that lifts it, also for an agent that knows no added folders', async () => {
  const {home, cwd} = repository('mkdir ~/reports; touch a; commit');
  const [prompt, options] = [`touch ${home}/reports/one`, {env: {HOME: home}}];
  const request = {cwd, permissions: 'workspace-write'};
  expect((await run(prompt, request, options)).warnings).toEqual([
    expect.stringContaining(`--add-dir ${home}/reports.`),
  ]);
  expect(await run(prompt, {...request, addDirs: [join(home, 'reports')]}, options)).toMatchObject({warnings: []});
  expect(existsSync(join(home, 'reports/one'))).toBe(true);
});

test('an agent that cannot write its own folder fails with the config keys, and each is a way out', async () => {
  const {cli, json, home} = repository();
  const configure = (more: object) => {
    const own = {bin: process.execPath, args: [AGENT], env: {STATE: '~/.own/state'}, ...more};
    mkdirSync(join(home, '.config/subagent-bridge'), {recursive: true});
    writeFileSync(join(home, '.config/subagent-bridge/config.json'), JSON.stringify({agents: {own}}));
  };
  configure({});
  expect((await json(['run', 'own', 'echo hi'])).error.message).toMatch(
    /"writable" under "agents.own".*"sandbox": false/,
  );
  for (const more of [{writable: ['~/.own']}, {sandbox: false}]) {
    configure(more);
    const {id} = await json(['run', 'own', 'echo hi', '--detach']);
    expect(await json(['wait', id])).toMatchObject({ok: true, text: 'hi\n'});
  }
  configure({type: 'codex', sandbox: false});
  expect((await cli(['run', 'own', 'echo hi'])).stderr).toContain('agents.own.sandbox is for an ACP agent');
});

test('it takes over from another agent below full', async () => {
  expect(await run('echo hi', {provider: 'codex', fallback: ['acp']})).toMatchObject({ok: true, provider: 'acp'});
});

test("a closed output, a signal and the ended processes are the agent's", async () => {
  expect((await run('CLOSE')).error.message).toContain('closed its output');
  expect((await run('kill -KILL $PPID')).process.exit).toEqual({code: null, signal: 'SIGKILL'});
  const {process: ended} = await run('STAY', {teardownMs: 1000});
  expect(ended).toMatchObject({range: 'empty', exit: {signal: 'SIGKILL'}});
  expect(ended.reaped).toEqual([{pid: expect.any(Number), command: `${process.execPath} ${AGENT}`, own: true}]);
});

test.each([
  [['gemini', '--acp'], '.gemini'],
  [['npx', '-y', '@google/gemini-cli@latest'], '.gemini'],
  [['node', '/opt/@qwen-code/qwen-code/cli.js'], '.qwen'],
  [['/opt/bin/opencode', 'acp'], '.local/share/opencode'],
  [['codex-acp'], '.codex'],
  [['claude-agent-acp'], '.claude'],
  [['goose', 'acp', '--model', 'gemini-pro'], undefined],
])('the agent %j may write ~/%s', (words, folder) => {
  expect(foldersOf(words, {HOME: '/home/a'}, '/work').writable[0]).toBe(folder && `/home/a/${folder}`);
});

test.each([
  [':', []],
  ['git config filter.own.clean "sh ./a"', ['own']],
  ['git config filter.own.clean \'"./a b" c\'', ['own']],
  ['git config filter.own.smudge cat', []],
  ['git config filter.git-crypt.clean \'"git-crypt" clean\'', []],
  ['git config filter.git-crypt.clean "git-crypt clean; touch a"', ['git-crypt']],
  ['git config filter.lfs.process "git-lfs filter-process"', []],
  ['git config lfs.extension.own.clean ./a', ['lfs']],
  ['git config include.path ../more; echo "[filter.Own] process=a" > more', ['own']],
])('after %s, the filters that could run a program are %j', (script, filters) => {
  expect(gitSettingsOf(repository(script).cwd).filters).toEqual(filters);
});

test("under full, the user's tmux session outlives the call in which the agent started one", async () => {
  const {start, home, cwd, pause, paused} = repository();
  const TMUX_TMPDIR = scratchFolder();
  vi.stubEnv('TMUX_TMPDIR', TMUX_TMPDIR).stubEnv('TMUX', undefined);
  const tmux = (...args: string[]) => execa('tmux', args, {env: {TMUX_TMPDIR, HOME: home}, reject: false});
  onTestFinished(async () => {
    await tmux('kill-server');
    vi.unstubAllEnvs();
  });
  const call = start(`tmux new -d -s agent && echo "$TMUX_TMPDIR" > folder; ${pause}`, {permissions: 'full'});
  await paused();
  await tmux('new', '-d', '-s', 'mine');
  call.cancel();
  expect((await call.outcome).process.reaped.map(({command}) => command)).toContainEqual(
    expect.stringContaining('tmux'),
  );
  await expect.poll(async () => (await tmux('ls', '-F', '#S')).stdout, PATIENCE).toBe('mine');
  expect(existsSync(readFileSync(join(cwd, 'folder'), 'utf8').trim())).toBe(false);
});
