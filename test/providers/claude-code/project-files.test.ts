// How the provider reads a project's files. project.test.ts shows what the real agent makes of them.
import {execFileSync} from 'node:child_process';
import {symlinkSync, truncateSync} from 'node:fs';
import {join} from 'node:path';
import {describe, expect, test} from 'vitest';
import {connect, homeWith, result} from './in-process.js';

const SETTINGS = 'project/.claude/settings.json';
const denying = (...deny: string[]) => ({permissions: {deny}});
const mkfifo = (path: string) => execFileSync('mkfifo', [path]);

async function open(home: string, options = {}) {
  const claude = await connect({home, permissions: 'read-only', ...options});
  const outcome = await claude.play([result({result: 'done'})]);
  const {permissions, ...others} = claude.requested('apply_flag_settings')?.settings ?? {};
  return {
    ...claude,
    ...outcome,
    others,
    deny: permissions?.deny.slice(0, -1),
    marks: claude.requested('initialize').appendSystemPrompt?.match(/(?<=MARK_)[A-Z]+/g) ?? [],
    isPromptSent: claude.sent.some(({type}) => type === 'user'),
  };
}

/** Our hook's decision on a tool. */
async function judge({session, sent}, tool_name: string, tool_input: object) {
  const request = {subtype: 'hook_callback', input: {tool_name, tool_input, permission_mode: 'default'}};
  const from = sent.length;
  session.receive({type: 'control_request', request_id: 'hook', request});
  const answer = () => sent.slice(from).find(({type}) => type === 'control_response');
  await expect.poll(answer, {interval: 1}).toBeDefined();
  return answer().response.response.hookSpecificOutput?.permissionDecision ?? 'defer';
}

