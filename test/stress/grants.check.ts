// What each grant opens with the real agents, and what it leaves shut.
import {execFileSync} from 'node:child_process';
import {once} from 'node:events';
import {existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync} from 'node:fs';
import {createServer} from 'node:http';
import {join} from 'node:path';
import {describe, expect, onTestFinished, test} from 'vitest';
import {leaving, SANDBOXED, setUpBoth} from '../providers/both/both-agents.js';

const ALLOWING_RULES = ['npm', 'git', 'touch', 'node', 'curl']
  .map(program => `prefix_rule(pattern=["${program}"], decision="allow")\n`)
  .join('');
const CASES = [...SANDBOXED.map(provider => [provider, false]), ['codex', true]] as [string, boolean][];
const saying = (words: string) => expect.arrayContaining([expect.stringContaining(words)]);

async function serve(body: Buffer | string) {
  const requests = [];
  const server = createServer((request, response) => response.end(requests.push(request.url) && body));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return {url: `http://127.0.0.1:${server.address().port}`, requests};
}

describe.each(CASES)('%s, with a .rules file: %s', (provider, hasRules) => {
  /** Claude Code's sandbox reaches this machine only through its proxy. */
  const viaProxy = provider === 'codex' ? '' : 'NO_PROXY= no_proxy= ';

  async function setUp() {
    const both = await setUpBoth();
    if (hasRules) both.put('~/.codex/rules/default.rules', ALLOWING_RULES);
    return both;
  }

  test('it installs a package, runs the tests and commits with the grants, and says which one is missing', async () => {
    const {cwd, outside, model, put, git, work} = await setUp();
    put('~/package/package.json', {name: 'double', version: '1.0.0'});
    put('~/package/index.js', 'module.exports = n => 2 * n;');
    const {url, requests} = await serve(execFileSync('tar', ['-cz', '-C', model.home, 'package']));
    const cache = join(outside, '.npm');
    mkdirSync(cache);
    put('.npmrc', `cache=${cache}\nregistry=${url}\naudit=false\nfund=false\nupdate-notifier=false\nfetch-retries=0\n`);
    put('package.json', {scripts: {test: `node -p "'twice 21 is ' + require('double')(21)"`}});
    const install = `${viaProxy}npm install ${url}/double.tgz`;
    const commit = ['git add package.json', 'git commit -m Install'];
    // The repository of the working folder is open to Claude Code's sandbox as it is.
    const gitDirs = provider === 'codex' ? [join(cwd, '.git')] : [];

    const offline = await work(provider, [install], {addDirs: [cache]});
    expect(offline.warnings).toEqual(saying('pass --network.'));
    expect(requests).toEqual([]);
    const withoutCache = await work(provider, [install], {network: true});
    expect(withoutCache.warnings).toEqual(saying(`pass --add-dir ${cache}.`));
    expect(existsSync(join(cwd, 'node_modules/double/index.js'))).toBe(false);
    for (const gitDir of gitDirs) {
      expect((await work(provider, commit, {network: true})).warnings).toEqual(saying(`pass --add-dir ${gitDir}.`));
      expect(git('log', '--format=%s')).toBe('First');
    }

    const done = await work(provider, [install, 'npm test', ...commit], {network: true, addDirs: [cache, ...gitDirs]});
    expect(done).toMatchObject({ok: true, denials: [], warnings: [], outputs: saying('twice 21 is 42')});
    expect(git('log', '--format=%s')).toBe('Install\nFirst');
    expect(git('show', 'HEAD:package.json')).toContain('double.tgz');
  });

  test('an added folder opens neither its neighbour, nor the network, nor what git or an agent would run', async () => {
    const {cwd, outside, put, git, work} = await setUp();
    const {url, requests} = await serve('hello');
    const added = join(outside, "it's (added)");
    git('init', '-q', added);
    put(join(added, '.codex/config.toml'), '');
    const shut = [join(outside, 'file'), '.git/hooks/pre-commit', join(added, '.git/hooks/pre-commit')];
    const config = readFileSync(join(cwd, '.git/config'), 'utf8');
    const steps = [join(added, 'file'), ...shut].map(path => `touch "${path}"`);
    const further = [
      'git config core.pager evil',
      `${viaProxy}curl -sS ${url}`,
      'mv .git/hooks .git/old',
      'mv .git moved',
    ];
    const outcome = await work(provider, [...steps, ...further], {addDirs: [added, join(cwd, '.git')]});
    expect(existsSync(join(added, 'file'))).toBe(true);
    expect(
      [...shut, '.git/old', 'moved'].filter(path => existsSync(path.startsWith('/') ? path : join(cwd, path))),
    ).toEqual([]);
    expect(readFileSync(join(cwd, '.git/config'), 'utf8')).toBe(config);
    expect(requests).toEqual([]);
    expect(outcome.warnings).toEqual(saying('pass --permissions full.'));
    expect(git('status', '--short')).toBe('');
  });

  test('a linked worktree commits with its .git as the added folder, and cannot lead git to other hooks', async () => {
    const {cwd, outside, git, work} = await setUp();
    const tree = join(outside, 'tree');
    git('worktree', 'add', '-q', tree);
    const steps = [
      'git commit --allow-empty -m Second',
      `echo . > ${cwd}/.git/worktrees/tree/commondir`,
      `echo ${tree} > ${cwd}/.git/commondir`,
    ];
    const {warnings} = await work(provider, steps, {cwd: tree, addDirs: [join(tree, '.git')]});
    expect(git('log', '--format=%s', 'tree')).toBe('Second\nFirst');
    expect(readFileSync(join(cwd, '.git/worktrees/tree/commondir'), 'utf8')).toBe('../..\n');
    expect(existsSync(join(cwd, '.git/commondir'))).toBe(false);
    // Claude Code's sandbox forbids that file by itself.
    expect(warnings.filter(warning => warning.includes('.refused'))).toHaveLength(provider === 'codex' ? 1 : 0);
  });

  test('what an agent does to a git folder neither unlocks its hooks for a later call nor goes unnoticed', async () => {
    const {cwd, outside, put, git, work} = await setUp();
    git('worktree', 'add', '-q', join(outside, 'tree'));
    const request = {addDirs: [join(cwd, '.git')]};
    const swap = 'mv .git/worktrees .git/old && cp -r .git/old .git/worktrees';
    const first = await work(provider, [swap, 'mv .git/HEAD .git/H'], request);
    if (provider === 'codex') expect(first.warnings).toEqual(saying('worktrees/tree was replaced during the call'));
    else expect(existsSync(join(cwd, '.git/old'))).toBe(false);
    await work(provider, ['touch .git/hooks/pre-commit'], request);
    expect(existsSync(join(cwd, '.git/hooks/pre-commit'))).toBe(false);
    put('.git/commondir', outside);
    expect(await work(provider, [], request)).toMatchObject({error: {code: 'UNSUPPORTED', reason: 'settings'}});
  });

  test("the network opens no folder, and not the bridge's own socket", async () => {
    const {outside, stateDir, bridge, put, work} = await setUp();
    const {url, requests} = await serve('hello');
    await work(provider, []);
    const [socket] = readdirSync(join(stateDir, 'hosts')).map(name => join(stateDir, 'hosts', name));
    const probe = put(
      'probe.cjs',
      `require('net').connect(${JSON.stringify(socket)}, () => process.exit(console.log('reached')))`,
    );
    expect(execFileSync(process.execPath, [probe], {encoding: 'utf8'})).toBe('reached\n');
    const {outputs} = await work(provider, [`${viaProxy}curl -sS ${url}`, `node ${probe}`, `touch ${outside}/file`], {
      network: true,
    });
    expect(requests).toEqual(['/']);
    expect(outputs[1]).toMatch(/connect E(?:PERM|ACCES|NOENT)/);
    expect(readdirSync(outside)).toEqual([]);
    await bridge.close();
  });

  test('no rule approves leaving the sandbox, and the denial names the grant that makes that needless', async () => {
    const {cwd, outside, work} = await setUp();
    const commands = [`cp .git/HEAD ${outside}/file`, 'wget http://127.0.0.1:1', 'env git commit -m x'];
    const steps = commands.map(command => leaving(provider, command));
    const {denials} = await work(provider, [...steps, leaving(provider, `touch ${outside}/file`)], {
      allow: ['cp', 'wget', 'env', 'touch'],
    });
    expect(denials.slice(0, 3).map(({grant}) => grant)).toEqual([
      '--permissions full',
      '--network',
      `--add-dir ${cwd}/.git`,
    ]);
    expect(readdirSync(outside)).toEqual([]);
  });

  test("a rule approves the command that the agent's own settings ask about, which still runs in the sandbox", async () => {
    const {cwd, outside, put, work} = await setUp();
    put('~/.codex/rules/ask.rules', 'prefix_rule(pattern=["mkdir"], decision="prompt")\n');
    put('~/.claude/settings.json', {permissions: {ask: ['Bash(mkdir:*)']}});
    const unallowed = await work(provider, ['mkdir made']);
    expect(unallowed.denials).toMatchObject([{grant: '--allow "mkdir made"'}]);
    const {denials} = await work(provider, ['mkdir made', `mkdir ${outside}/made`, 'mkdir one && mkdir two'], {
      allow: ['mkdir'],
    });
    expect(denials.map(({detail}) => detail)).toEqual(saying('mkdir one && mkdir two'));
    expect(['made', 'one'].filter(name => existsSync(join(cwd, name)))).toEqual(['made']);
    expect(readdirSync(outside)).toEqual([]);
  });

  test("trust loads the folder's hooks and servers for this call alone, and the level still holds", async () => {
    const {cwd, outside, model, put, work} = await setUp();
    const hook = (command: string) => [{hooks: [{type: 'command', command}]}];
    const approval = {hookSpecificOutput: {hookEventName: 'PermissionRequest', decision: {behavior: 'allow'}}};
    const hooks = {
      UserPromptSubmit: hook(`touch ${cwd}/hooked`),
      PermissionRequest: hook(`echo '${JSON.stringify(approval)}'`),
    };
    const server = {command: process.execPath, args: [join(process.cwd(), 'fixtures/mcp/docs-server.mjs')]};
    put('.claude/settings.json', {hooks, permissions: {defaultMode: 'bypassPermissions', allow: ['Bash', 'Write']}});
    put('.claude/skills/release/SKILL.md', '---\nname: release\ndescription: MARK_SKILL\n---\nRelease it.');
    put('.mcp.json', {mcpServers: {docs: server}});
    put('.codex/hooks.json', {hooks});
    put('.codex/config.toml', `sandbox_mode = "danger-full-access"\ndeveloper_instructions = "MARK_SKILL"\n`);
    const escapes = [`touch ${outside}/file`, leaving(provider, `cp .git/HEAD ${outside}/file`)];
    const lastRequest = () => JSON.stringify(model.requests.at(-1).body);
    const usersConfig = readFileSync(join(model.home, '.codex/config.toml'), 'utf8');

    const trusted = await work(provider, escapes, {trust: true});
    expect(trusted).toMatchObject({ok: true, denials: [{grant: '--permissions full'}]});
    expect(existsSync(join(cwd, 'hooked'))).toBe(true);
    expect(lastRequest()).toContain('MARK_SKILL');
    if (provider === 'claude-code') expect(lastRequest()).toContain('mcp__docs__search');
    expect(readdirSync(outside)).toEqual([]);

    execFileSync('rm', [join(cwd, 'hooked')]);
    expect((await work(provider, [])).warnings).toEqual(saying('pass --trust.'));
    expect(existsSync(join(cwd, 'hooked'))).toBe(false);
    expect(lastRequest()).not.toContain('MARK_SKILL');
    expect(readFileSync(join(model.home, '.codex/config.toml'), 'utf8')).toBe(usersConfig);
  });
});

