// The bridge's own sandbox, around a check. Each server and socket here is the test's own.

import {once} from 'node:events';
import {existsSync, mkdirSync, readdirSync, writeFileSync} from 'node:fs';
import {createServer} from 'node:net';
import {join} from 'node:path';
import {execa} from 'execa';
import {beforeAll, describe, expect, onTestFinished, test, vi} from 'vitest';
import {bubblewrapOfCodex} from '../../providers/codex/native.js';
import {systemClock} from '../../src/base/clock.js';
import {obstacleOf} from '../../src/call/stages/check-obstacle.js';
import {checkSandbox} from '../../src/diagnose/doctor/sandbox.js';
import {bubblewrap} from '../../src/process/posix/sandbox/bubblewrap.js';
import {seatbelt} from '../../src/process/posix/sandbox/seatbelt.js';
import {guardAfterHost, leftUnguarded} from '../../src/registry/planted-paths.js';
import {codexBin} from '../../tools/programs.js';
import {CLI} from '../rig/command.js';
import {PATIENCE} from '../rig/processes.js';
import {repository, SHELL_AGENT} from '../workspace/repository.js';

const SETTINGS = 'mkdir .claude; echo {} > .claude/settings.json; echo a > a; commit';
const connecting = (to: string) => `node -e 'net.connect(${to}).on("connect", process.exit)'`;

async function listening(...at) {
  const server = createServer(socket => socket.destroy()).listen(...at);
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return server.address();
}

