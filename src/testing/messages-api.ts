import {randomBytes} from 'node:crypto';
import {asObjects} from '../wire/shape.js';
import {
  type Entry,
  inputTokens,
  type ModelApi,
  outputTokens,
  type StreamEvent,
  type StreamedReply,
  textOf,
} from './model-api.js';

/** Anthropic Messages, as Claude Code speaks it. */
export const messagesApi: ModelApi = {
  name: 'messages',

  conversation: body =>
    asObjects(body.messages)
      .filter(({role}) => role === 'user')
      .flatMap(({content}) => entriesOf(content)),

  tools: body => asObjects(body.tools).map(({name}) => String(name)),

  *events(scripted, {model, messages, tools}) {
    const {reply, stopReason} = partOf(scripted, messages);
    const id = randomBytes(12).toString('hex');
    const usage = {input_tokens: inputTokens, output_tokens: 0};
    yield {
      type: 'message_start',
      message: {id: `msg_${id}`, type: 'message', role: 'assistant', model, content: [], usage},
    };
    if ('hold' in reply) return yield* openText(reply.hold);
    if ('say' in reply) yield* openText(reply.say);
    else if ('run' in reply) yield* openToolUse(id, shellAmong(tools), {command: reply.run});
    else yield* openToolUse(id, reply.tool, reply.input);
    yield {type: 'content_block_stop', index: 0};
    const delta = {stop_reason: stopReason};
    yield {type: 'message_delta', delta, usage: {output_tokens: outputTokens}};
    yield {type: 'message_stop'};
  },
};

/** On Windows without Git Bash, Claude Code offers only the other. */
function shellAmong(tools: unknown): string {
  const names = asObjects(tools).map(({name}) => name);
  return names.includes('PowerShell') && !names.includes('Bash') ? 'PowerShell' : 'Bash';
}

/** This API splits an answer by stopping at the token limit, after which the agent asks for the rest. */
function partOf(
  reply: StreamedReply,
  messages: unknown,
): {reply: Exclude<StreamedReply, {split: unknown}>; stopReason: string} {
  if (!('split' in reply)) return {reply, stopReason: 'say' in reply ? 'end_turn' : 'tool_use'};
  const [first, second] = reply.split;
  const said = textOf(asObjects(messages).findLast(({role}) => role === 'assistant')?.content);
  return said.trim() === first.trim()
    ? {reply: {say: second}, stopReason: 'end_turn'}
    : {reply: {say: first}, stopReason: 'max_tokens'};
}

function entriesOf(content: unknown): Entry[] {
  if (typeof content === 'string') return [{from: 'user', text: content}];
  return asObjects(content).flatMap((part): Entry[] => {
    if (part.type === 'tool_result') return [{from: 'tool', text: textOf(part.content)}];
    return typeof part.text === 'string' ? [{from: 'user', text: part.text}] : [];
  });
}

function openText(text: string): StreamEvent[] {
  return openBlock({type: 'text', text: ''}, {type: 'text_delta', text});
}

function openToolUse(id: string, name: string, input: object | string): StreamEvent[] {
  return openBlock(
    {type: 'tool_use', id: `toolu_${id}`, name, input: {}},
    {type: 'input_json_delta', partial_json: JSON.stringify(input)},
  );
}

function openBlock(block: object, delta: object): StreamEvent[] {
  return [
    {type: 'content_block_start', index: 0, content_block: block},
    {type: 'content_block_delta', index: 0, delta},
  ];
}
