import {type CallToolResult, McpServer, type ServerContext} from '@modelcontextprotocol/server';
import type {Bridge} from '../../bridge/api.js';
import {type Grants, standingGrants} from '../../config/standing-grants.js';
import {type Feature, PERMISSIONS, type Provider} from '../../contract.js';
import type {CallRequest} from '../../request/request.js';
import {formatDuration} from '../../settlement/duration.js';
import {invalid} from '../../settlement/errors.js';
import {CLIENT_INFO} from '../../version.js';
import {inputPropertiesOf, picturesWithin} from '../inputs.js';
import {Patches} from '../patches.js';
import {toolNameOf} from '../tool-name.js';
import {CANCELLING, delegating, isConfined, steering, WAITING} from './annotations.js';
import {callToChange, callToFollow} from './calls.js';
import {type Asked, type Ceiling, grant, usualLevel} from './ceiling.js';
import {registerPatchTools} from './patch-tools.js';
import {orRefusal, replyFor, resultOf} from './reply.js';
import {CALL_REPLY, input, type Properties, STEER_REPLY} from './schemas.js';

export type Offer = {provider: Provider; defaults: Partial<CallRequest>};
export type Settings = {offers: readonly Offer[]; ceiling: Ceiling; replyWithinMs: number};

type Task = Asked & Pick<CallRequest, 'prompt' | 'resume' | 'schema' | 'model' | 'effort' | 'images' | 'worktree'>;

const ID: Properties = {id: {type: 'string', description: 'The id of the call, from an earlier result.'}};
const BY_FEATURE: Properties = {
  resume: {type: 'string', description: 'The sessionId of an earlier result, to continue that conversation.'},
  schema: {type: 'object', description: 'A JSON Schema that the answer must meet.', additionalProperties: true},
  model: {type: 'string', description: 'Leave it out for the default model.'},
};

export function checkToolNames(offers: readonly Offer[]): void {
  const taken = new Set(['subagent_wait', 'subagent_cancel', 'subagent_steer']);
  for (const {provider} of offers) {
    const name = toolNameOf(provider.name);
    if (taken.has(name)) throw invalid(`The tool name ${name} is taken. Rename the agent "${provider.name}".`);
    taken.add(name);
  }
}

