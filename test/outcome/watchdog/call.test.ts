import {expect, test, vi} from 'vitest';
import {agentFlags, commandLine} from '../../rig/command.js';
import {systemTable} from '../../rig/processes.js';
import {isAlive, nextEvent, standIn} from '../../rig/stand-in.js';

test('a silent agent is challenged once by a steer, and ends as a stall, with no look at the process table', {
  tags: 'linux',
}, async () => {
  const table = systemTable();
  const list = vi.spyOn(table, 'list');
  const sent = [];
  const bridge = standIn('turn/obeys', {
    table,
    onFact: ({type, frame}) => type === 'frame-out' && sent.push(frame.method),
  });
  const call = bridge.start({
    provider: 'codex',
    prompt: 'stream Half',
    watchdog: {stallAfterMs: 300, stallGraceMs: 300},
  });
  expect((await nextEvent(call, 'notice')).code).toBe('stall-challenge');
  expect(list).not.toHaveBeenCalled();
  expect(await call.outcome).toMatchObject({
    kind: 'timeout',
    error: {reason: 'stall'},
    text: 'Half',
    sessionId: 'thread-1',
  });
  expect(sent.filter(method => method === 'turn/steer')).toHaveLength(1);
});

test('a live child shelters a call up to the ceiling, and show gives the evidence', async () => {
  const cli = commandLine();
  const clocks = ['--stall-grace', '500ms', '--child-notice', '1500ms', '--child-ceiling', '2s', '--teardown', '1s'];
  const args = ['run', 'codex', 'hold', '--id', 'one', '--json', ...clocks, ...agentFlags('journal/obeys-and-stays')];
  const {stdout, stderr} = await cli(args, {env: {SUBAGENT_BRIDGE_STALL_AFTER: '500ms'}});
  const {error} = JSON.parse(stdout);
  expect(error).toMatchObject({reason: 'child-ceiling', evidence: {command: 'sleep 120', tool: {title: 'sleep 120'}}});
  expect(stderr).toMatch(/^child-running: [^\n]*\n$/);
  expect(isAlive(error.evidence.pid)).toBe(false);
  expect((await cli(['show', 'one'])).stdout).toMatch(
    new RegExp(`child-running: .*process ${error.evidence.pid} \\(sleep 120\\)`),
  );
});

test('a misspelt clock is refused', () => {
  const start = watchdog => () => standIn('turn/obeys').start({provider: 'codex', prompt: 'x', watchdog});
  expect(start({stallAfter: 1})).toThrow(/no option "watchdog.stallAfter"/);
  expect(start({stallAfterMs: -1})).toThrow(/watchdog.stallAfterMs/);
});
