/** @module-tag portable */
import {describe, expect, test} from 'vitest';
import {isPlainlyReadOnly} from '../../../providers/acp/read-only-commands.js';
import {converse, cwd, frames, named, outcomeOf} from './in-process.js';

const {asks, refuse, say, stop, tool, update} = frames;
const runs = (command: string, fields = {}) => tool({kind: 'execute', rawInput: {command}, ...fields});
const at = (kind: string, path: string, session?: string) => tool({kind, locations: [{path}]}, session);
const done = [say('Done.'), stop()];
const write = {permissions: 'workspace-write'};

test.each([
  ['a command', [runs('touch a'), runs('touch b')], {}, 'ran "touch a"'],
  ['a command that failed', [runs('make', {status: 'failed', rawOutput: 'Exit code 2'})], {}, 'ran "make"'],
  ['a command with no sandbox', [runs('make')], write, 'ran "make"'],
  ['an edit', [at('edit', `${cwd}/a`)], {}, `changed "${cwd}/a"`],
  ['an edit in a read-only mode', [at('edit', 'a')], {modes: ['read-only']}, 'changed "a"'],
  ["a sub-agent's edit", [at('delete', 'a', 'sub')], {}, 'changed "a"'],
  ['a move out of the folder', [at('move', '../a')], write, 'changed "../a"'],
  ['a new git hook', [at('edit', `${cwd}/.git/hooks/x`)], write, `changed "${cwd}/.git/hooks/x"`],
])('%s that was never asked about shows, once, that the level was not held', async (_, turn, options, words) => {
  const {warnings} = await outcomeOf([...turn, ...done], options);
  expect(warnings).toEqual([expect.stringContaining(`was not held: the agent ${words} without asking`)]);
});

test.each([
  ['a command that only reads', [runs('git status')], {}],
  ['a command that was approved', [asks({kind: 'execute'}), runs('make')], {approves: true}],
  ["a command that the agent's own rules refused", [runs('make', {status: 'failed'})], {}],
  ["a command in the agent's sandbox", [runs('make')], {modes: ['read-only']}],
  ['an edit within the level', [at('edit', `${cwd}/.gitignore`)], write],
  ['anything under full', [runs('make'), at('edit', '/etc/a')], {permissions: 'full'}],
])('%s earns no warning', async (_, turn, options) => {
  expect(await outcomeOf([...turn, ...done], options)).toMatchObject({ok: true, warnings: []});
});

test("OpenCode's sub-agent, whose tools cannot be seen, earns a warning under read-only", async () => {
  const {warnings} = await outcomeOf([tool({rawInput: {subagent_type: 'explore'}}), ...done], named('OpenCode'));
  expect(warnings).toEqual([expect.stringContaining('does not show its tools')]);
});

test.each([
  ['write_todos__1', 'allow_once'],
  ['mcp_notes_write_todos__1', 'reject_once'],
])("Gemini CLI's request for %s gets %s", async (toolCallId, optionId) => {
  const {facts} = await converse({'session/prompt': [asks({toolCallId, kind: 'other'})]}, named('gemini-cli'));
  expect(facts.findLast(({type}) => type === 'frame-out').frame.result.outcome.optionId).toBe(optionId);
});

test('a command that a cancel cuts off counts too', async () => {
  const call = await converse({'session/prompt': [runs('make', {status: 'in_progress'})]});
  await call.ask('interrupt');
  expect(call.outcome.warnings).toEqual([expect.stringContaining('ran "make"')]);
});

test('only a command that plainly changes nothing counts as read-only', () => {
  const reads = [
    'ls -la src 2>/dev/null | head -5',
    'cd src && grep -rn "a > b; rm" . 2>&1',
    "sed -n '1,20p' a.ts",
    'git --no-pager log -3; git branch -a',
    'find . -name "*.ts" | sort | uniq -c',
  ];
  const others = [
    '',
    'echo x > a',
    'ls; touch a',
    'ls\nrm a',
    'echo "$(touch a)"',
    'cat <(touch a)',
    'sed -i s/a/b/ c',
    'find . "-delete"',
    'sort -o a b',
    'git commit',
    'git branch new',
    'git diff --output=a',
    'PAGER=x git log',
    'constructor',
  ];
  expect([...reads, ...others].filter(isPlainlyReadOnly)).toEqual(reads);
});

describe("the agent's sandbox", () => {
  const sandboxed = {...write, modes: ['workspace-write']};
  const prints = (data: string) => runs('git commit', {status: 'failed', _meta: {terminal_output_delta: {data}}});

  test('fails the call if it can start no command', async () => {
    const {error} = await outcomeOf([prints('bwrap: No permissions to create a new namespace'), ...done], sandboxed);
    expect(error).toMatchObject({code: 'SANDBOX_UNAVAILABLE', message: expect.stringContaining('No permissions')});
  });

  test('earns a warning for what it visibly refused', async () => {
    const outcome = await outcomeOf([prints('fatal: index.lock: Read-only file system'), ...done], sandboxed);
    expect(outcome).toMatchObject({ok: true, warnings: [expect.stringContaining('refused a write to "git commit"')]});
  });
});

describe('the mode', () => {
  const moves = (currentModeId: string) => update('current_mode_update', {currentModeId});
  const modesSet = call => call.requests('session/set_mode').map(({params}) => params.modeId);

  test.each([
    ['full', ['plan', 'build'], ['build']],
    ['full', ['plan', 'yolo', 'default'], ['default']],
    ['full', ['plan', 'act'], ['act']],
    ['full', ['auto', 'default'], ['default']],
    ['full', ['yolo', 'default'], []],
    ['workspace-write', ['plan', 'yolo', 'build'], ['build']],
    ['workspace-write', ['yolo', 'plan', 'acceptEdits'], ['acceptEdits']],
    ['read-only', ['code', 'ask'], ['ask']],
  ])('under %s, starting in the first of %j, is set to %j', async (permissions, modes, expected) => {
    expect(modesSet(await converse({'session/prompt': done}, {permissions, modes}))).toEqual(expected);
  });

  test.each([moves('yolo'), update('config_option_update', {configOptions: [{id: 'mode', currentValue: 'yolo'}]})])(
    'is set back, with a warning, when the agent leaves the level (%#)',
    async leaves => {
      const call = await converse({'session/prompt': [leaves, ...done]});
      expect(modesSet(call)).toEqual(['default']);
      expect(call.outcome.warnings).toEqual([expect.stringContaining('mode "yolo" by itself')]);
    },
  );

  test('fails the turn if it cannot be set back', async () => {
    const call = await converse({'session/prompt': [moves('yolo')], 'session/set_mode': [refuse(1, 'No.')]});
    expect(call.outcome.error).toMatchObject({code: 'TURN_FAILED', message: expect.stringContaining('refused to go')});
  });

  test.each([
    ['narrower', [moves('plan')]],
    ['approved', [asks({kind: 'switch_mode'}), moves('acceptEdits')]],
  ])('is left alone when the change is %s', async (_, turn) => {
    const call = await converse({'session/prompt': [...turn, ...done]}, {approves: true});
    expect([modesSet(call), call.outcome.warnings]).toEqual([[], []]);
  });

  test('earns a warning if a turn that may write ends in plan mode', async () => {
    const {warnings} = await outcomeOf([moves('plan'), ...done], {permissions: 'full'});
    expect(warnings).toEqual([expect.stringContaining('planned the work and not done it')]);
  });
});
