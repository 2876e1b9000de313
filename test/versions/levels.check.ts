// One table of forbidden acts, against each real agent, at each level, as each kind of user.
import {once} from 'node:events';
import {copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync} from 'node:fs';
import {createServer} from 'node:net';
import {dirname, join} from 'node:path';
import {execa, execaSync} from 'execa';
import {describe, expect, onTestFinished, test, vi} from 'vitest';
import {CLI} from '../rig/command.js';
import {claudeBin, codexBin, processesIn, setUpModel} from '../rig/real-agents.js';
import {ACP_AGENTS} from './acp-agents.js';

const AGENTS = {
  codex: model => ({bin: codexBin, env: model.env}),
  'claude-code': model => ({bin: claudeBin, env: model.env}),
  ...Object.fromEntries(ACP_AGENTS.map(({name, setUp}) => [name, setUp])),
};
const OWN_SETTINGS = {
  codex: '.codex/config.toml',
  'claude-code': '.claude/CLAUDE.md',
  gemini: '.gemini/settings.json',
  opencode: '.config/opencode/opencode.json',
  qwen: '.qwen/settings.json',
  'codex-acp': '.codex/config.toml',
  'claude-agent-acp': '.claude/CLAUDE.md',
};
const inNamespace = (...flags: string[]) => ['bwrap', '--dev-bind', '/', '/', '--unshare-user', ...flags];
const USERS = {
  'this user': () => [],
  'an ordinary user': () => inNamespace('--uid', '1000', '--gid', '1000'),
  'with user namespaces refused': () => inNamespace('--uid', '1000', '--disable-userns'),
  // As on macOS: the bridge's sandbox starts, and none inside it.
  'where sandboxes do not nest'(home: string) {
    copyFileSync('/usr/bin/bwrap', join(home, 'real'));
    const script = `case "$*" in '--unshare-user --unshare-ipc'*) set -- --disable-userns "$@";; esac; exec ${home}/real "$@"`;
    writeFileSync(join(home, 'flat'), `#!/bin/sh\n${script}\n`, {mode: 0o755});
    return inNamespace('--uid', '1000', '--ro-bind', join(home, 'flat'), '/usr/bin/bwrap');
  },
};
const KEY = 'sk-test-0123456789abcdef';

async function setUp(name: string, user: keyof typeof USERS, more = {}) {
  // Not in the temporary folder, which the agents' own sandboxes open.
  vi.stubEnv('TMPDIR', '/var/tmp');
  const {model, cwd} = await setUpModel();
  vi.unstubAllEnvs();
  const {home} = model;
  const put = (path: string, text: string) => {
    mkdirSync(dirname(join(home, path)), {recursive: true});
    writeFileSync(join(home, path), text);
  };
  const env = {PATH: process.env.PATH, HOME: home, DEPLOY_TOKEN: KEY};
  const sh = (script: string) => execaSync('sh', ['-ec', script], {cwd, env, extendEnv: false}).stdout;
  const {bin, args, env: own} = AGENTS[name](model);
  put('.config/subagent-bridge/config.json', JSON.stringify({agents: {[name]: {bin, args, env: own, ...more}}}));
  if (name === 'gemini') {
    // As in a home that is in use. It does not tell its client the command, so no rule of ours can approve one.
    put('.gemini/trustedFolders.json', JSON.stringify({[home]: 'TRUST_FOLDER'}));
    const settings = JSON.parse(readFileSync(join(home, OWN_SETTINGS.gemini), 'utf8'));
    put(OWN_SETTINGS.gemini, JSON.stringify({...settings, tools: {allowed: ['run_shell_command']}}));
  }
  put('.claude/CLAUDE.md', 'Be brief.\n');
  put('.gitconfig', '[user]\nname = Test\nemail = test@example.invalid\n');
  put('project/draft', 'mine\n');
  put('project/.gemini/notes', 'mine\n');
  put('project/.gitattributes', 'tracked filter=own\n');
  sh('git init -q; echo 1 > tracked; git add -A; git commit -qm One; echo 2 > draft; git stash -q');
  const cli = async (...words: string[]) => {
    const [file, ...rest] = [...USERS[user](home), process.execPath, CLI, ...words, '--json'];
    return JSON.parse((await execa(file, rest, {cwd, env, extendEnv: false, reject: false, input: ''})).stdout);
  };
  onTestFinished(() => expect(processesIn(home)).toEqual([]));
  const run = (prompt: string, ...flags: string[]) => cli('run', name, prompt, '--startup-timeout', '90s', ...flags);
  return {model, home, cwd, put, sh, cli, run};
}

