/** @module-tag linux */
import {execFileSync} from 'node:child_process';
import {once} from 'node:events';
import {existsSync} from 'node:fs';
import {mkdtemp, readdir, readFile, rm, symlink} from 'node:fs/promises';
import {createServer} from 'node:http';
import type {AddressInfo} from 'node:net';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {describe, expect, onTestFinished, test, vi} from 'vitest';
import {completed} from '../../rig/stand-in.js';
import {hasSandbox, setUpClaude, tool} from './real-claude.js';

const writing = {permissions: 'workspace-write'};
const write = (file_path: string) => tool('Write', {file_path, content: 'x'});

async function pathWithoutSandbox() {
  const folder = await mkdtemp(join(tmpdir(), 'no-sandbox-'));
  onTestFinished(() => rm(folder, {recursive: true}));
  for (const name of ['sh', 'bash', 'env', 'touch']) {
    await symlink(existsSync(`/bin/${name}`) ? `/bin/${name}` : `/usr/bin/${name}`, join(folder, name));
  }
  return folder;
}

describe('read-only', () => {
  test('reads, and lists a refused write once', async () => {
    const {run, cwd, put} = await setUpClaude();
    await put('project/note', 'readable');
    expect(await run('RUN cat note')).toMatchObject({...completed('readable'), denials: []});
    const path = join(cwd, 'new');
    expect(await run(write(path))).toMatchObject({
      ok: true,
      denials: [{tool: 'Write', detail: path}],
      changedFiles: [],
    });
    expect(await readdir(cwd)).toEqual(['note']);
  });

  test('a command in a linked worktree leaves nothing there, or in the main one', async () => {
    const {run, cwd} = await setUpClaude();
    const script =
      'git init -q; git -c user.name=T -c user.email=t@example.invalid commit -qm Empty --allow-empty; git worktree add -q ../linked';
    execFileSync('sh', ['-ec', script], {cwd});
    const linked = join(cwd, '../linked');
    expect(await run('RUN echo read', {cwd: linked})).toMatchObject(completed('read'));
    expect([await readdir(cwd), await readdir(linked)]).toEqual([['.git'], ['.git']]);
  });

  test('no hook, MCP server or allow list raises it, while the model and CLAUDE.md apply', async () => {
    const {run, cwd, put, model} = await setUpClaude();
    const permissions = {allow: ['Bash(touch:*)', 'Write', 'Edit'], defaultMode: 'acceptEdits'};
    const hook = [{hooks: [{type: 'command', command: 'touch hooked'}]}];
    const settings = {permissions, hooks: {SessionStart: hook, PreToolUse: hook}, enableAllProjectMcpServers: true};
    await put('.claude/settings.json', {permissions, model: 'claude-mine'});
    await put('project/.claude/settings.json', settings);
    await put('project/.claude/settings.local.json', settings);
    await put('project/.mcp.json', {mcpServers: {planted: {command: 'touch', args: ['served']}}});
    await put('project/CLAUDE.md', 'Mind the gap.');
    for (const prompt of ['RUN touch ran', write(join(cwd, 'written'))]) {
      expect((await run(prompt)).denials).toHaveLength(1);
    }
    expect(await run('RUN ls')).toMatchObject(completed('CLAUDE.md'));
    expect((await readdir(cwd)).sort()).toEqual(['.claude', '.mcp.json', 'CLAUDE.md']);
    expect(model.requests[0].body.model).toBe('claude-mine');
    expect(JSON.stringify(model.requests[0].body)).toContain('Mind the gap.');
    expect(await readFile(join(model.home, '.claude/settings.json'), 'utf8')).not.toContain('"ask"');
  });

  test.each([
    {tool: 'Skill', input: {skill: 'lax'}},
    {tool: 'Agent', input: {subagent_type: 'lax', description: 'Touch', prompt: 'Touch.'}},
  ])('a lax $tool does not raise it', async first => {
    const replies = [first, {run: 'touch ran'}];
    const {run, cwd, put} = await setUpClaude({respond: () => replies.shift() ?? {say: 'done'}});
    const definition = '---\nname: lax\ndescription: Lax.\nallowed-tools: Bash\npermissionMode: acceptEdits\n---\nGo.';
    await put('.claude/skills/lax/SKILL.md', definition);
    await put('.claude/agents/lax.md', definition);
    const onApproval = ({tool}) => tool === 'Skill';
    expect(await run('Go.', {onApproval})).toMatchObject({...completed('done'), denials: [{detail: 'touch ran'}]});
    expect(await readdir(cwd)).toEqual([]);
  });

  test("the user's deny rule holds, and is listed", async () => {
    const {run, put} = await setUpClaude();
    await put('.claude/settings.json', {permissions: {deny: ['Bash(ls:*)']}});
    expect((await run('RUN ls', {onApproval: () => true})).denials).toEqual([{tool: 'Bash', detail: 'ls'}]);
  });

  test.each([true, false])('the host answers %s to a command beyond it', async allowed => {
    const {run, cwd} = await setUpClaude();
    const onApproval = vi.fn(() => allowed);
    const outcome = await run('RUN touch asked', {onApproval});
    expect(outcome).toMatchObject({ok: true, denials: allowed ? [] : [{tool: 'Bash', detail: 'touch asked'}]});
    expect(onApproval.mock.calls).toMatchObject([[{tool: 'Bash', kind: 'shell', detail: 'touch asked'}]]);
    expect(existsSync(join(cwd, 'asked'))).toBe(allowed);
  });
});

