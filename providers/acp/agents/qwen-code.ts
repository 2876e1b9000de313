import {asObject, asObjects, asString} from '../../../src/provider.js';
import type {Failure} from '../../failure.js';
import {stoppedShort} from '../failures.js';
import {titleOf} from '../tool-fields.js';
import type {Dialect} from './dialect.js';
import {Responses} from './responses.js';

const OWN_TURN = 'qwen-turn';
const HOOK_STOP = /^\u2717 \*\*(UserPromptSubmit blocked)\*\*(: .*)/s;

export const qwenCode: Dialect = {
  givesNoCost: true,
  savesLogin: true,
  stopsAtDenial: true,
  mcpNameOf: ({_meta}) => asString(asObject(_meta).toolName),
  // It loads a picture by its absolute path, and an extension or an MCP server by `ext:` or `mcp:`.
  mentionSigns: /@(?=[/\\]|\w+\\?:)/g,
  pictures: {
    // It tells this only of the models in its settings, and not of one from its environment.
    async reachModel({rpc}) {
      const {providers} = asObject(await rpc.request('qwen/status/workspace/providers', {}).catch(() => undefined));
      const models = asObjects(providers).flatMap(provider => asObjects(provider.models));
      return models.some(({isCurrent, modalities}) => isCurrent && asObject(modalities).image === true);
    },
    fix: 'list it under "modelProviders" in its settings, with "generationConfig.modalities.image"',
  },

  listen({answer, later, meter, notices}) {
    /** The tool calls whose background task has ended. That can be told before the call itself ends. */
    const finished = new Set<string>();
    const responses = new Responses(answer);
    let laterFailure: Failure | undefined;
    return {
      // Besides the model's words, its message chunks carry usage, its own notices and its sub-agents' words.
      translate(update) {
        const {usage, source, backgroundTask, parentToolCallId, phase} = asObject(update._meta);
        if (phase === 'preparing' && !parentToolCallId) responses.calling();
        else responses.follow(update);
        if (update.sessionUpdate !== 'agent_message_chunk') return update;
        meter.countRequest(asObject(usage));
        if (source === 'background_task_completed' || source === 'background_notification') {
          const id = asString(asObject(backgroundTask).toolUseId);
          finished.add(id);
          if (source === 'background_task_completed') later.set(id, '', 'ending');
          else later.end(id);
          return undefined;
        }
        const [, hook, words] = HOOK_STOP.exec(asString(asObject(update.content).text)) ?? [];
        if (hook) notices.stoppedByHook(hook + words);
        if (hook || parentToolCallId) return undefined;
        if (usage) responses.ended();
        else responses.heard();
        return update;
      },
      toolEnded({call, output}) {
        const id = asString(call.toolCallId);
        if (finished.has(id) || call.status !== 'completed') return;
        if (output.startsWith('Background agent launched')) later.set(id, titleOf(call), 'running');
        else if (asObject(call.rawInput).is_background === true) later.set(id, titleOf(call), 'loose');
      },
      // It takes a turn of its own for the result of a background task, and for a goal.
      hear(method, {reason}) {
        if (method === '_qwencode/start_turn') {
          later.set(OWN_TURN, 'a further turn that Qwen Code began by itself', 'running');
          responses.restart();
          answer.worked();
        } else if (method === '_qwencode/end_turn') {
          later.end(OWN_TURN);
          answer.turnEnded();
          laterFailure = reason === 'end_turn' ? undefined : stoppedShort(asString(reason));
        }
      },
      judge: failure => failure ?? laterFailure,
    };
  },
};