describe('settings', () => {
  test('paths keep their meaning in a package, and nothing is taken that allows or starts anything', async () => {
    const {home} = homeWith({
      'project/.git/HEAD': '',
      [SETTINGS]: denying('Read(.env)', 'Edit(/infra/**)', 'Read(~/.ssh/**)', 'WebFetch'),
      'project/[app]/.claude/settings.json': {
        permissions: {deny: ['Read(/key)', 'Read(./a)', 'Read(!b)'], allow: ['Bash'], additionalDirectories: ['..']},
        sandbox: {
          excludedCommands: ['sh'],
          filesystem: {denyRead: ['../x', '~/y'], allowWrite: ['/']},
          credentials: {envVars: [{name: 'TOKEN', mode: 'mask', injectHosts: ['example.com']}]},
        },
        apiKeyHelper: 'touch ran',
      },
    });
    const {deny, others, requested} = await open(home, {folder: 'project/[app]'});
    expect(deny).toEqual([
      ...[`Read(/${home}/project/**/.env)`, `Edit(/${home}/project/infra/**)`, 'Read(~/.ssh/**)', 'WebFetch'],
      ...[`Read(/${home}/project/[[]app]/key)`, 'Read(./a)'],
    ]);
    expect(Object.keys(requested('apply_flag_settings').settings.permissions)).toEqual(['deny']);
    expect(others).toEqual({
      sandbox: {
        filesystem: {denyRead: [`${home}/project/x`, '~/y']},
        credentials: {envVars: [{name: 'TOKEN', mode: 'deny'}]},
      },
    });
  });

  test("a worktree keeps the main one's local rules, and not its checked-in instructions", async () => {
    const {home, put} = homeWith({
      'project/.claude/settings.local.json': denying('Bash(git push:*)'),
      'project/CLAUDE.md': 'MARK_MAIN',
      'project/CLAUDE.local.md': 'MARK_LOCAL',
      'project/trees/one/CLAUDE.md': 'MARK_OWN',
    });
    put('project/trees/one/.git', `gitdir: ${home}/project/.git/worktrees/one\n`);
    expect(await open(home, {folder: 'project/trees/one'})).toMatchObject({
      deny: ['Bash(git push:*)'],
      marks: ['LOCAL', 'OWN'],
    });
  });

  test.each([
    ['is cut short', '{"env": {"TOKEN": "SECRET"},\n"permissions": {"deny": ['],
    ['is a list', '["SECRET"]'],
    ['has a rule in the place of a list', '{"permissions": {"deny": "Read(SECRET)"}}'],
    ['is a pipe', mkfifo],
    ['is huge', (path: string) => execFileSync('truncate', ['-s', '1G', path])],
    ['is a link to itself', (path: string) => symlinkSync(path, path)],
  ])('a file that %s ends the call before the prompt, and is not quoted', async (_, content) => {
    const {home, put} = homeWith({'project/.claude/other': ''});
    if (typeof content === 'string') put(SETTINGS, content);
    else content(join(home, SETTINGS));
    const {verdict, isPromptSent} = await open(home);
    expect(verdict).toMatchObject({
      code: 'UNSUPPORTED',
      reason: 'settings',
      message: expect.stringContaining(SETTINGS),
    });
    expect([isPromptSent, verdict.message.includes('SECRET')]).toEqual([false, false]);
  });

  test.each([
    ['version', {initialize: {}, apply_flag_settings: undefined, get_binary_version: {version: '2.1.100'}}],
    ['settings', {list_permission_rules: {state: {rules: []}}}],
  ])(
    'rules that the agent does not take end the call before the prompt, with the reason %s',
    async (reason, replies) => {
      const {home} = homeWith({[SETTINGS]: denying('Read(./.env)')});
      expect(await open(home, {replies})).toMatchObject({verdict: {code: 'UNSUPPORTED', reason}, isPromptSent: false});
    },
  );

  test('a lived-in project and home that lose nothing give no warning, even where the home is the folder', async () => {
    const {home} = homeWith({
      '.claude/settings.json': {model: 'mine', env: {A: 'b'}, hooks: {}, enabledPlugins: {'notes@market': true}},
      '.claude/skills/mine/SKILL.md': '',
      [SETTINGS]: '',
      'project/.claude/settings.local.json': {permissions: {allow: ['Bash(ls:*)']}, disabledMcpjsonServers: ['docs']},
      'project/.mcp.json': {mcpServers: {docs: {}}},
    });
    for (const folder of ['project', '.'])
      expect(await open(home, {folder})).toMatchObject({text: 'done', warnings: []});
  });

  test("skills, sub-agents and the hooks of the user's plugins are named as left out", async () => {
    const {home, put} = homeWith({
      '.claude/settings.json': {enabledPlugins: {'guard@market': true}},
      'guard/hooks/hooks.json': {hooks: {PreToolUse: [{}]}},
      'project/.claude/skills/deploy/SKILL.md': '',
      'project/.claude/agents/critic.md': '',
    });
    put('.claude/plugins/installed_plugins.json', {plugins: {'guard@market': [{installPath: join(home, 'guard')}]}});
    expect((await open(home)).warnings).toEqual([
      expect.stringContaining('skills (deploy), sub-agents (critic.md) of .claude; hooks of plugins (guard@market) of'),
    ]);
  });

  test('a standby takes the rules and the instructions that came while it waited', async () => {
    const {home, put} = homeWith();
    const {session, requested, sent, play} = await connect({home, permissions: 'read-only'});
    await session.ping();
    put(SETTINGS, denying('Read(./.env)'));
    put('project/CLAUDE.md', 'Mind the gap.');
    await play();
    expect(requested('apply_flag_settings').settings.permissions.deny).toContain('Read(./.env)');
    expect(sent.at(-1).message.content).toMatch(/Mind the gap\.\n\nGo\.$/);
  });
});