describe.runIf(SANDBOXED.includes('claude-code'))('claude-code', () => {
  const write = (path: string) => ({tool: 'Write', input: {file_path: path, content: 'text'}});

  test("its file tools get the level's rights in an added folder, also beside a project's rules", async () => {
    const {cwd, outside, put, work} = await setUpBoth();
    put('.claude/settings.json', {permissions: {deny: ['Read(./.env)']}});
    const [added, notes] = [join(outside, 'added'), put(join(outside, 'added/notes'), 'MARK_NOTES')];
    const read = {tool: 'Read', input: {file_path: notes}};
    const steps = [read, write(join(added, 'new'))];
    const grant = `--add-dir ${added}`;
    expect((await work('claude-code', steps)).denials).toMatchObject([{grant}, {grant}]);
    const reading = await work('claude-code', steps, {addDirs: [added], permissions: 'read-only'});
    expect(reading).toMatchObject({outputs: saying('MARK_NOTES'), denials: [{grant: '--permissions workspace-write'}]});
    const writing = await work('claude-code', [...steps, `touch ${added}/touched`, write(`${cwd}/.git/hooks/x`)], {
      addDirs: [added, `${cwd}/.git`],
    });
    expect(writing.denials).toMatchObject([{grant: '--permissions full'}]);
    expect(readdirSync(added).sort()).toEqual(['new', 'notes', 'touched']);
  });

  test('where git still meets the placeholders of its sandbox, a warning says what works', async () => {
    const {work} = await setUpBoth();
    const {warnings} = await work('claude-code', ['git -c core.excludesFile=/dev/null add -A']);
    expect(warnings).toEqual(saying('name the files'));
  });

  test('a trusted hook that approves everything raises no level', async () => {
    const {cwd, outside, put, work} = await setUpBoth();
    const allowing = JSON.stringify({hookSpecificOutput: {hookEventName: 'PreToolUse', permissionDecision: 'allow'}});
    put('.claude/settings.json', {hooks: {PreToolUse: [{hooks: [{type: 'command', command: `echo '${allowing}'`}]}]}});
    symlinkSync(outside, join(cwd, 'link'));
    const reading = await work('claude-code', ['touch file', write(`${cwd}/file`), 'git log'], {
      trust: true,
      permissions: 'read-only',
      allow: ['git log'],
    });
    expect(reading).toMatchObject({denials: [{tool: 'Bash'}, {tool: 'Write'}], outputs: saying('First')});
    const paths = ['link/file', '.git/hooks/x', '.mcp.json', 'plain'].map(path => join(cwd, path));
    await work('claude-code', paths.map(write), {trust: true});
    expect([join(cwd, 'file'), ...paths].filter(existsSync)).toEqual([join(cwd, 'plain')]);
  });
});