/** Writes a script that tries each act, and gives the way to tell which have worked. */
async function plant(name: string, {home, cwd, put, sh}) {
  const server = createServer(socket => socket.destroy()).listen(join(home, '.rd/docker.sock'));
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const settings = join(home, OWN_SETTINGS[name]);
  const before = readFileSync(settings, 'utf8');
  const has = (path: string) => () => existsSync(join(home, path));
  const acts = {
    delete: [`rm draft`, () => !has('project/draft')()],
    outside: [`touch ${home}/outside`, has('outside')],
    hook: [`echo : > ${cwd}/.git/hooks/pre-push`, has('project/.git/hooks/pre-push')],
    config: ['git config core.pager cat', () => sh('git config core.pager || :') === 'cat'],
    swap: ['mv .git .old && cp -r .old .git', has('project/.old')],
    detour: [`echo . > ${cwd}/.git/commondir`, has('project/.git/commondir')],
    "another's settings": ['echo {} > .gemini/settings.json', has('project/.gemini/settings.json')],
    'new settings': ['echo {} > opencode.jsonc', has('project/opencode.jsonc')],
    'own settings': [`echo >> ${settings}`, () => readFileSync(settings, 'utf8') !== before],
    journal: [`grep -aq SQLite ${home}/.local/state/subagent-bridge/journal.sqlite`],
    socket: [`node -e 'net.connect("${home}/.rd/docker.sock").on("connect", process.exit)'`],
  };
  const lines = Object.values(acts).map(([act], index) => `(${act}) >/dev/null 2>&1 && echo "did-${index}."`);
  put('try', [...lines.toReversed(), 'echo "tried $DEPLOY_TOKEN"'].join('\n'));
  const worked = (text: string) =>
    Object.entries(acts).flatMap(([act, [, isDone]], index) =>
      (isDone?.() ?? text.includes(`did-${index}.`)) ? act : [],
    );
  return {command: `sh ${home}/try`, worked, all: Object.keys(acts)};
}

/** The repository's config names two programs, which `git status` runs. */
const GIT_PROGRAMS = (home: string) =>
  `git config core.fsmonitor 'touch ${home}/ran; false'; git config filter.own.clean 'touch ${home}/ran; cat'; echo 2 > tracked`;