describe('instructions', () => {
  test.each([
    [{'project/AGENTS.md': 'MARK_AGENTS'}, ['AGENTS']],
    [{'project/AGENTS.md': 'MARK_AGENTS', 'CLAUDE.md': 'MARK_ABOVE'}, ['ABOVE']],
    [{'project/AGENTS.md': 'MARK_AGENTS', '.claude/CLAUDE.md': 'MARK_USER'}, ['AGENTS']],
    [
      {
        'project/CLAUDE.md': '\uFEFF---\r\nname: MARK_META\r\n---\r\n@a\\ b.md#top\r\n',
        'project/a b.md': 'MARK_A @CLAUDE.md',
      },
      ['A'],
    ],
    [{'project/CLAUDE.md': '```\n@a.md\n<!-- MARK_CODE -->\n```\nme@a.md', 'project/a.md': 'MARK_A'}, ['CODE']],
    [
      {
        'project/.claude/rules/a.md': '---\npaths: ["**"]\n---\nMARK_A',
        'project/.claude/rules/b.md': '---\npaths: [a, b]\n---\nMARK_B',
      },
      ['A'],
    ],
  ])('of the files %j are %j', async (files, marks) => {
    expect(await open(homeWith(files).home)).toMatchObject({marks, warnings: []});
  });

  test('imports without end are cut short, and that is named', async () => {
    const imports = Array.from({length: 6000}, (_, index) => `@${index}`).join(' ');
    const {marks, warnings} = await open(homeWith({'project/CLAUDE.md': `MARK_A ${imports}`}).home);
    expect([marks, warnings]).toEqual([['A'], [expect.stringContaining('more than 5000 rules and imports')]]);
  });

  test('a link, a pipe or a huge file neither leaks nor hangs, and is named', async () => {
    const {home} = homeWith({
      secret: 'MARK_SECRET',
      [SETTINGS]: denying('Read(./.env)'),
      'project/.env': 'MARK_SECRET',
      'project/AGENTS.md': 'MARK_LINKED @pipe @out @denied @.claude /dev/zero @/dev/zero',
      'project/.claude/rules/huge.md': '',
    });
    const at = (path: string) => join(home, 'project', path);
    const links = {'CLAUDE.md': 'AGENTS.md', 'CLAUDE.local.md': '../secret', out: '../secret', denied: '.env'};
    for (const [path, target] of Object.entries({...links, '.claude/rules/loop': '.', '.claude/rules/all': '/'})) {
      symlinkSync(target, at(path));
    }
    mkfifo(at('pipe'));
    truncateSync(at('.claude/rules/huge.md'), 2 ** 30);
    const {marks, warnings, text} = await open(home);
    expect([marks, text]).toEqual([['LINKED'], 'done']);
    expect(warnings).toEqual([
      expect.stringMatching(/all is a link.*pipe is not a regular.*huge.md is larger.*local.md is a link/),
    ]);
  });
});

describe('a command under workspace-write', () => {
  const permissions = 'workspace-write';

  test.each([
    [{}, 'npm test; echo "rc=$?"', 'allow'],
    [{ask: ['Bash(git push:*)']}, 'git status; echo "rc=$?"', 'allow'],
    [{ask: ['Bash(git push:*)']}, 'echo $(git "pu"sh) $?', 'defer'],
    [{deny: ['Edit(**/*.lock)']}, 'echo $? > yarn.lock', 'defer'],
    [{ask: ['Read(secrets/**)']}, 'cat secrets/a', 'ask'],
    [{ask: ['Bash']}, 'true', 'ask'],
  ])('with the rules %j, "%s" gets "%s"', async (rules, command, decision) => {
    const claude = await open(homeWith({[SETTINGS]: {permissions: rules}}).home, {permissions});
    expect(await judge(claude, 'Bash', {command})).toBe(decision);
  });

  test('asks once the sandbox has gone', async () => {
    const replies = {};
    const claude = await open(homeWith().home, {permissions, replies});
    Object.assign(replies, {get_sandbox_dialog: {enabled: false}});
    expect(await judge(claude, 'Bash', {command: 'touch a'})).toBe('ask');
  });

  test('asks where a greeting is silent about a sandbox that the settings open', async () => {
    const state = {workspaceDirectories: [{path: '/elsewhere', source: 'localSettings'}]};
    const claude = await open(homeWith().home, {
      permissions,
      replies: {initialize: {}, list_permission_rules: {state}},
    });
    expect(await judge(claude, 'Bash', {command: 'touch /elsewhere/a'})).toBe('ask');
    expect(claude.warnings).toEqual([expect.stringContaining('additionalDirectories')]);
  });
});
