import {asObject, asString} from '../../../src/provider.js';
import type {Dialect} from './dialect.js';
import {Responses} from './responses.js';

export const geminiCli: Dialect = {
  countsEachPrompt: true,
  givesNoCost: true,
  savesLogin: true,
  mcpNameOf: ({toolCallId}) => asString(toolCallId).replace(/^mcp_([^_]+)_(.+?)__.*/s, 'mcp__$1__$2'),
  serversFix: 'Trust this folder in Gemini CLI, or set GEMINI_CLI_TRUST_WORKSPACE=true.',
  takesNotes: ({toolCallId}) => /^write_todos__/.test(asString(toolCallId)),

  listen({channel, answer}) {
    const responses = new Responses(answer);
    return {
      translate(update) {
        const text = asString(asObject(update.content).text);
        const {retry, reset} = asObject(update._meta);
        if (retry === true || reset === true) {
          // Its stream broke, and the model begins again.
          responses.restart();
          answer.retract();
        }
        if (update.sessionUpdate === 'usage_update') responses.ended();
        else responses.follow(update);
        if (update.sessionUpdate === 'agent_thought_chunk' && /^\[Retry \d+\/\d+\] /.test(text)) {
          channel.report({type: 'retrying', message: text});
          return undefined;
        }
        if (update.sessionUpdate !== 'agent_message_chunk') return update;
        const currentModeId = /^\[MODE_UPDATE\] (\w+)$/.exec(text)?.[1];
        if (currentModeId) return {sessionUpdate: 'current_mode_update', currentModeId};
        responses.heard();
        return update;
      },
    };
  },
};