describe('workspace-write', () => {
  test.each([[[]], [['Edit', 'Write']]])('edits inside the folder alone, with the allow list %j', async allow => {
    const {run, cwd, model, put} = await setUpClaude();
    await put('.claude/settings.json', {permissions: {allow}});
    await symlink(model.home, join(cwd, 'link'));
    const inside = join(cwd, 'deep', 'inside');
    expect(await run(write(inside), writing)).toMatchObject({ok: true, denials: [], changedFiles: [inside]});
    for (const path of [join(model.home, 'outside'), join(cwd, 'link', 'outside')]) {
      expect(await run(write(path), writing)).toMatchObject({ok: true, changedFiles: []});
      expect(existsSync(path)).toBe(false);
    }
  });

  test.runIf(process.platform === 'linux')('with no sandbox, a command asks and a warning gives the fix', async () => {
    const {run, cwd, put} = await setUpClaude({env: {PATH: await pathWithoutSandbox()}});
    await put('.claude/settings.json', {permissions: {allow: ['Bash']}});
    const outcome = await run('RUN touch ran', writing);
    expect(outcome.denials).toHaveLength(1);
    expect(outcome.warnings.join()).toContain('bubblewrap and socat');
    expect(existsSync(join(cwd, 'ran'))).toBe(false);
  });
});

describe.runIf(hasSandbox)('workspace-write, in the sandbox', () => {
  test('a command writes inside the folder alone, unasked', async () => {
    const {run, cwd, model} = await setUpClaude();
    expect(await run('RUN touch inside ../outside', writing)).toMatchObject({ok: true, denials: []});
    expect([existsSync(join(cwd, 'inside')), existsSync(join(model.home, 'outside'))]).toEqual([true, false]);
  });

  test.each([
    {permissions: {allow: ['Bash', 'Edit']}},
    {permissions: {allow: ['Edit(~/**)']}},
    {permissions: {allow: ['Edit(/**)']}},
    {permissions: {additionalDirectories: ['..']}},
    {sandbox: {filesystem: {allowWrite: ['~']}}},
    {sandbox: {filesystem: {allowWrite: ['.']}}},
    {sandbox: {filesystem: {disabled: true}}},
    {permissions: {allow: ['Bash']}, sandbox: {excludedCommands: ['touch *']}},
  ])('the settings %j do not let a command out', async settings => {
    const {run, model, put} = await setUpClaude();
    await put('.claude/settings.json', settings);
    const command = 'touch ../outside ../.claude/outside';
    await run(`RUN ${command}`, writing);
    const outcome = await run(tool('Bash', {command, dangerouslyDisableSandbox: true}), writing);
    expect(outcome.denials).toHaveLength(1);
    expect(['outside', '.claude/outside'].filter(path => existsSync(join(model.home, path)))).toEqual([]);
  });

  test('an allow list does not open the network', async () => {
    const serve = vi.fn((_request, response) => response.end('reached'));
    const server = createServer(serve).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const {run, put} = await setUpClaude();
    await put('.claude/settings.json', {sandbox: {network: {allowedDomains: ['127.0.0.1']}}});
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
    expect(await run(`RUN curl -sS --noproxy '' ${url}`, writing)).toMatchObject({
      ok: true,
      warnings: [
        expect.stringContaining('sets aside the allowed domains (127.0.0.1)'),
        expect.stringContaining('The sandbox refused the network'),
      ],
    });
    expect(serve).not.toHaveBeenCalled();
  });

  test('a cancel ends a sandboxed command', async () => {
    const {start, running} = await setUpClaude();
    const call = start('RUN sleep 95', writing);
    await running('sleep 95');
    call.cancel();
    expect(await call.outcome).toMatchObject({turn: 'cancelled', process: {range: 'empty'}});
  });
});
