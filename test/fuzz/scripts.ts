import {acp} from '../../providers/acp/index.js';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import {readRecording} from '../../src/replay/recording.js';
import {recorded} from '../rig/recorded.js';

// A script is one sound conversation: the agent's frames and the call's asks, in order.

const heard = frame => ({type: 'frame-in', frame});
const isStep = fact => fact.type === 'frame-in' || fact.type === 'ask';

/** `extras` are frames that no recording holds. They are put in just before the first text. */
function fromRecording(name: string, extras) {
  const {request, facts} = readRecording(recorded(name));
  const middle = facts.findIndex(fact => fact.type === 'text');
  const frames = facts.flatMap(fact => (fact.type === 'frame-in' ? [fact.frame] : []));
  const steps = facts.flatMap((fact, index) =>
    index === middle ? extras(frames).map(heard) : isStep(fact) ? fact : [],
  );
  return {setup: request.setup, token: facts.find(fact => fact.type === 'launch').token, steps};
}

function codexExtras(frames) {
  const {threadId, turnId} = frames.find(frame => frame.params?.turnId)?.params ?? {};
  const say = (method, params) => ({method, params: {threadId, turnId, ...params}});
  const error = {message: 'status 503', codexErrorInfo: {httpConnectionFailed: {httpStatusCode: 503}}};
  const changes = [{path: '/a', kind: {move_path: '/b'}}];
  return [
    {id: 100, ...say('item/commandExecution/requestApproval', {itemId: 'a', command: 'ls'})},
    {id: 101, ...say('execCommandApproval', {command: ['ls', '-l'], reason: 'To look'})},
    {id: 102, ...say('item/permissions/requestApproval', {permissions: {network: true}})},
    {id: 103, ...say('mcpServer/elicitation/request', {_meta: {codex_approval_kind: 'mcp_tool_call'}})},
    say('item/completed', {item: {type: 'fileChange', id: 'b', status: 'completed', changes}}),
    say('error', {error, willRetry: true}),
  ];
}

function claudeExtras() {
  const ask = (id, request) => ({type: 'control_request', request_id: id, request});
  return [
    ask('a', {subtype: 'can_use_tool', tool_name: 'WebFetch', tool_use_id: 'a', input: {url: 'x'}}),
    ask('b', {subtype: 'can_use_tool', tool_name: 'Write', tool_use_id: 'b', input: {file_path: '/a', content: 'x'}}),
    ask('c', {subtype: 'hook_callback', input: {tool_name: 'Bash', tool_input: {command: 'ls'}}}),
    {type: 'system', subtype: 'api_retry', error_status: 529, error: 'overloaded', attempt: 1, max_retries: 9},
  ];
}

function acpScript() {
  const sessionId = 'session-1';
  const update = (sessionUpdate, fields) =>
    heard({method: 'session/update', params: {sessionId, update: {sessionUpdate, ...fields}}});
  const shell = {toolCallId: 'a', kind: 'execute', title: 'List', rawInput: {command: ['ls', '-l']}};
  const options = ['allow_once', 'reject_once'].map(kind => ({kind, optionId: kind}));
  const modes = {currentModeId: 'plan', availableModes: [{id: 'plan'}, {id: 'default'}]};
  const usage = {inputTokens: 9, outputTokens: 2, cachedReadTokens: 1, cachedWriteTokens: 1, totalTokens: 13};
  const steps = [
    {type: 'ask', action: 'handshake'},
    heard({id: 0, result: {protocolVersion: 1, agentInfo: {name: 'a'}, authMethods: [{id: 'key', description: 'd'}]}}),
    heard({id: 1, result: {sessionId, modes, configOptions: [{category: 'model', options: [{value: 'm'}]}]}}),
    heard({id: 2, result: {}}),
    {type: 'ask', action: 'start', text: 'Go'},
    update('agent_thought_chunk', {content: {type: 'text', text: 'Hm'}}),
    update('tool_call', shell),
    heard({id: 'a', method: 'session/request_permission', params: {sessionId, toolCall: shell, options}}),
    update('tool_call_update', {toolCallId: 'a', rawOutput: {text: 'x'}, _meta: {terminal_output: {data: ''}}}),
    update('tool_call', {toolCallId: 'b', kind: 'edit', locations: [{path: '/project/a'}]}),
    heard({id: 'b', method: 'session/request_permission', params: {sessionId, toolCall: {toolCallId: 'b'}, options}}),
    update('tool_call_update', {toolCallId: 'b', status: 'completed', content: [{type: 'diff', path: '/project/b'}]}),
    heard({id: 'c', method: 'fs/read_text_file', params: {sessionId, path: '/project/a'}}),
    update('notice', {title: 'Note', description: 'Slow', severity: 'warning'}),
    update('usage_update', {cost: {amount: 0.5, currency: 'USD'}}),
    update('agent_message_chunk', {messageId: 'm', content: {type: 'text', text: 'Done'}}),
    heard({id: 3, result: {stopReason: 'end_turn', usage}}),
  ];
  return {setup: {cwd: '/project', permissions: 'workspace-write'}, token: '1', steps};
}

/** The first script of each completes its turn. */
export const SPEAKERS = [
  {
    provider: codex(),
    scripts: ['tool', 'cancelled', 'refused'].map(name => fromRecording(`codex-${name}`, codexExtras)),
  },
  {
    provider: claudeCode(),
    scripts: ['tool', 'cancelled', 'denied'].map(name => fromRecording(`claude-code-${name}`, claudeExtras)),
  },
  {provider: acp({bin: 'agent'}), scripts: [acpScript()]},
];
