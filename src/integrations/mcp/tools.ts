import {McpServer, type ServerContext} from '@modelcontextprotocol/server';
import {type Latch, systemClock} from '../../base/clock.js';
import {invalid} from '../../base/errors.js';
import {USUAL_HANDOFF_MS} from '../../base/usual.js';
import type {Bridge} from '../../index.js';
import {duration, fromText} from '../../request/value-types.js';
import {CLIENT_INFO} from '../../version.js';
import {type ModelTool, modelTools, servicesOf, type ToolKind, toolNameOf} from '../tools/index.js';
import {outcomeReply, type Reading} from '../tools/outcome-reply.js';
import type {ModelTask} from '../tools/requests.js';
import {annotationsOf} from './annotations.js';
import {Elicitation, type Reentry} from './elicitation.js';
import {instructionsFor} from './instructions.js';
import {orRefusal, type Reply, replyFor, resultOf, type Waiting} from './reply.js';
import {inputSchemaOf, REPLIES} from './schemas.js';
import type {Settings} from './settings.js';
import {descriptionOf, folderInputOf, furtherInputsOf} from './task-tool.js';

/** A model cannot do without these. The name of any other tool goes to an agent of the user's that has it. */
const NEEDED: ToolKind[] = ['wait', 'cancel', 'steer', 'list'];

export function checkToolNames({providers, detaches}: Settings): void {
  const taken = new Set(NEEDED.filter(kind => kind !== 'list' || detaches).map(toolNameOf));
  for (const provider of providers) {
    const name = toolNameOf(provider.name);
    if (taken.has(name)) throw invalid(`The tool name ${name} is taken. Rename the agent "${provider.name}".`);
    taken.add(name);
  }
}

/** `leaving` opens when the client has gone. */
export function createServer(bridge: Bridge, settings: Settings, leaving: Latch): McpServer {
  const {folders, replyWithinMs} = settings;
  const server = new McpServer(
    {name: CLIENT_INFO.name, version: CLIENT_INFO.version},
    {instructions: instructionsFor(settings)},
  );
  const services = servicesOf(bridge, settings);
  const {own, requests} = services;
  const elicitation = new Elicitation(server, bridge, leaving);

  /** Without a `round`, no question is put. The tool call began at the date `since`. */
  async function reply(
    {id, round, ...reading}: {id: string; round?: number} & Reading,
    context: ServerContext,
    since = systemClock.date(),
  ): Promise<Reply> {
    await own.visible(id, folders);
    const mayAsk = round !== undefined && settings.approvals === 'ask' && (await own.controls(id, folders));
    const formFor = mayAsk ? (stop: Latch<unknown>) => elicitation.formFor({id, round}, context, stop) : undefined;
    const withinMs = replyWithinMs && Math.max(1, replyWithinMs - (systemClock.date() - since));
    const replyOf: Waiting['replyOf'] = outcome => outcomeReply(outcome, requests.stepsAfter(outcome), reading);
    return replyFor(id, {own, withinMs, since, replyOf, formFor}, context);
  }

  async function start({timeout, ...task}: ModelTask & {timeout?: string}): Promise<Reentry> {
    const timeoutMs = timeout === undefined ? undefined : (fromText('`timeout`', duration, timeout) as number);
    const handoffMs = Math.min(USUAL_HANDOFF_MS, replyWithinMs || USUAL_HANDOFF_MS);
    return {id: (await requests.start({...task, timeoutMs}, folders, {handoffMs})).id, round: 0};
  }

  const tools = modelTools<ServerContext, Reply>(services, {
    foldersOf: () => folders,
    describe: provider => ({
      description: descriptionOf(provider, settings),
      inputs: furtherInputsOf(provider, settings),
    }),
    reviewInputs: {cwd: folderInputOf(settings)},
    async delegate(task, context) {
      const {signal} = context.mcpReq;
      signal.throwIfAborted();
      const since = systemClock.date();
      const call = (await elicitation.reentry(context)) ?? (await start(await task()));
      const replied = await reply(call, context, since);
      // Only until the reply: from then on the call no longer belongs to this request. A client that leaves aborts it too.
      if (signal.aborted && !leaving.isOpen) await own.cancel(call.id, folders);
      return replied;
    },
    wait: async (id, {hasCancelled, ...reading}, context) =>
      reply(hasCancelled ? {id} : ((await elicitation.reentry(context)) ?? {id, ...reading, round: 0}), context),
    resultOf: ({text, data, isError}) => resultOf(text, data, isError),
  });

  for (const tool of tools.filter((each, index) => tools.findIndex(({name}) => name === each.name) === index)) {
    const {name, kind, description, inputs, required, run} = tool;
    const inputSchema = inputSchemaOf<Parameters<ModelTool<never, never>['run']>[0]>(inputs, required);
    const about = {description, inputSchema, outputSchema: REPLIES[kind], annotations: annotationsOf(tool, settings)};
    server.registerTool(name, about, (input, context) => orRefusal(() => run(input, context)));
  }
  return server;
}
