import {expect, test} from 'vitest';
import {SandboxWatch} from '../../providers/sandbox.js';

const NO_START = {command: 'ls', ok: false, output: 'bwrap: setting up uid map: Permission denied\n'};

function watching(...runs) {
  const warnings = [];
  const watch = new SandboxWatch({report: ({message}) => warnings.push(message)}, 'Codex');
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
  const watch = new SandboxWatch({report: ({message}) => messages.push(message)}, 'Claude Code', 'full');
  watch.sandboxed(NO_START);
  watch.sandboxed({command: 'make', ok: false, output: 'Read-only file system'});
  watch.conclude();
  expect(messages).toEqual([expect.stringContaining("agent's own"), expect.stringContaining("agent's own")]);
  expect(messages.join()).not.toContain('--permissions');
});
