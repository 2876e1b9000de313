import {asObject, asString} from '../../../src/provider.js';
import type {Dialect} from './dialect.js';

export const geminiCli: Dialect = {
  countsEachPrompt: true,
  givesNoCost: true,
  savesLogin: true,
  takesNotes: ({toolCallId}) => /^write_todos__/.test(asString(toolCallId)),

  listen: ({channel, answer}) => ({
    translate(update) {
      const text = asString(asObject(update.content).text);
      if (update.sessionUpdate === 'agent_thought_chunk' && /^\[Retry \d+\/\d+\] /.test(text)) {
        channel.report({type: 'retrying', message: text});
        return undefined;
      }
      if (update.sessionUpdate !== 'agent_message_chunk') return update;
      // Its stream broke, and the model begins again.
      if (asObject(update._meta).reset === true) answer.retract();
      const currentModeId = /^\[MODE_UPDATE\] (\w+)$/.exec(text)?.[1];
      return currentModeId ? {sessionUpdate: 'current_mode_update', currentModeId} : update;
    },
  }),
};
