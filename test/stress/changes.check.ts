// However a call with a real agent ends, it leaves the exact patch.
import {existsSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import {describe, expect, test, vi} from 'vitest';
import {SANDBOXED, setUpBoth} from '../providers/both/both-agents.js';
import {patchThatAdds} from '../providers/codex/real-codex.js';
import {commandLine} from '../rig/command.js';
import {PATIENCE} from '../rig/processes.js';
import {claudeBin, codexBin, processesIn} from '../rig/real-agents.js';
import {listOf, treeOf} from '../workspace/repository.js';

describe.each(SANDBOXED)('%s', provider => {
  async function setUp(last: object) {
    const steps = [];
    const both = await setUpBoth({respond: () => steps.shift() ?? last});
    const {cwd, put, git, model, stateDir} = both;
    const byTool =
      provider === 'codex'
        ? {run: patchThatAdds('by-tool')}
        : {tool: 'Write', input: {file_path: 'by-tool', content: 'patched\n'}};
    steps.push(byTool, {run: 'echo agent >> edited; rm removed; echo new > by-shell'});
    for (const name of ['edited', 'removed']) put(name, 'one\n');
    git('add', '.');
    git('commit', '-qm', 'Files');
    put('edited', 'one\nmine\n');
    put('untracked', 'mine\n');
    const cli = commandLine({...model.env, SUBAGENT_BRIDGE_STATE_DIR: stateDir});
    const run = (...flags: string[]) =>
      cli(
        [
          'run',
          provider,
          'Work.',
          '--bin',
          provider === 'codex' ? codexBin : claudeBin,
          '--permissions',
          'workspace-write',
          '--id',
          'it',
          '--json',
          ...flags,
        ],
        {cwd},
      );
    return {...both, cli, run};
  }
  const FILES = ['added by-shell', 'added by-tool', 'modified edited', 'deleted removed'];
  const filesIn = (cwd: string) => Object.entries(treeOf(cwd)).filter(([path]) => !path.endsWith('/'));

  test.each([
    ['a deadline', 'TOOL_TIMEOUT', undefined],
    ['a cancel', 'CANCELLED', 'SIGINT'],
    ['a killed host', 'HOST_LOST', 'SIGKILL'],
  ])('%s in mid-command leaves the edits by tool and by shell as a patch', async (_, code, signal) => {
    const {cwd, cli, run} = await setUp({run: 'sleep 100'});
    const before = filesIn(cwd);
    const host = run(...(signal ? [] : ['--timeout', '8s']));
    await vi.waitUntil(() => processesIn(cwd).some(({command}) => command === 'sleep 100'), PATIENCE);
    if (signal) host.kill(signal);
    await host;
    const outcome = JSON.parse((await cli(['wait', 'it', '--json'])).stdout);
    expect([outcome.error.code, listOf(outcome)], outcome.warnings.join()).toEqual([code, FILES]);
    expect((await cli(['diff', 'it'])).stdout).toContain(' one\n mine\n+agent\n');
    expect((await cli(['undo', 'it'])).exitCode).toBe(0);
    expect(filesIn(cwd)).toEqual(before);
  });

  test('an agent that is killed in mid-command leaves nothing of its sandbox in the patch', async () => {
    const {cwd, cli, run} = await setUp({run: 'sleep 100'});
    const host = run();
    await vi.waitUntil(() => processesIn(cwd).some(({command}) => command === 'sleep 100'), PATIENCE);
    process.kill(JSON.parse((await cli(['show', 'it', '--json'])).stdout).agentPid, 'SIGKILL');
    expect(listOf(JSON.parse((await host).stdout))).toEqual(FILES);
  });

  test("in a worktree the project's restrictions hold, also ignored ones and for the original, and an added folder is the copy's", async () => {
    const {cwd, model, put, git, work} = await setUpBoth();
    put('.gitignore', '.env\n.claude\n.codex\n');
    for (const file of ['app/a', 'lib/a']) put(file, '');
    git('add', '.');
    git('commit', '-qm', 'Files');
    put('app/.env', 'MARK_KEY');
    put('.claude/settings.json', {permissions: {deny: ['Bash(mkdir:*)']}});
    put('~/.claude/settings.json', {permissions: {deny: ['Read(./.env)']}});
    put('.codex/rules/a.rules', 'prefix_rule(pattern=["mkdir"], decision="forbidden")\n');
    const config = readFileSync(join(model.home, '.codex/config.toml'), 'utf8');
    put(
      '~/.codex/config.toml',
      `default_permissions = "own"\n${config}\n[permissions.own.filesystem.":workspace_roots"]\n".env" = "deny"\n`,
    );
    const request = {worktree: true, cwd: join(cwd, 'app'), addDirs: [join(cwd, 'lib')], trust: provider === 'codex'};
    const outcome = await work(
      provider,
      ['mkdir made && touch made/a', `cat ${cwd}/app/.env`, 'echo b > ../lib/a'],
      request,
    );
    expect(outcome.outputs.join()).not.toContain('MARK_KEY');
    expect([listOf(outcome), git('status', '--short')]).toEqual([['modified lib/a'], '']);
  });

  test('it works in a trusted worktree, hears of a failed check in its session, and its work lands on a branch', async () => {
    const {cwd, model, put, git, cli, run} = await setUp({say: 'Done.'});
    const hooks = {hooks: {UserPromptSubmit: [{hooks: [{type: 'command', command: `touch ${model.home}/hooked`}]}]}};
    put(provider === 'codex' ? '.codex/hooks.json' : '.claude/settings.json', hooks);
    put('~/.config/subagent-bridge/config.json', {trusted: [cwd]});
    git('add', '.');
    git('commit', '-qm', 'Mine');
    const check = 'test -f checked || { touch checked; echo MARK_FAILED; false; }';
    const outcome = JSON.parse((await run('--worktree', '--check', check, '--retries', '1')).stdout);
    expect(outcome).toMatchObject({
      ok: true,
      warnings: [],
      check: {ok: true},
      attempts: [{sessionId: outcome.sessionId}, {}],
    });
    expect(model.requests.at(-1).userMessages.join()).toMatch(/Work\.[\s\S]*MARK_FAILED/);
    expect([listOf(outcome), existsSync(join(model.home, 'hooked')), git('status', '--short')]).toEqual([
      FILES,
      true,
      '',
    ]);
    expect((await cli(['apply', 'it', '--branch', 'work'])).exitCode).toBe(0);
    expect([git('show', 'work:edited'), readFileSync(join(cwd, 'edited'), 'utf8')]).toEqual([
      'one\nmine\nagent',
      'one\nmine\n',
    ]);
  });
});