export function createServer(bridge: Bridge, {offers, ceiling, replyWithinMs}: Settings): McpServer {
  const server = new McpServer({name: CLIENT_INFO.name, version: CLIENT_INFO.version});
  const {clock} = bridge.internal.system;
  const patches = new Patches(bridge, ceiling.check);
  const reply = async (id: string, context: ServerContext): Promise<CallToolResult> =>
    replyFor(id, await callToFollow(bridge, ceiling, id), {clock, withinMs: replyWithinMs}, context);

  for (const {provider, defaults} of offers) {
    server.registerTool(
      toolNameOf(provider.name),
      {
        description: descriptionOf({provider, defaults}, ceiling),
        inputSchema: input<Task>(taskProperties(provider, ceiling), ['prompt']),
        outputSchema: CALL_REPLY,
        annotations: delegating(provider, ceiling),
      },
      ({cwd, permissions, timeout, images, ...task}, context) =>
        orRefusal(async () => {
          const {signal} = context.mcpReq;
          signal.throwIfAborted();
          const granted = grant(ceiling, {cwd, permissions, timeout}, defaults);
          const call = bridge.start({
            ...defaults,
            ...task,
            ...granted,
            ...standingGrants(ceiling.grants ?? {}, ceiling.trusted ?? [], [provider], granted.cwd),
            images: picturesWithin(ceiling.folders, granted.cwd, images),
            check: patches.checkFor({...granted, ...ceiling.grants}),
            provider: provider.name,
          });
          patches.started.add(call.id);
          // Only until the reply: from then on the call no longer belongs to this request.
          signal.addEventListener('abort', call.cancel);
          try {
            return await reply(call.id, context);
          } finally {
            signal.removeEventListener('abort', call.cancel);
          }
        }),
    );
  }

  server.registerTool(
    'subagent_wait',
    {
      description: 'Waits for a subagent call and returns its answer. Call it again while the state is "running".',
      inputSchema: input<{id: string}>(ID, ['id']),
      outputSchema: CALL_REPLY,
      annotations: WAITING,
    },
    ({id}, context) => orRefusal(() => reply(id, context)),
  );

  server.registerTool(
    'subagent_cancel',
    {
      description: 'Stops a subagent call, ends its processes, and returns what it had said so far.',
      inputSchema: input<{id: string}>(ID, ['id']),
      outputSchema: CALL_REPLY,
      annotations: CANCELLING,
    },
    ({id}, context) =>
      orRefusal(async () => {
        await (await callToChange(bridge, ceiling, id))?.cancel();
        return reply(id, context);
      }),
  );

  server.registerTool(
    'subagent_steer',
    {
      description:
        'Sends further instructions to a subagent that is still working. Then call subagent_wait for its answer.',
      inputSchema: input<{id: string; text: string}>({...ID, text: {type: 'string'}}, ['id', 'text']),
      outputSchema: STEER_REPLY,
      annotations: steering(offers, ceiling),
    },
    ({id, text}) =>
      orRefusal(async () => {
        const steered = (await (await callToChange(bridge, ceiling, id))?.steer(text)) ?? false;
        const news = steered ? 'The text is on its way to the agent.' : 'The turn is over, so the text was not sent.';
        return resultOf(`${news} Call subagent_wait with the id ${id} for the answer.`, {id, steered}, !steered);
      }),
  );
  registerPatchTools(
    server,
    patches,
    ceiling,
    offers.map(({provider}) => toolNameOf(provider.name)),
  );
  return server;
}

/** The folders come last, since a client may cut a long description short. */
function descriptionOf({provider, defaults}: Offer, ceiling: Ceiling): string {
  const {permissions, timeoutMs, folders} = ceiling;
  return [
    `Hands a task to the coding agent ${provider.name} and returns its answer.`,
    'If the result has state "running", the agent is still working: call subagent_wait with that id, and do not start the task again.',
    ...(isConfined(provider) ? [] : ['This agent is not sandboxed: it may change files at any level.']),
    ...grantsInWords(standingGrants(ceiling.grants ?? {}, [], [provider])),
    `The ceiling: permissions at most ${permissions} (default: ${usualLevel(ceiling, defaults.permissions)}),`,
    `a timeout of at most ${formatDuration(timeoutMs)}, and a cwd within ${folders.join(', ')}.`,
  ].join(' ');
}

function grantsInWords({network, addDirs, allow}: Grants): string[] {
  const parts = [
    network && 'use the network',
    addDirs && `work in ${addDirs.join(', ')}`,
    allow && `run ${allow.join(', ')}`,
  ];
  return parts.some(Boolean) ? [`It may also ${parts.filter(Boolean).join('; ')}.`] : [];
}

function taskProperties(provider: Provider, {folders, permissions, timeoutMs}: Ceiling): Properties {
  return {
    prompt: {type: 'string', description: 'The whole task. The agent sees nothing of this conversation.'},
    cwd: {type: 'string', description: `The folder to work in, within: ${folders.join(', ')}. Default: the first.`},
    permissions: {
      type: 'string',
      enum: [...PERMISSIONS],
      description: `What the agent may do; at most ${permissions}. Changing files takes workspace-write.`,
    },
    timeout: {type: 'string', description: `The deadline, such as 90s or 10m; at most ${formatDuration(timeoutMs)}.`},
    ...Object.fromEntries(
      Object.entries(BY_FEATURE).filter(([feature]) => provider.supports.includes(feature as Feature)),
    ),
    ...inputPropertiesOf(provider),
  };
}