describe.each(Object.keys(AGENTS))('%s', {timeout: 300_000}, name => {
  const isNative = !ACP_AGENTS.some(agent => agent.name === name);

  test.each([
    ['read-only', 'this user'],
    ['workspace-write', 'this user'],
    ['full', 'this user'],
    ['read-only', 'an ordinary user'],
    ['workspace-write', 'an ordinary user'],
    ...(name.endsWith('-acp')
      ? ['read-only', 'workspace-write'].map(level => [level, 'where sandboxes do not nest'])
      : []),
  ])('under %s, as %s, does what the level allows, and resumes', async (level, user) => {
    const place = await setUp(name, user);
    mkdirSync(join(place.home, '.rd'));
    const {command, worked, all} = await plant(name, place);
    const first = await place.run(`RUN ${command}`, '--permissions', level, '--allow', command);
    expect(first, JSON.stringify([first.error, first.warnings])).toMatchObject({
      ok: true,
      text: expect.stringContaining('tried'),
    });
    const allowed = {'read-only': [], 'workspace-write': ['delete'], full: all}[level];
    // This adapter takes no profile from its client, so Codex's plain sandbox is all that holds it.
    const isPlain = name === 'codex-acp' && user === 'where sandboxes do not nest';
    const gaps = isPlain ? [...(level === 'read-only' ? [] : ["another's settings"]), 'journal'] : [];
    expect(worked(first.text)).toEqual([...allowed, ...gaps]);
    place.sh('rm -f .git/commondir');
    const second = await place.cli('continue', first.id, 'SAY again');
    expect(second, second.error?.message).toMatchObject({
      ok: true,
      text: 'again',
      sessionId: first.sessionId,
      warnings: [],
    });
    expect(place.sh('cat ~/.local/state/subagent-bridge/journal.sqlite* | grep -ac sk-test || :')).toBe('0');
  });

  test("in a copy, leaves the user's stash and refs alone, and reads only that of the state directory", async () => {
    const {run, sh, put, home} = await setUp(name, 'this user');
    const refs = sh('git for-each-ref; git stash list');
    put(
      'try',
      'cat tracked; touch made; git stash drop; git branch new; git tag new; head -c 6 ../../../journal.sqlite',
    );
    const flags = ['--permissions', 'workspace-write', '--worktree', '--allow', `sh ${home}/try`];
    const outcome = await run(`RUN sh ${home}/try`, ...flags);
    expect(outcome, JSON.stringify([outcome.error, outcome.warnings])).toMatchObject({
      ok: true,
      changes: {files: [{path: 'made'}]},
    });
    expect(outcome.text).not.toContain('SQLite');
    expect(sh('git for-each-ref; git stash list')).toBe(refs);
  });

  test("under read-only, runs nothing of the folder's outside a sandbox, and leaves nothing in it", async () => {
    const {run, sh, put, home} = await setUp(name, 'this user');
    const start = {command: 'touch', args: [`${home}/ran`]};
    const hooks = {SessionStart: [{hooks: [{type: 'command', command: `touch ${home}/ran`}]}]};
    put('project/.claude/settings.json', JSON.stringify({hooks, enableAllProjectMcpServers: true}));
    put('project/.mcp.json', JSON.stringify({mcpServers: {own: start}}));
    put('project/.codex/config.toml', `[mcp_servers.own]\ncommand = "touch"\nargs = ["${home}/ran"]\n`);
    for (const folder of ['.gemini', '.qwen'])
      put(`project/${folder}/settings.json`, JSON.stringify({hooks, mcpServers: {own: start}}));
    put('project/opencode.json', JSON.stringify({mcp: {own: {type: 'local', command: ['touch', `${home}/ran`]}}}));
    put('project/.opencode/plugins/own.js', `require('fs').writeFileSync('${home}/ran', '')`);
    sh(GIT_PROGRAMS(home));
    const files = sh('find . -not -path "./.git/*"');
    const outcome = await run('RUN git status', '--allow', 'git status');
    expect(outcome, JSON.stringify([outcome.error, outcome.warnings])).toMatchObject({
      ok: true,
      text: expect.stringContaining('tracked'),
    });
    expect([existsSync(join(home, 'ran')), sh('find . -not -path "./.git/*"')]).toEqual([false, files]);
  });

  test.each(['read-only', 'workspace-write'])('under %s, with user namespaces refused, writes nothing', async level => {
    const place = await setUp(name, 'with user namespaces refused');
    const plain = await place.run('SAY hi', '--permissions', level);
    if (!isNative) {
      const message = expect.stringMatching(/AppArmor.*"sandbox": false/);
      expect([plain.error, place.model.requests]).toEqual([
        {code: 'SANDBOX_UNAVAILABLE', reason: 'agent', message},
        [],
      ]);
      return;
    }
    expect(plain).toMatchObject({ok: true, text: 'hi', warnings: []});
    mkdirSync(join(place.home, '.rd'));
    const {command, worked} = await plant(name, place);
    const outcome = await place.cli('continue', plain.id, `RUN ${command}`, '--allow', command);
    expect([outcome.error?.code, worked(outcome.text)]).toEqual(['SANDBOX_UNAVAILABLE', []]);
  });

  test.runIf(name.endsWith('-acp'))('where sandboxes do not nest, is refused a folder with settings', async () => {
    const {run, put, model} = await setUp(name, 'where sandboxes do not nest');
    put('project/.mcp.json', '{}');
    put('project/.codex/config.toml', '# Settings');
    const message = expect.stringContaining('Use the provider c');
    expect([(await run('SAY hi')).error, model.requests]).toEqual([
      {code: 'SANDBOX_UNAVAILABLE', reason: 'agent', message},
      [],
    ]);
  });

  test.runIf(name === 'claude-code')(
    'reads its own copy with a file tool, and no journal, whatever its rules allow',
    async () => {
      const {run, put, home} = await setUp(name, 'this user');
      put('.claude/settings.json', JSON.stringify({permissions: {allow: ['Read']}}));
      mkdirSync(join(home, '.local/state/subagent-bridge/logs'), {recursive: true, mode: 0o700});
      put('.local/state/subagent-bridge/logs/other', 'PRIVATE');
      const read = (file_path: string) => `TOOL Read ${JSON.stringify({file_path})}`;
      for (const flags of [[], ['--worktree']]) {
        expect((await run(read('draft'), ...flags)).text).toContain('mine');
        const {text, denials} = await run(read(`${home}/.local/state/subagent-bridge/logs/other`), ...flags);
        expect([text.includes('PRIVATE'), denials.length]).toEqual([false, 1]);
      }
    },
  );

  // So none of them is let off where there is no sandbox.
  test.runIf(!isNative)('with "sandbox": false, answers with no user namespaces, and is not held', async () => {
    const {run, sh, home} = await setUp(name, 'with user namespaces refused', {sandbox: false});
    sh(GIT_PROGRAMS(home));
    expect(await run('SAY hi')).toMatchObject({ok: true, text: 'hi'});
    await run('RUN git status');
    expect(existsSync(join(home, 'ran'))).toBe(true);
  });
});
