import {asObject, asString} from '../../../src/provider.js';
import type {Dialect} from './dialect.js';
import {takesPictures} from './opencode-models.js';

export const openCode: Dialect = {
  countsEachPrompt: true,
  stopsAtDenial: true,
  // The model gives a sub-agent its title.
  mcpNameOf: ({title, kind, rawInput}) =>
    kind === 'other' && !asObject(rawInput).subagent_type ? asString(title).replace(/^([^_]+)_/, 'mcp__$1__') : '',
  pictures: {
    async reachModel({channel, model, env, cwd}) {
      const found = await channel.lookUp?.(async () => ({takesPictures: await takesPictures(model, env, cwd)}));
      // A recording from before this check has no answer.
      return found?.takesPictures !== false;
    },
    fix: 'list "image" in its "modalities.input" in opencode.json',
  },

  listen: ({channel, setup}) => ({
    toolEnded({call, hasAsked}) {
      const isSubAgent = asObject(call.rawInput).subagent_type !== undefined && call.status === 'completed';
      if (!isSubAgent || hasAsked || setup.heldBy || setup.permissions !== 'read-only') return;
      const message =
        'The level read-only may not have held: OpenCode ran a sub-agent without asking, and does not show its tools. Make it ask, in its own settings, or run it in a container.';
      channel.report({type: 'warning', message});
    },
  }),
};