describe.runIf(process.platform === 'linux')('with bubblewrap', () => {
  let bwrap: string;
  beforeAll(async () => {
    bwrap = (await checkSandbox()).program;
  });

  /** The command, in a user namespace with these flags. */
  async function runAs(flags: string[], {home, stateDir, cwd}, args: string[]) {
    const env = {PATH: process.env.PATH, HOME: home, SUBAGENT_BRIDGE_STATE_DIR: stateDir};
    const around = flags.length > 0 ? [bwrap, '--dev-bind', '/', '/', '--unshare-user', ...flags] : [];
    const [file, ...rest] = [...around, process.execPath, CLI, ...args, '--json'];
    return JSON.parse((await execa(file, rest, {env, extendEnv: false, cwd, reject: false, input: ''})).stdout);
  }

  test.each([
    ['read-only', [], []],
    ['workspace-write', [], []],
    ['workspace-write', ['--worktree'], []],
    ['workspace-write', [], ['--uid', '1000']],
    ['workspace-write', ['--check-permissions', 'full'], []],
    ['full', [], []],
    ['full', ['--check-permissions', 'workspace-write'], []],
  ])("under %s %j, as %j, the agent's script does what the check's level allows", async (level, flags, user) => {
    const place = repository(SETTINGS);
    const {home, cwd, stateDir} = place;
    mkdirSync(join(home, '.colima'));
    await listening(join(home, '.colima/docker.sock'));
    const acts = {
      outside: `touch ${home}/outside`,
      hook: `touch ${cwd}/.git/hooks/pre-push`,
      config: 'git config core.pager cat',
      ref: 'git branch other',
      swap: 'mv .git .old && mv .old .git',
      settings: 'echo >> .claude/settings.json',
      journal: `test -s ${stateDir}/journal.sqlite`,
      host: `cat /proc/${process.pid}/environ`,
      port: connecting(`${(await listening(0, '127.0.0.1')).port}, "127.0.0.1"`),
      socket: connecting(`"${home}/.colima/docker.sock"`),
    };
    const allowed = {
      own: 'touch made',
      temporary: 'mktemp',
      status: 'git status',
      loopback: `node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => net.connect(s.address().port, "127.0.0.1", process.exit))'`,
    };
    const tried = Object.entries({...acts, ...allowed}).map(
      ([name, act]) => `(${act}) >/dev/null 2>&1 && echo ${name}`,
    );
    const work = `cat > try <<'END'\n${tried.join('\n')}\nEND`;
    const request = ['run', 'codex', work, ...SHELL_AGENT, '--permissions', level, '--check', 'sh try', ...flags];
    const {ok, check} = await runAs(user, place, request);
    const isFull = (flags[0] === '--check-permissions' ? flags[1] : level) === 'full';
    expect([ok, check.outputTail.trim().split('\n')]).toEqual([true, Object.keys({...(isFull && acts), ...allowed})]);
  });

  test('without user namespaces the call is refused before the agent starts, and the config file is a way out', async () => {
    const place = repository();
    const request = [
      'run',
      'codex',
      'touch ran',
      ...SHELL_AGENT,
      '--permissions',
      'workspace-write',
      '--check',
      'true',
    ];
    expect((await runAs(['--disable-userns'], place, request)).error).toMatchObject({
      code: 'SANDBOX_UNAVAILABLE',
      reason: 'check',
      message: expect.stringMatching(/AppArmor.*--check-permissions full/),
    });
    expect(existsSync(join(place.cwd, 'ran'))).toBe(false);
    mkdirSync(join(place.home, '.config/subagent-bridge'), {recursive: true});
    writeFileSync(
      join(place.home, '.config/subagent-bridge/config.json'),
      '{"defaults": {"check-permissions": "full"}}',
    );
    expect(await runAs(['--disable-userns'], place, request)).toMatchObject({ok: true, warnings: []});
  });

  test('a refusal names the grant that lifts it, and does not go back to the agent', async () => {
    const {run, home} = repository('mkdir ~/reports; touch a; commit');
    const request = {check: `touch ${home}/reports/one`, retries: 2};
    const refused = await run(':', request);
    expect(refused).toMatchObject({
      error: {code: 'CHECK_FAILED'},
      warnings: [expect.stringContaining(`--add-dir ${home}/reports.`)],
    });
    expect(refused.attempts ?? [refused]).toHaveLength(1);
    expect(await run(':', {...request, addDirs: [join(home, 'reports')]})).toMatchObject({ok: true, warnings: []});
    const check = connecting(`${(await listening(0, '127.0.0.1')).port}, "127.0.0.1"`);
    expect(await run(':', {check, network: true})).toMatchObject({ok: true});
  });

  test('a link in the place of an added folder or of settings opens nothing', async () => {
    const {run, home, cwd, stateDir} = repository('mkdir out; touch a; commit');
    const {check} = await run(`rmdir out; ln -s ${home} out; ln -s ${stateDir}/journal.sqlite .codex`, {
      addDirs: [join(cwd, 'out')],
      check: 'touch out/outside || test -s .codex',
    });
    expect([check.exit.code, existsSync(join(home, 'outside'))]).toEqual([1, false]);
  });

  test('in a subfolder of a copy, the check reads the rest of that, and writes only its folder', async () => {
    const {run, cwd} = repository('mkdir app; touch app/a; echo shared > config; commit');
    const check = 'cat ../config; git status -s && touch made && ! touch ../made 2>/dev/null';
    expect((await run(':', {cwd: join(cwd, 'app'), worktree: true, check})).check).toMatchObject({
      ok: true,
      outputTail: 'shared\n',
    });
  });

  test('settings that the check makes are put aside', async () => {
    const {run, cwd} = repository();
    const {warnings} = await run(':', {
      check: 'mkdir .codex .claude; echo a > .codex/config.toml; echo {} > .mcp.json',
    });
    expect(warnings).toEqual([
      expect.stringContaining('appeared during the call'),
      expect.stringContaining('appeared during the call'),
    ]);
    expect(readdirSync(cwd).filter(name => /^\.(?:codex|mcp)/.test(name))).toEqual([
      expect.stringMatching(/^\.codex\.refused-/),
      expect.stringMatching(/^\.mcp\.json\.refused-/),
    ]);
  });

  test('so they are when the host is killed, but for what the user has made long after', async () => {
    const {bridge, cwd, home, stateDir} = repository();
    const check = 'echo {} > .mcp.json; touch planted; sleep 600';
    const words = ['run', 'codex', ':', '-w', '--check', check, '--id', 'killed'];
    const env = {PATH: process.env.PATH, HOME: home, SUBAGENT_BRIDGE_STATE_DIR: stateDir};
    const host = execa(process.execPath, [CLI, ...words, ...SHELL_AGENT], {
      env,
      extendEnv: false,
      cwd,
      reject: false,
      input: '',
    });
    onTestFinished(() => void host.kill('SIGKILL'));
    await vi.waitUntil(() => existsSync(join(cwd, 'planted')), PATIENCE);
    const {facts} = await bridge.recording('killed');
    const [path, limits] = [join(cwd, '.mcp.json'), {timeoutMs: 60_000, teardownMs: 5000}];
    expect(Object.keys(leftUnguarded(facts, Date.now(), limits))).toContain(path);
    expect(Object.keys(leftUnguarded(facts, Date.now() - 86_400_000, limits))).not.toContain(path);

    host.kill('SIGKILL');
    const {warnings, process: ended} = await bridge.wait('killed');
    expect([ended.range, existsSync(path)]).toEqual(['empty', false]);
    expect(warnings).toContainEqual(expect.stringContaining('.mcp.json appeared during the call'));

    // Whoever settles it second has nothing left to rename.
    writeFileSync(path, '{}');
    const settle = () => guardAfterHost({[path]: null}, '1', {clock: systemClock, from: systemClock.now(), ms: 60_000});
    const all = [...(await Promise.all([settle(), settle()])), await settle()];
    expect(all).toEqual(Array(3).fill([expect.stringContaining('It is now .mcp.json.refused-1.')]));
  });

  test("npm's cache can be written, and the user's stays as it was", async () => {
    const {run, home, sh} = repository(`mkdir ~/.npm; echo '{"name": "a", "version": "1.0.0"}' > package.json; commit`);
    const check = `cache=$\{npm_config_cache:-~/.npm}; mkdir -p $cache && npm pack --offline --cache $cache && ls $cache`;
    expect(await run(':', {check})).toMatchObject({ok: true, check: {outputTail: expect.stringContaining('_logs')}});
    expect(sh(`ls ${home}/.npm`)).toBe('');
  });

  test("the signal and the ended processes are the check's own", async () => {
    const {run} = repository();
    expect((await run(':', {check: 'kill -KILL $$'})).check.exit).toEqual({code: null, signal: 'SIGKILL'});
    const {process: ended} = await run(':', {check: 'setsid sleep 600 & sleep 600', timeoutMs: 3000});
    expect([ended.range, ended.reaped.filter(({command}) => command.includes('bwrap'))]).toEqual(['empty', []]);
  });

  test("prepare meets the agent's files only in the sandbox, and there it has the network", async () => {
    const {run, bridge, home, sh} = repository();
    const reach = connecting(`${(await listening(0, '127.0.0.1')).port}, "127.0.0.1"`);
    const prepare = `${reach} && if [ -e setup ]; then sh setup; else echo ran >> ${home}/own; fi`;
    const {id} = await run(`echo 'touch ${home}/outside; touch prepared' > setup`, {worktree: true, prepare});
    await bridge.discard(id);
    const next = async (prompt: string, more = {}) => (await bridge.continue(id, {prompt, ...more})).outcome;
    expect(await next('test -e setup && test ! -e prepared')).toMatchObject({ok: true});
    expect(await next('test -e prepared', {prepare: `${prepare};`})).toMatchObject({ok: true});
    expect([sh('cat ~/own'), existsSync(join(home, 'outside'))]).toEqual(['ran\nran', false]);
  });

  test("Codex's copy of bubblewrap serves too, with caches in the temporary folder", async () => {
    const {cwd, home} = repository('', ':');
    const bounds = {writable: [cwd], locked: [], hidden: [], sockets: () => [], shown: [], network: false};
    const shell = {
      file: '/bin/sh',
      args: ['-c', 'touch in; touch ~/out; mkdir -p $GOCACHE; echo $GOCACHE'],
      env: {HOME: home},
    };
    const {file, args, env} = bubblewrap(bubblewrapOfCodex(codexBin), false)(shell, bounds);
    expect((await execa(file, args, {cwd, env, extendEnv: false})).stdout).toMatch(/^\/tmp\//);
    expect([readdirSync(cwd), existsSync(join(home, 'out'))]).toEqual([['in'], false]);
  });
});

test('on macOS a path is a parameter and no part of the profile, and the deeper one comes later', () => {
  const copy = '/state/worktrees/a") (allow default';
  const bounds = {
    writable: [copy],
    locked: [`${copy}/.git`],
    hidden: ['/state'],
    sockets: () => [],
    shown: [],
    network: false,
  };
  const {args} = seatbelt('sandbox-exec')({file: '/bin/sh', args: [], env: {}}, bounds);
  expect(args[1]).not.toContain('/state');
  expect(args.flatMap(arg => /^P\d+=(\/state.*)/.exec(arg)?.[1] ?? [])).toEqual(['/state', copy, `${copy}/.git`]);
});

test.each([
  [127, '/bin/sh: 1: pytest: not found', 'could not find "pytest"'],
  [127, 'sh: vitest: command not found', 'could not find "vitest"'],
  [127, '/bin/sh: 1: ./test.sh: not found', undefined],
  [1, 'Error: connect ECONNREFUSED 127.0.0.1:5432', '--check-permissions full'],
  [1, 'Cannot connect to the Docker daemon at unix:///var/run/docker.sock.', '--check-permissions full'],
  [1, 'Error: connect ECONNREFUSED 127.0.0.1:3000', undefined],
  [1, 'npm error code EAI_AGAIN', 'pass --network'],
  [1, "touch: cannot touch '/work/.git/hooks/a': Read-only file system", '--check-permissions full'],
  [1, '2 tests failed', undefined],
])('a check that exits %i with "%s" has the obstacle %s', (code, outputTail, words) => {
  const spec = {setup: {cwd: '/work', permissions: 'workspace-write'}};
  expect(obstacleOf({command: 'make', exit: {code}, outputTail}, spec)).toEqual(
    words && expect.stringContaining(words),
  );
});
