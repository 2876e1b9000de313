import {McpServer, type ServerContext} from '@modelcontextprotocol/server';
import type {Bridge} from '../../bridge/api.js';
import {standingGrants} from '../../config/standing-grants.js';
import {HANDOFF_MS} from '../../remote/handoff.js';
import type {CallRequest} from '../../request/request.js';
import {invalid} from '../../settlement/errors.js';
import type {Latch} from '../../time/clock.js';
import {CLIENT_INFO} from '../../version.js';
import {picturesWithin} from '../inputs.js';
import {LIST_TOOL, OwnCalls} from '../own-calls.js';
import {Patches} from '../patches.js';
import {toolNameOf} from '../tool-name.js';
import {CANCELLING, delegating, steering, WAITING} from './annotations.js';
import {callToChange, callToFollow} from './calls.js';
import {type Asked, type Ceiling, grant} from './ceiling.js';
import {Elicitation, type Reentry} from './elicitation.js';
import {registerPatchTools} from './patch-tools.js';
import {orRefusal, type Reply, replyFor, resultOf} from './reply.js';
import {CALL_REPLY, input, LIST_REPLY, type Properties, STEER_REPLY} from './schemas.js';
import {descriptionOf, type Offer, taskProperties} from './task-tool.js';

export type Settings = {offers: readonly Offer[]; ceiling: Ceiling; replyWithinMs: number; detaches: boolean};

type Task = Asked & Pick<CallRequest, 'prompt' | 'resume' | 'schema' | 'model' | 'effort' | 'images' | 'worktree'>;

const ID: Properties = {id: {type: 'string', description: 'The id of the call, from an earlier result.'}};

export function checkToolNames({offers, detaches}: Settings): void {
  const taken = new Set(['subagent_wait', 'subagent_cancel', 'subagent_steer', ...(detaches ? [LIST_TOOL.name] : [])]);
  for (const {provider} of offers) {
    const name = toolNameOf(provider.name);
    if (taken.has(name)) throw invalid(`The tool name ${name} is taken. Rename the agent "${provider.name}".`);
    taken.add(name);
  }
}

/** `leaving` opens when the client has gone. */
export function createServer(
  bridge: Bridge,
  {offers, ceiling, replyWithinMs, detaches}: Settings,
  leaving: Latch,
): McpServer {
  const server = new McpServer({name: CLIENT_INFO.name, version: CLIENT_INFO.version});
  const {clock} = bridge.internal.system;
  const own = new OwnCalls(
    bridge,
    'mcp',
    ceiling,
    offers.map(({provider}) => provider),
  );
  const patches = new Patches(bridge, own, ceiling.check);
  const elicitation = new Elicitation(server, bridge, leaving);

  /** Without a `round`, no question is put. The tool call began at the date `since`. */
  async function reply(
    {id, round}: {id: string; round?: number},
    context: ServerContext,
    since = clock.date(),
  ): Promise<Reply> {
    const call = await callToFollow(bridge, ceiling, id);
    const mayAsk = round !== undefined && ceiling.approvals === 'ask' && (await own.has(id, ceiling.folders));
    const formFor = mayAsk ? (stop: Latch<unknown>) => elicitation.formFor({id, round}, context, stop) : undefined;
    const withinMs = replyWithinMs && Math.max(1, replyWithinMs - (clock.date() - since));
    return replyFor(id, call, {bridge, withinMs, since, formFor}, context);
  }

  async function start(
    {provider, defaults}: Offer,
    {cwd, permissions, timeout, images, ...task}: Task,
  ): Promise<Reentry> {
    const granted = grant(ceiling, {cwd, permissions, timeout}, defaults);
    const request = {
      ...defaults,
      ...task,
      ...granted,
      ...standingGrants(ceiling.grants ?? {}, ceiling.trusted ?? [], [provider], granted.cwd),
      ...(provider.supports.includes('ask') && {approvals: ceiling.approvals, approvalMs: ceiling.approvalMs}),
      images: picturesWithin(ceiling.folders, granted.cwd, images),
      check: patches.checkFor({...granted, ...ceiling.grants, approvals: ceiling.approvals}),
      provider: provider.name,
    };
    const id = detaches
      ? await own.detach(request, Math.min(HANDOFF_MS, replyWithinMs || HANDOFF_MS))
      : own.start(request).id;
    return {id, round: 0};
  }

  async function cancel(id: string): Promise<void> {
    await (await callToChange(bridge, ceiling, own, id))?.cancel();
  }

  for (const offer of offers) {
    server.registerTool(
      toolNameOf(offer.provider.name),
      {
        description: descriptionOf(offer, ceiling),
        inputSchema: input<Task>(taskProperties(offer.provider, ceiling), ['prompt']),
        outputSchema: CALL_REPLY,
        annotations: delegating(offer.provider, ceiling),
      },
      (task, context) =>
        orRefusal(async () => {
          const {signal} = context.mcpReq;
          signal.throwIfAborted();
          const since = clock.date();
          const call = (await elicitation.reentry(context)) ?? (await start(offer, task));
          const replied = await reply(call, context, since);
          // Only until the reply: from then on the call no longer belongs to this request. A client that leaves aborts it too.
          if (signal.aborted && !leaving.isOpen) await cancel(call.id);
          return replied;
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
    ({id}, context) => orRefusal(async () => reply((await elicitation.reentry(context)) ?? {id, round: 0}, context)),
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
        await cancel(id);
        return reply({id}, context);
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
        const steered = (await (await callToChange(bridge, ceiling, own, id))?.steer(text)) ?? false;
        const news = steered ? 'The text is on its way to the agent.' : 'The turn is over, so the text was not sent.';
        return resultOf(`${news} Call subagent_wait with the id ${id} for the answer.`, {id, steered}, !steered);
      }),
  );

  if (detaches) {
    const {name, description, properties} = LIST_TOOL;
    const tool = {description, inputSchema: input(properties, []), outputSchema: LIST_REPLY, annotations: WAITING};
    server.registerTool(name, tool, () =>
      orRefusal(async () => {
        const {text, calls} = await own.list(ceiling.folders);
        return resultOf(text, {calls});
      }),
    );
  }
  registerPatchTools(
    server,
    patches,
    ceiling,
    offers.map(({provider}) => toolNameOf(provider.name)),
  );
  return server;
}
