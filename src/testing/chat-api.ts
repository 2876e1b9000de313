import {randomBytes} from 'node:crypto';
import {asObject, asObjects} from '../wire/shape.js';
import {type Entry, inputTokens, type ModelApi, outputTokens, type StreamEvent, textOf} from './model-api.js';

/** Each agent has its own name for the shell tool. */
const SHELL_TOOLS = ['bash', 'run_shell_command'];

/** Chat Completions, as DeepSeek Harness, OpenCode and Qwen Code speak it. */
export const chatApi: ModelApi = {
  name: 'chat',
  trailer: 'data: [DONE]\n\n',

  conversation: body =>
    asObjects(body.messages).flatMap(({role, content}): Entry[] =>
      role === 'user' || role === 'tool' ? [{from: role, text: textOf(content)}] : [],
    ),

  tools: body => asObjects(body.tools).map(tool => String(asObject(tool.function).name)),

  *events(reply, body) {
    const shell = chatApi.tools(body).find(name => SHELL_TOOLS.includes(name)) ?? 'bash';
    const id = randomBytes(12).toString('hex');
    const chunk = (delta: object, reason: string | null = null): StreamEvent => ({
      type: 'message',
      id,
      object: 'chat.completion.chunk',
      model: body.model,
      choices: [{index: 0, delta, finish_reason: reason}],
    });
    const call = (name: string, input: object | string): StreamEvent =>
      chunk({
        tool_calls: [
          {index: 0, id: `call_${id}`, type: 'function', function: {name, arguments: JSON.stringify(input)}},
        ],
      });

    yield chunk({role: 'assistant'});
    if ('hold' in reply) return yield chunk({content: reply.hold});
    if ('say' in reply) yield chunk({content: reply.say});
    else if ('split' in reply) yield* reply.split.map(content => chunk({content}));
    else if ('run' in reply) yield call(shell, {command: reply.run, description: 'Run the command'});
    else yield call(reply.tool, reply.input);
    const usage = {prompt_tokens: inputTokens, completion_tokens: outputTokens};
    yield {...chunk({}, 'say' in reply || 'split' in reply ? 'stop' : 'tool_calls'), usage};
  },
};
