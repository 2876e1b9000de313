// The one set of tools for models. MCP and dsh each put them into their own form, and bring their own way to wait.
import type {Bridge, Provider} from '../../index.js';
import {agentList, ID, LAND, OFFSET, PART, type Properties, reviewInputsOf, taskInputsOf} from './inputs.js';
import type {Reading} from './outcome-reply.js';
import {OwnCalls} from './own-calls.js';
import {Patches} from './patches.js';
import {type ModelReview, type ModelTask, Requests} from './requests.js';
import type {Terms} from './terms.js';

/** What the tools of one integration work with. */
export type Services = {bridge: Bridge; terms: Terms; own: OwnCalls; patches: Patches; requests: Requests};

/** `text` and `data` say the same. */
export type ToolReply = {text: string; data: Record<string, unknown>; isError?: boolean};

/** `Context` is one use of a tool, and `Result` what the integration gives its model. */
export type Integration<Context, Result> = {
  /** The real folders that the model is allowed. */
  foldersOf(context: Context): readonly string[];
  /** What the model is told of an agent's tool, with the inputs that only this integration has. */
  describe(provider: Provider): {description: string; inputs: Properties};
  /** Further inputs of a follow-up, and of a review. */
  followUpInputs?: Properties;
  reviewInputs?: Properties;
  /** Starts the call, and waits for it. `task` is what the model gave, and is asked for only if it is needed. */
  delegate(task: () => Promise<ModelTask>, context: Context): Promise<Result>;
  /** `hasCancelled`: the wait follows a cancel. */
  wait(id: string, reading: Reading & {hasCancelled?: boolean}, context: Context): Promise<Result>;
  resultOf(reply: ToolReply): Result;
};

export type ToolKind = 'task' | 'continue' | 'review' | 'wait' | 'cancel' | 'steer' | 'list' | 'diff' | 'apply';

export type ModelTool<Context, Result> = {
  kind: ToolKind;
  name: string;
  description: string;
  inputs: Properties;
  required: string[];
  /** Of an agent's own tool. */
  provider?: Provider;
  /** The integration has held the input against `inputs`. */
  run(input: Input, context: Context): Promise<Result>;
};

type Input = Omit<ModelTask, 'provider'> & Reading & {id: string; text: string} & ModelReview;

export function toolNameOf(providerName: string): string {
  return `subagent_${providerName.replaceAll('-', '_')}`;
}

export function servicesOf(bridge: Bridge, terms: Terms): Services {
  const own = new OwnCalls(bridge, terms);
  const patches = new Patches(bridge, own, terms);
  return {bridge, terms, own, patches, requests: new Requests({bridge, terms, own, patches})};
}

/** Those that make sense on these terms. */
export function modelTools<Context, Result>(
  {bridge, terms, own, patches, requests}: Services,
  integration: Integration<Context, Result>,
): ModelTool<Context, Result>[] {
  type Tool = ModelTool<Context, Result>;
  const hasJournal = bridge.stateDir !== false;
  const mayWrite = hasJournal && terms.permissions !== 'read-only';
  const ofTasks = {
    ...(mayWrite && {
      review: agentList(terms.providers, 'Agents that review the edits, whose findings the agent then mends'),
    }),
    ...(mayWrite && terms.land && {land: LAND}),
  };
  const ofAgent = (provider: Provider): Tool => {
    const {description, inputs} = integration.describe(provider);
    return {
      kind: 'task',
      name: toolNameOf(provider.name),
      description,
      inputs: {...taskInputsOf(provider), ...ofTasks, ...inputs},
      required: ['prompt'],
      provider,
      run: (input, context) => integration.delegate(async () => ({...input, provider: provider.name}), context),
    };
  };
  const others: Record<Exclude<ToolKind, 'task'>, false | Omit<Tool, 'kind' | 'name'>> = {
    continue: hasJournal && {
      description:
        'Sends a follow-up to the agent of an earlier call, such as a question or findings to fix, and returns its answer under a new id. The agent remembers the conversation, and works in the same folder or copy with the same permissions.',
      inputs: {
        id: ID,
        prompt: {type: 'string', description: 'What the agent is to do now.'},
        ...ofTasks,
        ...integration.followUpInputs,
      },
      required: ['id', 'prompt'],
      run: ({id, ...input}, context) =>
        integration.delegate(
          async () => ({
            ...input,
            provider: await requests.providerOf(id, integration.foldersOf(context)),
            continues: id,
          }),
          context,
        ),
    },
    review: hasJournal && {
      description:
        "Has other agents review a call's work, a commit, a branch or, by default, the uncommitted changes, and returns their findings. They only read.",
      inputs: {...reviewInputsOf(terms.providers), ...integration.reviewInputs},
      required: ['providers'],
      run: ({id, providers, base, commit, task, cwd}, context) =>
        integration.delegate(async () => requests.asTask({providers, call: id, base, commit, task}, cwd), context),
    },
    wait: {
      description:
        'Waits for a subagent call and returns its answer. Call it again while the call is running, or for the next page of a long answer.',
      inputs: {id: ID, offset: OFFSET, part: PART},
      required: ['id'],
      run: ({id, offset, part}, context) => integration.wait(id, {offset, part}, context),
    },
    cancel: {
      description: 'Stops a subagent call, ends its processes, and returns what it had said so far.',
      inputs: {id: ID},
      required: ['id'],
      async run({id}, context) {
        await own.cancel(id, integration.foldersOf(context));
        return integration.wait(id, {hasCancelled: true}, context);
      },
    },
    steer: {
      description:
        'Sends further instructions to a subagent that is still working. Then call subagent_wait for its answer.',
      inputs: {id: ID, text: {type: 'string'}},
      required: ['id', 'text'],
      async run({id, text}, context) {
        const steered = await own.steer(id, text, integration.foldersOf(context));
        const news = steered ? 'The text is on its way to the agent.' : 'The turn is over, so the text was not sent.';
        const words = `${news} Call subagent_wait with the id ${id} for the answer.`;
        return integration.resultOf({text: words, data: {id, steered}, isError: !steered});
      },
    },
    list: terms.detaches && {
      description:
        'Lists the newest subagent calls. They go on when you are restarted, so look here for one whose result you lack, and pass its id to subagent_wait, before you start its task again.',
      inputs: {},
      required: [],
      async run(_input, context) {
        const {text, calls} = await own.list(integration.foldersOf(context));
        return integration.resultOf({text, data: {calls}});
      },
    },
    diff: hasJournal && {
      description: 'Returns the patch of a finished subagent call and of its follow-ups, a page at a time.',
      inputs: {id: ID, offset: OFFSET},
      required: ['id'],
      async run({id, offset = 0}, context) {
        const {text, page} = await patches.diff(id, offset, integration.foldersOf(context));
        return integration.resultOf({text, data: page});
      },
    },
    apply: mayWrite && {
      description:
        "Puts the changes of a call that worked in a worktree, and of its follow-ups, into the user's folder: all of them, or on a conflict none.",
      inputs: {id: ID},
      required: ['id'],
      async run({id}, context) {
        const {text, applied} = await patches.apply(id, integration.foldersOf(context));
        return integration.resultOf({text, data: applied, isError: !applied.ok});
      },
    },
  };
  return [
    ...terms.providers.map(ofAgent),
    ...Object.entries(others).flatMap(([kind, tool]) =>
      tool ? {...tool, kind: kind as ToolKind, name: toolNameOf(kind)} : [],
    ),
  ];
}
