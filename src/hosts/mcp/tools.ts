import {McpServer, type ServerContext} from '@modelcontextprotocol/server';
import type {Bridge} from '../../bridge/api.js';
import type {Provider} from '../../contract.js';
import {HANDOFF_MS} from '../../remote/handoff.js';
import type {CallRequest} from '../../request/request.js';
import {invalid} from '../../settlement/errors.js';
import type {Latch} from '../../time/clock.js';
import {CLIENT_INFO} from '../../version.js';
import {outcomeReply, type Reading, WAIT_TOOL} from '../outcome-reply.js';
import {type Admitted, LIST_TOOL, OwnCalls} from '../own-calls.js';
import {Patches} from '../patches.js';
import {CONTINUE_TOOL, Requests} from '../requests.js';
import {toolNameOf} from '../tool-name.js';
import {CANCELLING, delegating, steering, WAITING} from './annotations.js';
import {callToChange, callToFollow} from './calls.js';
import {type Asked, type Ceiling, grant} from './ceiling.js';
import {Elicitation, type Reentry} from './elicitation.js';
import {instructionsFor} from './instructions.js';
import {registerPatchTools} from './patch-tools.js';
import {orRefusal, type Reply, replyFor, resultOf, type Waiting} from './reply.js';
import {CALL_REPLY, input, LIST_REPLY, type Properties, STEER_REPLY} from './schemas.js';
import {descriptionOf, taskProperties} from './task-tool.js';

/** `defaults` are those of the config file. */
export type Settings = {
  providers: readonly Provider[];
  defaults: Partial<CallRequest>;
  ceiling: Ceiling;
  replyWithinMs: number;
  detaches: boolean;
};

type Task = Asked & {workOf?: string} & Pick<
    CallRequest,
    'prompt' | 'resume' | 'schema' | 'model' | 'effort' | 'images' | 'worktree'
  >;

const ID: Properties = {id: WAIT_TOOL.properties.id};

export function checkToolNames({providers, detaches}: Settings): void {
  const taken = new Set([WAIT_TOOL.name, 'subagent_cancel', 'subagent_steer', ...(detaches ? [LIST_TOOL.name] : [])]);
  for (const provider of providers) {
    const name = toolNameOf(provider.name);
    if (taken.has(name)) throw invalid(`The tool name ${name} is taken. Rename the agent "${provider.name}".`);
    taken.add(name);
  }
}

/** `leaving` opens when the client has gone. */
export function createServer(
  bridge: Bridge,
  {providers, defaults, ceiling, replyWithinMs, detaches}: Settings,
  leaving: Latch,
): McpServer {
  const server = new McpServer(
    {name: CLIENT_INFO.name, version: CLIENT_INFO.version},
    {instructions: instructionsFor(ceiling)},
  );
  const {clock} = bridge.internal.system;
  const taken = providers.map(({name}) => toolNameOf(name));
  const own = new OwnCalls(bridge, 'mcp', ceiling, providers);
  const patches = new Patches(bridge, own, ceiling.check);
  const requests = new Requests({bridge, own, patches, rights: ceiling, providers});
  const elicitation = new Elicitation(server, bridge, leaving);

  /** Without a `round`, no question is put. The tool call began at the date `since`. */
  async function reply(
    {id, round, ...reading}: {id: string; round?: number} & Reading,
    context: ServerContext,
    since = clock.date(),
  ): Promise<Reply> {
    const call = await callToFollow(bridge, ceiling, own, id);
    const mayAsk = round !== undefined && ceiling.approvals === 'ask' && (await own.controls(id, ceiling.folders));
    const formFor = mayAsk ? (stop: Latch<unknown>) => elicitation.formFor({id, round}, context, stop) : undefined;
    const withinMs = replyWithinMs && Math.max(1, replyWithinMs - (clock.date() - since));
    const replyOf: Waiting['replyOf'] = outcome => outcomeReply(outcome, requests.stepsAfter(outcome), reading);
    return replyFor(id, call, {bridge, withinMs, since, replyOf, formFor}, context);
  }

  async function admit(provider: Provider, {cwd, permissions, timeout, ...task}: Task): Promise<Admitted> {
    const workOf = task.workOf ?? (await requests.callWithCopyAt(cwd, ceiling.folders));
    if (workOf !== undefined && (permissions ?? 'read-only') !== 'read-only')
      throw invalid(`A reviewer only reads. To have the work changed, call subagent_continue with the id ${workOf}.`);
    const granted = grant(ceiling, {cwd: workOf === undefined ? cwd : undefined, permissions, timeout}, defaults);
    return requests.first({...defaults, ...task, ...granted, workOf, provider: provider.name}, ceiling.folders);
  }

  async function start(admitted: Admitted): Promise<Reentry> {
    const handoffMs = Math.min(HANDOFF_MS, replyWithinMs || HANDOFF_MS);
    return {id: detaches ? await own.detach(admitted, handoffMs) : own.start(admitted).id, round: 0};
  }

  async function cancel(id: string): Promise<void> {
    await (await callToChange(bridge, ceiling, own, id))?.cancel();
  }

  function delegate(admitting: () => Promise<Admitted>, context: ServerContext): Promise<Reply> {
    return orRefusal(async () => {
      const {signal} = context.mcpReq;
      signal.throwIfAborted();
      const since = clock.date();
      const call = (await elicitation.reentry(context)) ?? (await start(await admitting()));
      const replied = await reply(call, context, since);
      // Only until the reply: from then on the call no longer belongs to this request. A client that leaves aborts it too.
      if (signal.aborted && !leaving.isOpen) await cancel(call.id);
      return replied;
    });
  }

  for (const provider of providers) {
    server.registerTool(
      toolNameOf(provider.name),
      {
        description: descriptionOf(provider, defaults, ceiling),
        inputSchema: input<Task>(taskProperties(provider, ceiling), ['prompt']),
        outputSchema: CALL_REPLY,
        annotations: delegating([provider], ceiling),
      },
      (task, context) => delegate(() => admit(provider, task), context),
    );
  }

  // An agent of the user's that has this name keeps it.
  if (!taken.includes(CONTINUE_TOOL.name))
    server.registerTool(
      CONTINUE_TOOL.name,
      {
        description: CONTINUE_TOOL.description,
        inputSchema: input<{id: string; prompt: string}>(CONTINUE_TOOL.properties, ['id', 'prompt']),
        outputSchema: CALL_REPLY,
        annotations: delegating(providers, ceiling),
      },
      ({id, prompt}, context) =>
        delegate(() => requests.next(id, {...defaults, timeoutMs: undefined, prompt}, ceiling.folders), context),
    );

  const {part, ...plain} = WAIT_TOOL.properties;
  server.registerTool(
    WAIT_TOOL.name,
    {
      description: WAIT_TOOL.description,
      inputSchema: input<{id: string} & Reading>({...plain, part: {...part, enum: [...part.enum]}}, ['id']),
      outputSchema: CALL_REPLY,
      annotations: WAITING,
    },
    (asked, context) =>
      orRefusal(async () => reply((await elicitation.reentry(context)) ?? {...asked, round: 0}, context)),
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
      annotations: steering(providers, ceiling),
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
  registerPatchTools(server, patches, ceiling, taken);
  return server;
}
