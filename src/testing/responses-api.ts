import {randomUUID} from 'node:crypto';
import {asObjects} from '../wire/shape.js';
import {type Entry, inputTokens, type ModelApi, outputTokens, type StreamEvent, textOf} from './model-api.js';

/** Codex hands a slower command back to the model unfinished. This is the longest wait that it accepts. */
const commandWaitMs = 30_000;

/** OpenAI Responses, as Codex speaks it. */
export const responsesApi: ModelApi = {
  name: 'responses',

  conversation: body =>
    asObjects(body.input).flatMap((item): Entry[] => {
      if (item.role === 'user') return [{from: 'user', text: textOf(item.content)}];
      return String(item.type).endsWith('_call_output') ? [{from: 'tool', text: textOf(item.output)}] : [];
    }),

  tools: body =>
    asObjects(body.tools).flatMap(tool =>
      tool.type === 'namespace'
        ? asObjects(tool.tools).map(member => `${tool.name}__${member.name}`)
        : [String(tool.name ?? tool.type)],
    ),

  *events(reply) {
    const id = randomUUID();
    yield {type: 'response.created', response: {id}};
    if ('hold' in reply) return yield* openMessage(id, reply.hold);
    if ('say' in reply) {
      yield* message(id, reply.say);
    } else if ('split' in reply) {
      yield* message(id, reply.split[0], 'partial_answer');
      yield* message(randomUUID(), reply.split[1], 'final_answer');
    } else if ('run' in reply) {
      yield toolCall(id, 'exec_command', {cmd: reply.run, yield_time_ms: commandWaitMs});
    } else {
      yield toolCall(id, reply.tool, reply.input);
    }
    const usage = {input_tokens: inputTokens, output_tokens: outputTokens, total_tokens: inputTokens + outputTokens};
    yield {type: 'response.completed', response: {id, usage}};
  },
};

function* message(id: string, text: string, phase?: string): Generator<StreamEvent, void> {
  yield* openMessage(id, text, phase);
  yield finished({type: 'message', role: 'assistant', id, phase, content: [{type: 'output_text', text}]});
}

function* openMessage(id: string, text: string, phase?: string): Generator<StreamEvent, void> {
  yield {type: 'response.output_item.added', item: {type: 'message', role: 'assistant', id, phase, content: []}};
  yield {type: 'response.output_text.delta', delta: text};
}

function toolCall(id: string, tool: string, input: object | string): StreamEvent {
  if (typeof input === 'string') return finished({type: 'custom_tool_call', call_id: id, name: tool, input});
  // Codex files each MCP server's tools under a namespace.
  const address = /^(?<namespace>.+?__.+?)__(?<name>.+)$/.exec(tool)?.groups ?? {name: tool};
  return finished({type: 'function_call', call_id: id, ...address, arguments: JSON.stringify(input)});
}

function finished(item: object): StreamEvent {
  return {type: 'response.output_item.done', item};
}
