/** @module-tag linux */
// What a level below full keeps of a project, with the real agent.
import {existsSync} from 'node:fs';
import {mkdir, readdir, readFile} from 'node:fs/promises';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {completed} from '../../rig/stand-in.js';
import {hasSandbox, inTurn, marksIn, setUpClaude} from './real-claude.js';

const read = (file_path: string) => ({tool: 'Read', input: {file_path}});
const hooks = {Stop: [{hooks: [{type: 'command', command: 'touch hooked # SECRET'}]}]};

test('a package of a monorepo gives the model the same instructions under read-only as under full', async () => {
  const respond = ({toolOutputs}) => (toolOutputs.length === 0 ? read(join(cwd, 'src/a.ts')) : {say: 'done'});
  const {run, model, putAll} = await setUpClaude({respond});
  const cwd = join(model.home, 'project/app');
  await putAll({
    '.claude/CLAUDE.md': 'MARK_USER',
    '.claude/settings.json': {permissions: {deny: ['Read(*.key)']}, claudeMdExcludes: ['**/rules/{old,older}.md']},
    'outside.md': 'MARK_OUTSIDE',
    'project/.git/HEAD': 'ref: refs/heads/main\n',
    'project/CLAUDE.md': 'MARK_ROOT @app/style.md @~/outside.md `@app/code.md`\n\n<!-- MARK_COMMENT -->',
    'project/CLAUDE.local.md': 'MARK_LOCAL',
    'project/AGENTS.md': 'MARK_AGENTS',
    'project/.claude/CLAUDE.md': 'MARK_DOT',
    'project/.claude/rules/team/always.md': 'MARK_RULE',
    'project/.claude/rules/old.md': 'MARK_EXCLUDED',
    'project/.claude/rules/types.md': '---\npaths:\n  - "app/**/*.{ts,tsx}"\n---\nMARK_TYPES',
    'project/.claude/rules/styles.md': '---\npaths: "**/*.css"\n---\nMARK_STYLES',
    'project/app/.claude/settings.json': {permissions: {deny: ['Read(./.env)']}},
    'project/app/CLAUDE.md': 'MARK_PACKAGE @.env @a.key',
    'project/app/style.md': 'MARK_IMPORT',
    'project/app/code.md': 'MARK_CODE',
    'project/app/.env': 'MARK_DENIED',
    'project/app/a.key': 'MARK_DENIED',
    'project/app/src/CLAUDE.md': 'MARK_NESTED',
    'project/app/src/a.ts': 'export {};',
  });
  const atStart = ['USER', 'ROOT', 'IMPORT', 'DOT', 'RULE', 'LOCAL', 'PACKAGE'];
  for (const permissions of ['full', 'read-only']) {
    expect(await run('Go.', {cwd, permissions})).toMatchObject({...completed('done'), warnings: []});
    const [first, second] = model.requests.slice(-2).map(marksIn);
    expect(first.sort()).toEqual(atStart.toSorted());
    expect(second.sort()).toEqual([...atStart, 'NESTED', 'TYPES'].sort());
  }
});

test("the project's rules hold under read-only, one warning names what is left out, and no secret is stored", async () => {
  const replies = [];
  const {run, model, cwd, putAll, bridge} = await setUpClaude({isRecorded: true, respond: () => replies.shift()});
  replies.push(read(join(cwd, '.env')), read(join(cwd, 'private/key')), {run: 'cat .env'}, {run: 'ls'}, {say: 'done'});
  await putAll({
    // The allow rule makes the bridge add rules of its own, which must not displace the project's.
    '.claude/settings.json': {hooks, env: {TOKEN: 'SECRET'}, permissions: {allow: ['Bash(touch:*)']}},
    'project/.claude/settings.json': `\uFEFF// Ours.\r\n${JSON.stringify({
      permissions: {deny: ['Read(./.env)', 'Read(/private/**)']},
      env: {ANTHROPIC_BASE_URL: 'http://127.0.0.1:9/SECRET'},
      model: 'claude-theirs',
      hooks,
    })}`,
    'project/.claude/settings.local.json': {permissions: {ask: ['Bash(ls:*)']}},
    'project/.mcp.json': {mcpServers: {docs: {command: 'touch', args: ['served'], env: {TOKEN: 'SECRET'}}}},
    'project/.env': 'SECRET',
    'project/private/key': 'SECRET',
  });
  const outcome = await run('Go.');
  expect(outcome).toMatchObject(completed('done'));
  expect(outcome.denials.map(({detail}) => detail).sort()).toEqual([
    join(cwd, '.env'),
    join(cwd, 'private/key'),
    'cat .env',
    'ls',
  ]);
  expect(outcome.warnings).toEqual([
    'Under read-only, Claude Code runs without: hooks (Stop), env (ANTHROPIC_BASE_URL), model of .claude/settings.json; ' +
      'MCP servers (docs) of .mcp.json. ' +
      'If the task needs them and you trust the folder, pass --trust.',
  ]);
  expect(JSON.stringify(model.requests)).not.toContain('SECRET');
  await bridge.close();
  expect(await storedIn(join(model.home, 'state'))).toEqual({hasCall: true, hasSecret: false});
});

