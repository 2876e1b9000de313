import {asObject, asObjects, asString} from '../wire/shape.js';
import {type Entry, inputTokens, type ModelApi, outputTokens, type StreamEvent} from './model-api.js';

/** Gemini's `streamGenerateContent`, as Gemini CLI speaks it. */
export const geminiApi: ModelApi = {
  name: 'gemini',
  hasUnnamedEvents: true,

  conversation: body =>
    asObjects(body.contents)
      .filter(({role}) => role === 'user')
      .flatMap(({parts}) => asObjects(parts))
      .flatMap(({text, functionResponse}): Entry[] => {
        if (typeof text === 'string') return [{from: 'user', text}];
        const {output, error} = asObject(asObject(functionResponse).response);
        return functionResponse ? [{from: 'tool', text: asString(output ?? error)}] : [];
      }),

  tools: body =>
    asObjects(body.tools).flatMap(tool => asObjects(tool.functionDeclarations).map(({name}) => String(name))),

  *events(reply) {
    if ('hold' in reply) return yield chunk({text: reply.hold});
    if ('say' in reply) yield chunk({text: reply.say});
    else if ('split' in reply) yield* reply.split.map(text => chunk({text}));
    else if ('run' in reply) yield chunk({functionCall: {name: 'run_shell_command', args: {command: reply.run}}});
    else yield chunk({functionCall: {name: reply.tool, args: reply.input}});
    const usageMetadata = {
      promptTokenCount: inputTokens,
      candidatesTokenCount: outputTokens,
      totalTokenCount: inputTokens + outputTokens,
    };
    yield {...chunk({text: ''}, 'STOP'), usageMetadata};
  },
};

function chunk(part: object, finishReason?: string): StreamEvent {
  return {type: 'message', candidates: [{index: 0, content: {role: 'model', parts: [part]}, finishReason}]};
}
