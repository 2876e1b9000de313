// The answer of each real ACP agent, when its model speaks more than once.
import {expect, test} from 'vitest';
import {messagesApi} from '../../src/testing/messages-api.js';
import {responsesApi} from '../../src/testing/responses-api.js';
import {completed} from '../rig/stand-in.js';
import {ACP_AGENTS} from './acp-agents.js';
import {hook, inTurn, setUp, withError} from './acp-set-up.js';

/** It objects to the answer 42, once. Gemini CLI puts a space after that. */
const ONCE =
  'case "$(cat)" in *\'"42"\'* | *\'"42 "\'*) mkdir "$HOME/once" 2>/dev/null && echo "Check it." >&2 && exit 2;; esac; exit 0';
const env = {GEMINI_CLI_TRUST_WORKSPACE: 'true'};
const full = {permissions: 'full'};

test.each([
  ['claude-agent-acp', 'settings', 'Stop'],
  ['codex-acp', 'codexHooks', 'Stop'],
  ['qwen', 'settings', 'Stop'],
  ['gemini', 'settings', 'AfterAgent'],
])('%s keeps its answer when a hook sends the model back to work', async (name, place, event) => {
  const respond = inTurn({say: '42'}, {run: 'ls'}, {say: 'checked'});
  const {run} = await setUp(name, {respond, env, [place]: hook(event, ONCE)});
  expect(await run('Go.', full)).toMatchObject({...completed('42\n\nchecked'), warnings: []});
});

/** Claude Code's message with these blocks, each given as a reply of its own. */
const blocks =
  (...replies) =>
  ({body}) => {
    const streams = replies.map(reply => [...messagesApi.events(reply, body)]);
    const inner = streams.flatMap((events, index) => events.slice(1, -2).map(event => ({...event, index})));
    return {events: [streams[0][0], ...inner, ...streams.at(-1).slice(-2)]};
  };
/** Codex's response with these items. */
const items =
  (...replies) =>
  ({body}) => {
    const streams = replies.map(reply => [...responsesApi.events(reply, body)]);
    return {events: [streams[0][0], ...streams.flatMap(events => events.slice(1, -1)), streams[0].at(-1)]};
  };

test.each([
  ['claude-agent-acp', blocks],
  ['codex-acp', items],
])('%s gives each of two text blocks once', async (name, both) => {
  const {run} = await setUp(name, {respond: inTurn(both({say: 'First, '}, {say: 'second.'}))});
  expect(await run('Go.')).toMatchObject({...completed('First, second.'), warnings: []});
});

test.each([
  ['claude-agent-acp', blocks, {tool: 'TaskCreate', input: {subject: 'Answer', description: 'Answer it'}}],
  ['claude-agent-acp', blocks, {tool: 'ToolSearch', input: {query: 'select:TodoWrite'}}],
  ['codex-acp', items, {tool: 'update_plan', input: {plan: [{step: 'Answer', status: 'completed'}]}}],
])('%s keeps its answer before housekeeping and a closing remark (%#)', async (name, both, housekeeping) => {
  const {run} = await setUp(name, {respond: inTurn(both({say: 'It is 42.'}, housekeeping), {say: 'Done.'})});
  expect(await run('Go.')).toMatchObject({...completed('It is 42.\n\nDone.'), warnings: []});
});

test.each([
  ['claude-agent-acp', blocks],
  ['codex-acp', items],
])('%s earns a warning for a remark, a command and then no answer', async (name, both) => {
  const {run} = await setUp(name, {respond: inTurn(both({say: 'Let me look.'}, {run: 'ls'}), {say: ''})});
  expect(await run('Go.', full)).toMatchObject({ok: true, warnings: [expect.stringContaining('no answer')]});
});

test.each([
  ['claude-agent-acp', messagesApi],
  ['codex-acp', responsesApi],
])('%s leaves out the text of a stream that broke', async (name, api) => {
  const broken = ({body}) => ({events: [...api.events({hold: 'It is 4'}, body)]});
  const env = {CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK: '1'};
  const {run} = await setUp(name, {respond: inTurn(broken, {say: 'It is 42.'}), env});
  expect(await run('Go.')).toMatchObject({...completed('It is 42.'), warnings: []});
});

test.each([
  ['claude-agent-acp', {status: 400, error: {type: 'invalid_request_error', message: 'prompt is too long: 9 > 8'}}],
  ['codex-acp', {events: [{type: 'response.failed', response: {error: {code: 'context_length_exceeded'}}}]}],
])('a full context behind %s has the reason budget', async (name, reply) => {
  const {run} = await setUp(name, {respond: () => reply});
  expect(await run('Go.')).toMatchObject(withError('TURN_FAILED', 'budget'));
});

test.for(ACP_AGENTS)('$name passes on that the free usage is exhausted', async ({name}) => {
  const error = {code: 403, message: 'subscription:free-usage-exhausted'};
  const settings = name === 'codex-acp' ? {toml: 'stream_max_retries = 0\n'} : {};
  const {run} = await setUp(name, {respond: () => ({status: 403, error}), settings});
  expect(await run('Go.')).toMatchObject(withError('RATE_LIMITED', 'quota'));
});
