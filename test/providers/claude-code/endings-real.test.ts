/** @module-tag linux */
import {expect, test} from 'vitest';
import {claudeBin} from '../../rig/real-agents.js';
import {completed, failed} from '../../rig/stand-in.js';
import {hasSandbox, inspect, inTurn, setUpClaude, works} from './real-claude.js';

const full = {permissions: 'full'};
const hook = (event: string, command: string) => ({hooks: {[event]: [{hooks: [{type: 'command', command}]}]}});
/** Only a subscription has usage limits. */
const subscriber = {ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'scripted', CLAUDE_CODE_MAX_RETRIES: '0'};

test('an answer that stops at the token limit is whole, and has no commentary', async () => {
  const {run} = await setUpClaude();
  expect(await run('SPLIT First half, |second half.')).toMatchObject({
    ...completed('First half, second half.'),
    warnings: [],
  });
});

test('the model is offered no tool that promises to come back', async () => {
  const {provider, bridge, cwd} = await setUpClaude();
  const {connect} = provider;
  let tools: string[];
  provider.connect = (channel, setup) => {
    const session = connect(channel, setup);
    const receive = session.receive.bind(session);
    session.receive = frame => {
      tools ??= frame.tools as string[];
      return receive(frame);
    };
    return session;
  };
  await bridge.run({provider: provider.name, prompt: 'SAY hello', cwd, ...full});
  // Before a new tool joins this list, find out whether its work can outlast the turn.
  expect(tools.toSorted()).toEqual([
    ...['Bash', 'Edit', 'EnterWorktree', 'ExitPlanMode', 'ExitWorktree', 'ListAgents', 'NotebookEdit', 'Read'],
    ...['ReportFindings', 'SendMessage', 'Skill', 'Task', 'TaskStop', 'ToolSearch', 'WebFetch', 'WebSearch', 'Write'],
  ]);
});

test.each([
  ['UserPromptSubmit', 'echo Not today. >&2; exit 2', 'A hook stopped the prompt: Not today.'],
  ['PostToolUse', `echo '{"continue":false,"stopReason":"Enough."}'`, 'A hook stopped the turn: Enough.'],
])('a %s hook that stops the work fails the turn in its own words', async (event, command, message) => {
  const {run, put} = await setUpClaude();
  await put('.claude/settings.json', hook(event, command));
  expect(await run('RUN true', full)).toMatchObject({
    text: '',
    error: {code: 'TURN_FAILED', reason: 'blocked', message},
  });
});

test('a passing 429 is retried, and a usage limit is not and says when it resets', async () => {
  const error = {type: 'rate_limit_error', message: 'Server is temporarily limiting requests (not your usage limit)'};
  const headers = {
    'anthropic-ratelimit-unified-status': 'rejected',
    'anthropic-ratelimit-unified-representative-claim': 'five_hour',
    'anthropic-ratelimit-unified-reset': '4102444800',
  };
  const {run, model} = await setUpClaude({
    env: subscriber,
    respond: inTurn({status: 429, error}, {status: 429, headers}),
  });
  const outcome = await run('Go.', {retries: 2});
  expect(outcome.error).toMatchObject({code: 'RATE_LIMITED', reason: 'quota', retryAt: '2100-01-01T00:00:00.000Z'});
  expect(model.requests).toHaveLength(2);
});

test('a fallback to another model and an MCP server that fails are warnings', async () => {
  const respond = ({body}) =>
    body.model === 'claude-other' ? undefined : {status: 404, error: {type: 'not_found_error'}};
  const {run, put} = await setUpClaude({args: ['--fallback-model=claude-other'], respond});
  await put('project/.mcp.json', {mcpServers: {docs: {command: 'false'}}});
  expect(await run('SAY hello', full)).toMatchObject({
    ...completed('hello'),
    warnings: [
      expect.stringContaining('"docs" failed to start'),
      expect.stringMatching(/fell back from .* to claude-other/),
    ],
  });
});

test('a schema whose root is a list passes the service, and the answer fits it', async () => {
  const respond = ({body, toolOutputs}) => {
    if (body.tools.some(({input_schema}) => input_schema && input_schema.type !== 'object')) {
      return {
        status: 400,
        error: {type: 'invalid_request_error', message: "input_schema.type: Input should be 'object'"},
      };
    }
    const [key] = body.tools.find(({name}) => name === 'StructuredOutput').input_schema.required;
    return toolOutputs.length > 0 ? {say: 'done'} : {tool: 'StructuredOutput', input: {[key]: [1, 2]}};
  };
  const {run} = await setUpClaude({respond});
  const schema = {type: 'array', items: {type: 'number'}};
  expect(await run('Count.', {schema})).toMatchObject({...completed('[1,2]'), structured: [1, 2]});
});

test.runIf(hasSandbox)('an inspection runs a command in the sandbox, and asks nothing of the model', async () => {
  const claude = await setUpClaude();
  expect(await inspect(claude)).toMatchObject({version: expect.any(String), isSupported: true, sandbox: {works: true}});
  expect(claude.model.requests).toEqual([]);
});

test.runIf(hasSandbox && works('unshare', '--user', 'true'))(
  'a sandbox that cannot start fails an inspection and a call that needs it, but no other call',
  async () => {
    const claude = await setUpClaude({bin: 'unshare', args: ['--user', claudeBin]});
    const cause = expect.stringMatching(/cannot start a command: "bwrap: .*user namespaces/);
    expect(await inspect(claude)).toMatchObject({sandbox: {works: false, problem: cause}});
    expect(claude.model.requests).toEqual([]);
    const writing = {permissions: 'workspace-write'};
    const outcome = await claude.run('RUN touch a', writing);
    expect(outcome).toMatchObject({...failed('SANDBOX_UNAVAILABLE'), error: {message: cause}});
    expect(await claude.run('SAY hello', writing)).toMatchObject({...completed('hello'), warnings: []});
  },
);
