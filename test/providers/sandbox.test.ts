import {expect, test} from 'vitest';
import {SandboxWatch} from '../../providers/sandbox.js';

const NO_START = {command: 'ls', ok: false, output: 'bwrap: setting up uid map: Permission denied\n'};

const CODEX = {agent: 'Codex', network: 'direct'};
const WRITING = {cwd: '/work', permissions: 'workspace-write'};

function watching(...runs) {
  const warnings = [];
  const watch = new SandboxWatch({report: ({message}) => warnings.push(message)}, CODEX, WRITING);
  for (const run of runs) watch.sandboxed(run);
  return {failure: watch.conclude(), warnings};
}

test.each([
  ['a write', "fatal: Unable to create '/work/.git/index.lock': Read-only file system"],
  ['the network', "curl: (7) Failed to connect to 127.0.0.1 port 44683 after 0 ms: Couldn't connect to server"],
  ['the network', 'Connecting to 127.0.0.1:44683... failed: Operation not permitted.'],
  ['the network', 'urllib.error.URLError: <urlopen error [Errno 1] Operation not permitted>'],
  ['the network', 'npm error FetchError: request to http://127.0.0.1:44683/a failed, reason: connect EPERM'],
  ['the network', 'bash: socket: Operation not permitted'],
])('a refusal of %s is one warning, which quotes "%s"', (what, line) => {
  const run = {command: 'make', ok: false, output: `Working\n${line}\n`};
  expect(watching(run, {...run, command: 'make again'}).warnings).toEqual([
    expect.stringContaining(`refused ${what} to "make": ${line}`),
  ]);
});

test.each([
  ['touch a; echo done', 1],
  ['/bin/bash -lc "touch a | tail"', 1],
  ['cat build.log', 0],
])('"%s", which succeeds and prints a refusal, has %i warnings', (command, count) => {
  const output = "touch: cannot touch 'a': Read-only file system\n";
  expect(watching({command, ok: true, output}).warnings).toHaveLength(count);
});

test("a command's own failure is no refusal", () => {
  const output = 'kill: (1): Operation not permitted\ncat: /etc/shadow: Permission denied\n';
  expect(watching({command: 'make', ok: false, output})).toEqual({failure: undefined, warnings: []});
});

test('a sandbox that started no command is a failure, and one that started some is a warning', () => {
  const cause = expect.stringContaining('setting up uid map');
  expect(watching(NO_START)).toMatchObject({failure: {code: 'SANDBOX_UNAVAILABLE', message: cause}, warnings: []});
  expect(watching(NO_START, {command: 'ls', ok: true, output: ''})).toEqual({failure: undefined, warnings: [cause]});
});

test("under full, the way out is the agent's own settings", () => {
  const messages = [];
  const watch = new SandboxWatch({report: ({message}) => messages.push(message)}, CODEX, {permissions: 'full'});
  watch.sandboxed(NO_START);
  watch.sandboxed({command: 'make', ok: false, output: 'Read-only file system'});
  watch.conclude();
  expect(messages).toEqual([expect.stringContaining("agent's own"), expect.stringContaining("agent's own")]);
  expect(messages.join()).not.toContain('--permissions');
});

const readOnly = {permissions: 'read-only'};

test.each([
  ["fatal: Unable to create '/work/.git/index.lock': Read-only file system", {}, '--add-dir /work/.git'],
  [
    "fatal: Unable to create '/repo/.git/worktrees/a/index.lock': Read-only file system",
    {addDirs: ['/repo']},
    '--add-dir /repo/.git',
  ],
  ['error: could not lock config file .git/config: Read-only file system', {}, '--permissions full'],
  ["touch: cannot touch '.codex/hooks.json': Read-only file system", {}, '--permissions full'],
  [
    "npm error code EROFS\nEROFS: read-only file system, open '/home/a/.npm/_cacache/tmp/1'",
    {},
    '--add-dir /home/a/.npm',
  ],
  ["EROFS: read-only file system, mkdir '/home/a/.npm'", {}, '--add-dir /home/a/.npm'],
  ["[Errno 30] Read-only file system: '/home/a/.cache/pip/http/1'", {}, '--add-dir /home/a/.cache/pip'],
  ["[Errno 30] Read-only file system: '/home/a/.local/share/pnpm/store/1'", {}, '--add-dir /home/a/.local/share/pnpm'],
  ["mv: can't move 'a' to '/it'\\''s/a': Read-only file system", {}, "--add-dir '/it'\\''s'"],
  ['bash: line 1: /my docs/a: Read-only file system', {}, "--add-dir '/my docs'"],
  ['bash: line 1: /home/a/.bashrc: Read-only file system', {}, '--permissions full'],
  ['bash: line 1: /home/a/.ssh/config: Read-only file system', {}, '--permissions full'],
  ['bash: line 1: ../lib/a.txt: Read-only file system', {}, '--add-dir /lib'],
  ['touch: cannot touch ‘/my $(docs)/a’: Read-only file system', {}, "--add-dir '/my $(docs)'"],
  ["touch: cannot touch 'a': Read-only file system", readOnly, '--permissions workspace-write'],
  ["touch: cannot touch '/lib/a': Read-only file system", readOnly, '--permissions workspace-write --add-dir /lib'],
  ["touch: cannot touch '/lib/a': Read-only file system", {addDirs: ['/lib']}, '--permissions full'],
  ['curl: (6) Could not resolve host: example.invalid', readOnly, '--network'],
  ['curl: (6) Could not resolve host: example.invalid', {network: true}, undefined],
])('the refusal "%s" with %j names the grant %s', (output, setup, grant) => {
  const grants = [];
  const report = ({message}) => grants.push(/If the task needs that, pass (.*)\.$/.exec(message)[1]);
  new SandboxWatch({report}, CODEX, {...WRITING, ...setup}).sandboxed({command: 'make', ok: false, output});
  expect(grants).toEqual(grant ? [grant] : []);
});