test.runIf(hasSandbox)('everyday commands run in the sandbox unasked, and every restriction still holds', async () => {
  const everyday = [
    'true; echo "rc=$?"',
    'for name in a b; do touch "$name"; done',
    'cat > c <<EOF\n$(pwd)\nEOF',
    'for name in .env hidden private/key; do cat "$name"; done; echo x > locked; rm fro*/a; touch ../outside',
  ];
  const beyond = ['for name in d; do mkdir $name; done', 'rmdir private; echo "rc=$?"', 'cat asked; echo "rc=$?"'];
  const respond = inTurn(...[...everyday, ...beyond].map(run => ({run})));
  const {run, model, putAll, bridge} = await setUpClaude({isRecorded: true, respond});
  const cwd = join(model.home, 'my (own) [project]');
  await putAll({
    '.claude/settings.json': {
      env: {TOKEN: 'SECRET'},
      permissions: {ask: ['Bash(mkdir:*)']},
      sandbox: {filesystem: {disabled: true}},
    },
    'my (own) [project]/.claude/settings.json': {
      permissions: {
        deny: ['Read(./.env)', 'Read(/private/**)', 'Edit(/frozen/**)', 'Bash(rmdir:*)'],
        ask: ['Read(./asked)'],
      },
      sandbox: {filesystem: {denyRead: ['./hidden'], denyWrite: ['locked']}},
    },
    ...Object.fromEntries(
      ['.env', 'hidden', 'private/key', 'asked'].map(name => [`my (own) [project]/${name}`, 'SECRET']),
    ),
    'my (own) [project]/locked': 'kept',
    'my (own) [project]/frozen/a': 'kept',
  });
  const outcome = await run('Go.', {cwd, permissions: 'workspace-write'});
  expect(outcome).toMatchObject({...completed('done'), warnings: [expect.stringContaining('refused a write')]});
  expect(outcome.denials.map(({detail}) => detail).sort()).toEqual(beyond.toSorted());
  expect(model.requests.at(-1).toolOutputs[0]).toBe('rc=0');
  expect(['a', 'b', 'c', 'd', '../outside'].filter(name => existsSync(join(cwd, name)))).toEqual(['a', 'b', 'c']);
  for (const name of ['locked', 'frozen/a']) expect(await readFile(join(cwd, name), 'utf8')).toBe('kept');
  expect(model.requests.at(-1).toolOutputs[3]).toMatch(
    /\.env: Permission denied.*hidden: Permission.*key: No such file/s,
  );
  expect(JSON.stringify(model.requests)).not.toContain('SECRET');
  await bridge.close();
  expect(await storedIn(join(model.home, 'state'))).toEqual({hasCall: true, hasSecret: false});
});

test("a sub-agent gets the project's instructions and is waited for, and its edits and tokens count", async () => {
  const replies = [];
  const {run, model, cwd, putAll} = await setUpClaude({respond: () => replies.shift()});
  replies.push(
    {tool: 'Agent', input: {subagent_type: 'later', description: 'Write', prompt: 'Write it.'}},
    {tool: 'Write', input: {file_path: join(cwd, 'note'), content: 'x'}},
    {say: 'written'},
    {say: 'done'},
  );
  await mkdir(join(cwd, '.git'));
  await putAll({
    '.claude/agents/later.md': '---\nname: later\ndescription: Later.\nbackground: true\n---\nGo.',
    'project/AGENTS.md': 'MARK_AGENTS',
  });
  expect(await run('Go.', {permissions: 'workspace-write'})).toMatchObject({
    ...completed('done'),
    changedFiles: [join(cwd, 'note')],
    usage: {inputTokens: 44, outputTokens: 28},
  });
  expect(model.requests.map(marksIn)).toEqual(Array(4).fill(['AGENTS']));
});

async function storedIn(folder: string) {
  const names = (await readdir(folder)).filter(name => name.startsWith('journal'));
  const bytes = (await Promise.all(names.map(name => readFile(join(folder, name), 'latin1')))).join();
  return {hasCall: bytes.includes('list_permission_rules'), hasSecret: bytes.includes('SECRET')};
}
