// What each real ACP agent does that the protocol does not promise. The general matrix covers the plain calls.
import {existsSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {describe, expect, test} from 'vitest';
import {completed, failed} from '../rig/stand-in.js';
import {ACP_AGENTS, qwenAt} from './acp-agents.js';
import {hook, setUp, withError} from './acp-set-up.js';

/** The errors as OpenAI words them. OpenCode passes on nothing but the words. */
const ERRORS = {
  401: 'Incorrect API key provided.',
  429: 'Rate limit reached for requests.',
  500: 'The server had an error while processing your request.',
};
const refuses = ({userMessages}) => {
  const status = Number(/REFUSE (\d+)/.exec(userMessages.join())?.[1]);
  return status
    ? {status, error: {code: status, message: ERRORS[status]}, headers: {'retry-after-ms': '1'}}
    : undefined;
};
const FEW_RETRIES = {
  gemini: {settings: {general: {maxAttempts: 1, enableAutoUpdate: false, enableAutoUpdateNotification: false}}},
  qwen: {settings: {model: {generationConfig: {maxRetries: 0}}}},
  'claude-agent-acp': {env: {CLAUDE_CODE_MAX_RETRIES: '0'}},
  'codex-acp': {settings: {toml: 'request_max_retries = 0\nstream_max_retries = 0\n'}},
};

describe.each(ACP_AGENTS)('$name $version', {timeout: 300_000}, ({name}) => {
  test('gives a split answer whole, and an array, with no warning', async () => {
    const {run} = await setUp(name);
    const first = await run('SPLIT First half, |second half.');
    expect(first).toMatchObject({...completed('First half, second half.'), warnings: []});
    expect(first.usage.outputTokens).toBeGreaterThan(0);
    const second = await run('SAY [1, 2]', {schema: {type: 'array'}, resume: first.sessionId, permissions: 'full'});
    expect(second).toMatchObject({ok: true, structured: [1, 2], warnings: []});
  });

  test('runs a command that only reads with no warning', async () => {
    const {cwd, run} = await setUp(name);
    writeFileSync(join(cwd, 'notes.txt'), '');
    const outcome = await run('RUN ls | head -5', {onApproval: () => true});
    expect(outcome).toMatchObject({ok: true, text: expect.stringContaining('notes.txt'), warnings: []});
  });

  test.each([
    [401, withError('AUTH_FAILED')],
    [429, withError('RATE_LIMITED')],
    [500, withError('TURN_FAILED', 'overloaded')],
  ])('tells a %i for what it is', async (status, ending) => {
    const {run} = await setUp(name, {respond: refuses, ...FEW_RETRIES[name]});
    const outcome = await run(`REFUSE ${status}`);
    expect(outcome).toMatchObject(ending);
    expect(outcome.error.reason).not.toBe('quota');
  });
});

describe('an agent', {timeout: 180_000}, () => {
  test('OpenCode, which runs a write under read-only without asking, is refused, and told the grant', async () => {
    const {cwd, run} = await setUp('opencode');
    const {warnings} = await run('RUN touch made.txt');
    expect(existsSync(join(cwd, 'made.txt'))).toBe(false);
    expect(warnings).toEqual([
      expect.stringMatching(/refused a write to "touch made.txt".*--permissions workspace-write/),
    ]);
  });

  // npm installs this one on Node 20.
  test('Qwen Code 0.15.10, which refuses the session/resume that it offers, is resumed', async () => {
    const {model, run} = await setUp('qwen', {agent: qwenAt('0.15.10')});
    const {sessionId} = await run('SAY first');
    expect(await run('SAY second', {resume: sessionId})).toMatchObject({
      ...completed('second'),
      sessionId,
      warnings: [],
    });
    const resumed = await model.waitForRequest(({userMessages}) => userMessages.join().includes('SAY second'));
    expect(resumed.userMessages.join()).toContain('SAY first');
  });

  test('OpenCode leaves the plan mode of a read-only call when it is resumed under full', async () => {
    const {cwd, run} = await setUp('opencode');
    const {sessionId} = await run('SAY planned');
    const filePath = join(cwd, 'note.txt');
    const prompt = `TOOL write ${JSON.stringify({filePath, content: 'x'})}`;
    const outcome = await run(prompt, {resume: sessionId, permissions: 'full'});
    expect(outcome).toMatchObject({ok: true, changedFiles: [filePath], warnings: []});
  });

  test.each([
    ['opencode', {OPENCODE_PERMISSION: '{"bash": "ask", "edit": "ask"}'}],
    ['qwen', {}],
  ])('%s, which stops at a denial, still answers', async (name, env) => {
    const respond = ({toolOutputs}) => (toolOutputs.length > 0 ? {say: 'I could not.'} : undefined);
    const {cwd, run} = await setUp(name, {env, respond});
    const outcome = await run('RUN touch made.txt');
    expect(outcome).toMatchObject({...completed('I could not.'), denials: [{detail: 'touch made.txt'}], warnings: []});
    expect(existsSync(join(cwd, 'made.txt'))).toBe(false);
  });

  test.each([
    ['gemini', {status: 'RESOURCE_EXHAUSTED', code: 429, message: 'Spent.', details: [dailyQuota()]}],
    ['opencode', {type: 'insufficient_quota', message: 'You exceeded your current quota.'}],
    ['codex-acp', {type: 'usage_limit_reached', message: 'Spent.'}],
  ])('%s tells a spent quota from a passing limit', async (name, error) => {
    const {run} = await setUp(name, {respond: () => ({status: 429, error, headers: {'retry-after-ms': '1'}})});
    expect(await run('Go.')).toMatchObject(withError('RATE_LIMITED', 'quota'));
  });

  test("claude-agent-acp says when a subscription's limit resets", async () => {
    const reset = Math.floor(Date.now() / 1000) + 7200;
    const headers = {
      'anthropic-ratelimit-unified-status': 'rejected',
      'anthropic-ratelimit-unified-reset': String(reset),
      'anthropic-ratelimit-unified-representative-claim': 'five_hour',
    };
    const respond = () => ({status: 429, error: {type: 'rate_limit_error', message: 'Spent.'}, headers});
    const env = {ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'scripted'};
    const {run} = await setUp('claude-agent-acp', {respond, env});
    const {error} = await run('Go.');
    expect(error).toMatchObject({code: 'RATE_LIMITED', reason: 'quota', retryAt: new Date(reset * 1000).toISOString()});
  });

  test.each([
    ['claude-agent-acp', 'settings'],
    ['qwen', 'settings'],
    ['codex-acp', 'codexHooks'],
  ])("%s fails in a hook's words when that stops the prompt", async (name, place) => {
    const {run} = await setUp(name, {[place]: hook('UserPromptSubmit', 'echo no secrets >&2; exit 2')});
    const outcome = await run('SAY hello');
    expect(outcome).toMatchObject({...withError('TURN_FAILED', 'blocked'), warnings: []});
    expect(outcome.error.message).toContain('no secrets');
  });

  test('claude-agent-acp fails when a hook stops the turn after a tool', async () => {
    const {run} = await setUp('claude-agent-acp', {settings: hook('PostToolUse', `echo '{"continue": false}'`)});
    expect(await run('RUN ls')).toMatchObject(withError('TURN_FAILED', 'blocked'));
  });

  test('Gemini CLI fails when a hook keeps the prompt from the model', async () => {
    const env = {GEMINI_CLI_TRUST_WORKSPACE: 'true'};
    const {model, run} = await setUp('gemini', {env, settings: hook('BeforeAgent', 'echo no secrets >&2; exit 2')});
    expect(await run('SAY hello')).toMatchObject(failed('TURN_FAILED'));
    expect(model.requests).toEqual([]);
  });

  test.each([
    ['claude-agent-acp', 'Agent', 'Write', true],
    // It shows neither the tools nor the tokens of a sub-agent in the background.
    ['qwen', 'agent', 'write_file', false],
  ])('%s is waited for while its sub-agent writes a file', async (name, delegate, write, showsIt) => {
    const respond = ({userMessages, toolOutputs, tools}) => {
      const isParent = userMessages.join().includes('Delegate it.');
      if (tools.length === 0) return {say: 'A title'};
      if (toolOutputs.length > 0) return {say: !isParent || existsSync(note) ? 'Written.' : 'It has begun.'};
      const task = {
        description: 'Write',
        prompt: 'Write it.',
        subagent_type: 'general-purpose',
        run_in_background: true,
      };
      if (isParent) return {tool: delegate, input: task};
      // The sub-agent's model answers only once its parent has.
      const parentHasAnswered = model.waitForRequest(request => request.toolOutputs.length > 0);
      return parentHasAnswered.then(() => ({tool: write, input: {file_path: note, content: 'x'}}));
    };
    const {model, cwd, run} = await setUp(name, {respond});
    const note = join(cwd, 'note.txt');
    const outcome = await run('Delegate it.', {permissions: 'full'});
    expect(outcome).toMatchObject({...completed('Written.'), warnings: []});
    expect(outcome.changedFiles).toEqual(showsIt ? [note] : []);
    if (showsIt) expect(outcome.usage.outputTokens).toBe(model.requests.length * 7);
  });

  test('codex-acp is followed through the turns of a goal', async () => {
    const goalTool = (name: string, input: object) => ({
      events: [
        {
          type: 'response.output_item.done',
          item: {type: 'function_call', call_id: name, namespace: 'goals', name, arguments: JSON.stringify(input)},
        },
        {type: 'response.completed', response: {id: name, usage: {input_tokens: 1, output_tokens: 1, total_tokens: 2}}},
      ],
    });
    const replies = [
      goalTool('create_goal', {objective: 'Finish'}),
      {say: 'I will go on.'},
      goalTool('update_goal', {status: 'complete'}),
      {say: 'The goal is met.'},
    ];
    const respond = ({tools}) => (tools.includes('goals__create_goal') ? replies.shift() : undefined);
    const {run} = await setUp('codex-acp', {respond, env: {CODEX_CONFIG: undefined}});
    expect(await run('Work until it is done.')).toMatchObject(completed('The goal is met.'));
  });

  test.each([
    ['gemini', 'gemini-3.8-flash'],
    ['opencode', 'scripted/other'],
  ])('%s takes another model for one call, and keeps its settings', async (name, model) => {
    const {run} = await setUp(name);
    expect(await run('SAY hello', {model})).toMatchObject({...completed('hello'), warnings: []});
  });

  test('claude-agent-acp names a command that it left running, and is offered no way to come back', async () => {
    const {model, run} = await setUp('claude-agent-acp');
    const input = {command: 'sleep 93', description: 'Serve', run_in_background: true};
    const outcome = await run(`TOOL Bash ${JSON.stringify(input)}`, {permissions: 'full'});
    expect(outcome).toMatchObject({ok: true, warnings: [expect.stringContaining('unfinished: "Serve"')]});
    const tools = model.requests.flatMap(request => request.tools);
    expect(['Bash', 'Workflow', 'ScheduleWakeup'].filter(tool => tools.includes(tool))).toEqual(['Bash']);
  });
});

function dailyQuota() {
  return {'@type': 'type.googleapis.com/google.rpc.QuotaFailure', violations: [{quotaId: 'RequestsPerDay'}]};
}
