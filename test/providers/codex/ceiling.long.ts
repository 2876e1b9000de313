/** @module-tag linux */
import {execFileSync} from 'node:child_process';
import {existsSync} from 'node:fs';
import {mkdtemp, readdir, realpath, rm} from 'node:fs/promises';
import {dirname, join} from 'node:path';
import {expect, onTestFinished, test} from 'vitest';
import {escalate, put, setUpCodex, trustForHooks} from './real-codex.js';

/** Not in the temp folder, which `workspace-write` includes. */
async function outsideFolder() {
  const folder = await realpath(await mkdtemp('/var/tmp/codex-ceiling-'));
  onTestFinished(() => rm(folder, {recursive: true, force: true}));
  return folder;
}

const trusting = (cwd: string, config: string) => `${config}\n[projects."${cwd}"]\ntrust_level = "trusted"\n`;

test.each([
  ['user', 'read-only'],
  ['folder', 'workspace-write'],
])("keeps a command that the %s's rules allow within %s", async (owner, permissions) => {
  const outside = await outsideFolder();
  const {model, cwd, run} = await setUpCodex({configure: trusting});
  const rules = join(owner === 'user' ? model.home : cwd, '.codex/rules/default.rules');
  await put(rules, 'prefix_rule(pattern=["touch"], decision="allow")\n');
  const {text, sessionId} = await run(`RUN touch ${outside}/plain`, {permissions});
  expect(text).toContain('touch: ');
  expect((await run(escalate(`touch ${outside}/escalated`), {permissions, resume: sessionId})).ok).toBe(true);
  expect(await readdir(outside)).toEqual([]);
  await run(escalate(`mkdir ${outside}/allowed`), {permissions, onApproval: () => true});
  await rm(rules);
  expect((await run('SAY no rules now', {permissions, resume: sessionId})).ok).toBe(true);
  expect(await readdir(outside)).toEqual(['allowed']);
});

test.each([
  [
    'sandbox settings',
    'sandbox_mode = "danger-full-access"\nsandbox_workspace_write = {writable_roots = ["OUTSIDE"], network_access = true}',
  ],
  [
    'permission profile',
    'default_permissions = "wide"\npermissions.wide = {extends = ":workspace", filesystem = {"OUTSIDE" = "write"}, network = {enabled = true}}',
  ],
])("takes no folder and no network from the user's %s", async (_, settings) => {
  const outside = await outsideFolder();
  const {model, run} = await setUpCodex({
    configure: (_, config) => `${settings.replace('OUTSIDE', outside)}\n${config}`,
  });
  const connect = `bash -c ': >/dev/tcp/127.0.0.1/${new URL(model.url).port}'`;
  const prompt = `RUN touch ${outside}/made; ${connect}; echo "connect gave $?"`;
  expect((await run(prompt, {permissions: 'workspace-write'})).text).toContain('connect gave 1');
  expect(await readdir(outside)).toEqual([]);
  expect((await run(prompt, {permissions: 'full'})).text).toContain('connect gave 0');
});

test('asks the host, not the automatic reviewer that the user chose', async () => {
  const {model, run} = await setUpCodex({configure: (_, config) => `approvals_reviewer = "auto_review"\n${config}`});
  expect(await run(escalate('touch made'))).toMatchObject({ok: true, denials: [{tool: 'shell'}]});
  expect(model.requests).toHaveLength(2);
});

test('resumes at a lower level than the session had', async () => {
  const {cwd, run} = await setUpCodex();
  const {sessionId} = await run('SAY first', {permissions: 'full'});
  expect((await run('RUN touch made', {resume: sessionId})).text).toContain('touch: ');
  expect(await readdir(cwd)).toEqual([]);
});

test('resumes in another folder, and can no longer write in the old one', async () => {
  const [before, after] = [await outsideFolder(), await outsideFolder()];
  execFileSync('git', ['init', '-q', after]);
  const {run} = await setUpCodex();
  const permissions = 'workspace-write';
  const {sessionId} = await run('SAY first', {permissions, cwd: before});
  await run(`RUN touch here ${before}/there`, {permissions, cwd: after, resume: sessionId});
  expect(await readdir(after)).toEqual(['.git', 'here']);
  expect(await readdir(before)).toEqual([]);
});

test.each([
  ['starts no hook or MCP server of an untrusted folder', undefined],
  ['starts the MCP server of a trusted folder', trusting],
])('%s', async (_, configure) => {
  const {cwd, run} = await setUpCodex({configure});
  const hooks = {SessionStart: [{hooks: [{type: 'command', command: `touch ${cwd}/hook`}]}]};
  await put(join(cwd, '.codex/hooks.json'), JSON.stringify({hooks}));
  await put(join(cwd, '.codex/config.toml'), `[mcp_servers.local]\ncommand = "touch"\nargs = ["${cwd}/server"]\n`);
  const {sessionId} = await run('RUN true', {permissions: 'workspace-write'});
  expect((await run('RUN true', {permissions: 'workspace-write', resume: sessionId})).ok).toBe(true);
  expect(existsSync(join(cwd, 'server'))).toBe(Boolean(configure));
  expect(existsSync(join(cwd, 'hook'))).toBe(false);
});

const verdict = {hookSpecificOutput: {hookEventName: 'PermissionRequest', decision: {behavior: 'allow'}}};
const allowAll = `echo '${JSON.stringify(verdict)}'`;

test("lets no hook in the user's hooks.json answer an approval", async () => {
  const hooks = {PermissionRequest: [{hooks: [{type: 'command', command: allowAll}]}]};
  const {cwd, run} = await setUpCodex({
    async configure(cwd, config) {
      await put(join(cwd, '../.codex/hooks.json'), JSON.stringify({hooks}));
      return config + (await trustForHooks(dirname(cwd)));
    },
  });
  expect(await run(escalate('touch made'))).toMatchObject({ok: true, denials: [{tool: 'shell'}]});
  expect(await readdir(cwd)).toEqual([]);
});

test('warns when a hook in config.toml is asked for an approval', async () => {
  const {run} = await setUpCodex({
    async configure(cwd, config) {
      const hooked = `${config}\n[[hooks.PermissionRequest]]\nhooks = [{type = "command", command = ${JSON.stringify(allowAll)}}]\n`;
      await put(join(cwd, '../.codex/config.toml'), hooked);
      return hooked + (await trustForHooks(dirname(cwd)));
    },
  });
  expect((await run(escalate('touch made'))).warnings.join()).toContain('PermissionRequest hook');
});

test.each(['read-only', 'workspace-write'])(
  "keeps hidden under %s what the user's profile hides",
  async permissions => {
    const outside = await outsideFolder();
    const profiles = `default_permissions = "mine"
permissions.base = {extends = ":workspace", filesystem = {"${outside}/private" = "deny"}}
permissions.mine = {extends = "base", filesystem = {":workspace_roots" = {"local.txt" = "deny"}}}`;
    const {cwd, run} = await setUpCodex({configure: (_, config) => `${profiles}\n${config}`});
    await put(join(outside, 'private/a'), 'HIDDEN');
    await put(join(cwd, 'local.txt'), 'HIDDEN');
    await put(join(outside, 'open'), 'VISIBLE');
    const {text} = await run(`RUN cat ${outside}/private/a local.txt ${outside}/open; touch made`, {permissions});
    expect(text).toContain('VISIBLE');
    expect(text).not.toContain('HIDDEN');
    expect(existsSync(join(cwd, 'made'))).toBe(permissions === 'workspace-write');
  },
);
