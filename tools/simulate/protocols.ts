// The least that each agent's protocol needs for a turn, from the agent's side.
import {type AcpOptions, acp} from '../../providers/acp/index.js';
import {claudeCode} from '../../providers/claude-code/index.js';
import {codex} from '../../providers/codex/index.js';
import {type AgentOptions, asObject, type Frame, type Provider} from '../../src/provider.js';

export const COMMAND = 'make deploy';
const QUESTION = 'question';

/** What a frame of the bridge means to the agent. `level` is the permission level that it sets. */
export type Heard = {reply?: Frame[]; level?: string; is?: 'prompt' | 'interrupt' | 'yes' | 'no' | 'resume'};

/** One agent process's side of the talk. */
export type Speaker = {
  hear(frame: Frame): Heard;
  text(piece: string): Frame;
  ask(): Frame;
  verdict(turn: 'completed' | 'failed' | 'interrupted', text: string): Frame;
};

function codexSpeaker(): Speaker {
  const about = {threadId: 'thread', turnId: 'turn'};
  let turns = 0;
  return {
    hear({id, method, params, result}) {
      if (id === QUESTION) return {is: asObject(result).decision === 'accept' ? 'yes' : 'no'};
      if (id === undefined) return {};
      if (method === 'turn/start' && turns++ > 0) about.turnId = `turn ${turns}`;
      const reply = [{id, result: {userAgent: 'simulated/0.177.3', thread: {id: 'thread'}, turn: {id: about.turnId}}}];
      if (method === 'turn/start') return {reply, is: 'prompt'};
      if (method === 'turn/interrupt') return {reply, is: 'interrupt'};
      const {permissions, config} = asObject(params);
      const profile = asObject(asObject(asObject(config).permissions)[String(permissions)]).extends;
      const {sandbox = {':read-only': 'read-only', ':workspace': 'workspace-write'}[String(profile)]} =
        asObject(params);
      const level = sandbox === 'danger-full-access' ? 'full' : (sandbox as string | undefined);
      return {reply, level, is: method === 'thread/resume' ? 'resume' : undefined};
    },
    text: delta => ({method: 'item/agentMessage/delta', params: {...about, itemId: 'answer', delta}}),
    ask: () => ({
      id: QUESTION,
      method: 'item/commandExecution/requestApproval',
      params: {...about, itemId: 'command', command: COMMAND},
    }),
    verdict: status => ({
      method: 'turn/completed',
      params: {
        ...about,
        turn: {id: about.turnId, status, items: [], error: status === 'failed' ? {message: 'No.'} : null},
      },
    }),
  };
}

function claudeSpeaker(args: string[]): Speaker {
  let prompt: unknown;
  let isAnswered = true;
  const mayEdit = args.some(arg => arg.startsWith('--allowedTools=Edit'));
  return {
    hear({type, uuid, request, request_id, response}) {
      if (type === 'control_response')
        return {is: asObject(asObject(response).response).behavior === 'allow' ? 'yes' : 'no'};
      if (type === 'user') {
        // Until the verdict, a further message is a steer.
        if (isAnswered) [prompt, isAnswered] = [uuid, false];
        return prompt === uuid ? {is: 'prompt', reply: [{type: 'system', subtype: 'init', session_id: 'session'}]} : {};
      }
      const {subtype, hooks} = asObject(request);
      // One reply serves every request. `enabled` is said of its sandbox.
      const said = {claude_code_version: '2.1.358', enabled: true};
      const reply = [{type: 'control_response', response: {subtype: 'success', request_id, response: said}}];
      if (subtype !== 'initialize') return {reply, is: subtype === 'interrupt' ? 'interrupt' : undefined};
      const is = args.some(arg => arg.startsWith('--resume')) ? 'resume' : undefined;
      return {reply, is, level: hooks ? (mayEdit ? 'workspace-write' : 'read-only') : 'full'};
    },
    text: text => ({type: 'stream_event', event: {type: 'content_block_delta', delta: {type: 'text_delta', text}}}),
    ask: () => ({
      type: 'control_request',
      request_id: QUESTION,
      request: {subtype: 'can_use_tool', tool_name: 'Bash', tool_use_id: 'command', input: {command: COMMAND}},
    }),
    verdict(turn, result) {
      isAnswered = true;
      return {
        type: 'result',
        user_message_uuid: prompt,
        ...(turn === 'completed'
          ? {subtype: 'success', is_error: false, result}
          : {subtype: 'error_during_execution', is_error: true, errors: ['No.']}),
      };
    },
  };
}

function acpSpeaker(): Speaker {
  let prompt: unknown;
  const sessionId = 'session';
  const availableModes = ['full-access', 'workspace-write', 'read-only'].map(id => ({id, name: id}));
  const opened = {sessionId, modes: {currentModeId: 'full-access', availableModes}};
  return {
    hear({id, method, params, result}) {
      if (id === QUESTION) return {is: asObject(asObject(result).outcome).optionId === 'allow_once' ? 'yes' : 'no'};
      if (method === 'session/cancel') return {is: 'interrupt'};
      if (method === 'session/prompt') {
        prompt = id;
        return {is: 'prompt'};
      }
      const reply = [{id, result: {protocolVersion: 1, agentCapabilities: {loadSession: true}, ...opened}}];
      return {
        reply,
        level: asObject(params).modeId as string | undefined,
        is: method === 'session/load' ? 'resume' : undefined,
      };
    },
    text: text => ({
      method: 'session/update',
      params: {sessionId, update: {sessionUpdate: 'agent_message_chunk', content: {type: 'text', text}}},
    }),
    ask: () => ({
      id: QUESTION,
      method: 'session/request_permission',
      params: {
        sessionId,
        toolCall: {toolCallId: 'command', kind: 'execute', rawInput: {command: COMMAND}},
        options: ['allow_once', 'reject_once'].map(kind => ({optionId: kind, name: kind, kind})),
      },
    }),
    verdict: turn =>
      turn === 'failed'
        ? {id: prompt, error: {code: -32603, message: 'No.'}}
        : {id: prompt, result: {stopReason: turn === 'completed' ? 'end_turn' : 'cancelled'}},
  };
}

type Protocol = {provider(options: AgentOptions & {bin: string}): Provider; speaker(args: string[]): Speaker};

export const PROTOCOLS = {
  codex: {provider: codex, speaker: codexSpeaker},
  'claude-code': {provider: claudeCode, speaker: claudeSpeaker},
  acp: {provider: (options: AcpOptions) => acp({...options, sandbox: false}), speaker: acpSpeaker},
} satisfies Record<string, Protocol>;

export type ProtocolName = keyof typeof PROTOCOLS;
