import {randomUUID} from 'node:crypto';
import {asObjects, asString} from '../wire/shape.js';
import {
  type Entry,
  inputTokens,
  type ModelApi,
  type ModelRequest,
  outputTokens,
  type StreamEvent,
  textOf,
} from './model-api.js';

/** Codex hands a slower command back to the model unfinished. This is the longest wait that it accepts. */
const commandWaitMs = 30_000;

type Address = {namespace?: string; name: string};

/** OpenAI Responses, as Codex speaks it. */
export const responsesApi: ModelApi = {
  name: 'responses',

  conversation: body =>
    asObjects(body.input).flatMap((item): Entry[] => {
      if (item.role === 'user') return [{from: 'user', text: textOf(item.content)}];
      if (item.type === 'agent_message') return [{from: 'user', text: messageOfAgent(item.content)}];
      return String(item.type).endsWith('_call_output') ? [{from: 'tool', text: textOf(item.output)}] : [];
    }),

  tools: body => offeredTools(body).map(fullNameOf),

  *events(reply, body) {
    const id = randomUUID();
    yield {type: 'response.created', response: {id}};
    if ('hold' in reply) return yield* openMessage(id, reply.hold);
    if ('say' in reply) {
      yield* message(id, reply.say);
    } else if ('split' in reply) {
      yield* message(id, reply.split[0], 'partial_answer');
      yield* message(randomUUID(), reply.split[1], 'final_answer');
    } else if ('run' in reply) {
      yield commandCall(id, reply.run, body);
    } else {
      yield toolCall(id, reply.tool, reply.input, body);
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

/** What one agent wrote to another. OpenAI would have encrypted it. */
function messageOfAgent(content: unknown): string {
  return asObjects(content)
    .map(part => asString(part.text ?? part.encrypted_content))
    .join('\n');
}

/** OpenAI's own models get their tools among the input. */
function offeredTools(body: ModelRequest['body']): Address[] {
  const tools = [body, ...asObjects(body.input)].flatMap(holder => asObjects(holder.tools));
  return tools.flatMap(tool => {
    if (tool.type !== 'namespace') return [{name: String(tool.name ?? tool.type)}];
    const namespace = tool.name === 'functions' ? undefined : String(tool.name);
    return asObjects(tool.tools).map(({name}) => ({namespace, name: String(name)}));
  });
}

function fullNameOf({namespace, name}: Address): string {
  return namespace ? `${namespace}__${name}` : name;
}

/** OpenAI's own models run a command from a script. */
function commandCall(id: string, cmd: string, body: ModelRequest['body']): StreamEvent {
  const input = {cmd, yield_time_ms: commandWaitMs};
  const names = offeredTools(body).map(fullNameOf);
  return names.includes('exec') && !names.includes('exec_command')
    ? toolCall(id, 'exec', `text((await tools.exec_command(${JSON.stringify(input)})).output)`, body)
    : toolCall(id, 'exec_command', input, body);
}

function toolCall(id: string, tool: string, input: object | string, body: ModelRequest['body']): StreamEvent {
  if (typeof input === 'string') return finished({type: 'custom_tool_call', call_id: id, name: tool, input});
  const offered = offeredTools(body);
  const address = offered.find(each => fullNameOf(each) === tool) ??
    offered.find(({name}) => name === tool) ??
    // Codex files each MCP server's tools under a namespace, also those that it does not list.
    /^(?<namespace>.+?__.+?)__(?<name>.+)$/.exec(tool)?.groups ?? {name: tool};
  return finished({type: 'function_call', call_id: id, ...address, arguments: JSON.stringify(input)});
}

function finished(item: object): StreamEvent {
  return {type: 'response.output_item.done', item};
}