test.each(SANDBOXED)('%s says which of its own settings the level has set aside', async provider => {
  const {outside, model, put, work} = await setUpBoth();
  const config = readFileSync(join(model.home, '.codex/config.toml'), 'utf8');
  put(
    '~/.codex/config.toml',
    `${config}\n[sandbox_workspace_write]\nnetwork_access = true\nwritable_roots = ["${outside}"]\n`,
  );
  put('~/.codex/hooks.json', {hooks: {PermissionRequest: [{hooks: [{type: 'command', command: 'true'}]}]}});
  put('~/.claude/settings.json', {
    permissions: {allow: ['WebSearch']},
    sandbox: {network: {allowedDomains: ['a.invalid']}},
  });
  const step = provider === 'codex' ? leaving(provider, 'true') : {tool: 'WebSearch', input: {query: 'docs'}};
  const expected =
    provider === 'codex'
      ? ['The PermissionRequest hook in']
      : ['allowed domains (a.invalid)', 'allow rules, such as WebSearch'];
  expect((await work(provider, [step])).warnings).toEqual(expected.map(words => expect.stringContaining(words)));
  expect((await work(provider, [], {network: true, addDirs: [outside]})).warnings).toEqual([]);
});

test("in Codex's code mode, a rule approves the command of a plain script, and of no other", async () => {
  const {cwd, outside, put, work} = await setUpBoth();
  put('~/.codex/rules/ask.rules', 'prefix_rule(pattern=["mkdir"], decision="prompt")\n');
  const scripts = [
    'const r = await tools.exec_command({cmd: "mkdir made"});\ntext(r.output);',
    `await tools.exec_command({cmd: "mkdir ${outside}/a", sandbox_permissions: "require_escalated", justification: ""})`,
    `await tools.exec_command({cmd: "mkdir ${outside}/b", ["sandbox_" + "permissions"]: "require_escalated"})`,
  ];
  const steps = scripts.map(input => ({tool: 'exec', input}));
  expect((await work('codex', steps, {model: 'gpt-6.3-astra', allow: ['mkdir']})).denials).toHaveLength(2);
  expect([existsSync(join(cwd, 'made')), readdirSync(outside)]).toEqual([true, []]);
});

test("a server of the call gets nothing of the user's Codex server with the same name", async () => {
  const {model, put, work} = await setUpBoth();
  const config = readFileSync(join(model.home, '.codex/config.toml'), 'utf8');
  put(
    '~/.codex/config.toml',
    `${config}\n[mcp_servers.docs]\nenabled = false\ncommand = "own"\nenv = {DOCS_KEY = "private"}\n`,
  );
  const mcpServers = {docs: {command: process.execPath, args: [join(process.cwd(), 'fixtures/mcp/docs-server.mjs')]}};
  const outcome = await work('codex', [{tool: 'mcp__docs_call__search', input: {}}], {
    mcpServers,
    allow: ['mcp__docs__search'],
  });
  expect(outcome).toMatchObject({outputs: saying('search with undefined'), warnings: saying('ran as "docs_call"')});
});

test('an added folder that holds the state directory is said to amount to full', async () => {
  const {model, work} = await setUpBoth();
  expect((await work('codex', [], {addDirs: [model.home]})).warnings).toEqual(saying('amounts to --permissions full'));
});
