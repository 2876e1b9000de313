import type {Provider} from '../../contract.js';
import {realFolder} from '../../request/folder.js';
import {check, count, listOf, oneOf, refuseUnknownKeys, text, toggle} from '../../request/value-types.js';
import {BridgeError, CallFailure, invalid} from '../../settlement/errors.js';
import {asObject, isObject} from '../../wire/shape.js';
import {inputPropertiesOf} from '../inputs.js';
import {type Reading, refusalOf, WAIT_TOOL} from '../outcome-reply.js';
import {LIST_TOOL, type OwnCalls} from '../own-calls.js';
import {APPLY_TOOL, DIFF_TOOL, type Patches} from '../patches.js';
import {CONTINUE_TOOL} from '../requests.js';
import {toolNameOf} from '../tool-name.js';
import type {Execution, SubagentProvider, SubagentRequest, Tool} from './host.js';
import {answerOf} from './result.js';
import type {Waiter} from './waiter.js';

type Input = {
  prompt: string;
  description?: string;
  resume?: string;
  effort?: string;
  images?: string[];
  worktree?: boolean;
  workOf?: string;
};

type About = {name: string; description: string; properties: object};

const TASK = {
  description: {type: 'string', description: 'The task in a few words, for display.'},
  prompt: {type: 'string', description: 'The whole task. The agent does not see this conversation.'},
};
const RESUME = {
  type: 'string',
  description: 'A session id to go on with. After a call of yours, use subagent_continue.',
};

/** dsh's own subagent tool cannot resume, and needs an entry in the profile for each agent. */
export function toolOf(provider: Provider, start: SubagentProvider['start']): Tool {
  const {name, supports} = provider;
  const properties = {...TASK, ...(supports.includes('resume') && {resume: RESUME}), ...inputPropertiesOf(provider)};

  const description = `Give a task to the coding agent ${name}, which works in this session's folder, and wait for its answer.`;
  return textTool({name: toolNameOf(name), description, properties}, ['prompt'], (input, exec) =>
    delegate(start, readInput(input, Object.keys(properties)), exec),
  );
}

/** `startOf` gives the way to start the agent that has this call's conversation. */
export function continueToolOf(startOf: (id: string, folders: string[]) => Promise<SubagentProvider['start']>): Tool {
  const about = {...CONTINUE_TOOL, properties: {...CONTINUE_TOOL.properties, description: TASK.description}};
  return textTool(about, ['id', 'prompt'], async (input, exec) => {
    const {id, folders} = read(input, about, exec);
    const task = readInput(input, Object.keys(about.properties));
    return delegate(await startOf(id, folders), {...task, continues: id}, exec);
  });
}

async function delegate(
  start: SubagentProvider['start'],
  {prompt, description: label, ...options}: Input & Pick<SubagentRequest, 'continues'>,
  {agent = {}, signal}: Execution,
): Promise<string> {
  const run = await start({label, prompt: [{type: 'text', text: prompt}], parent: agent, signal, ...options});
  return answerOf(await run.result.finally(() => run.dispose()));
}

/** With it, a restarted dsh finds the calls that are in workers. */
export function listToolOf(own: OwnCalls): Tool {
  return textTool(LIST_TOOL, [], async (_input, exec) => (await own.list(foldersOf(exec))).text);
}

export function waitToolOf(own: OwnCalls, waiter: Waiter): Tool {
  return textTool(WAIT_TOOL, ['id'], async (input, exec) => {
    const {id, offset, folders} = read(input, WAIT_TOOL, exec);
    const part = asObject(input).part || undefined;
    check('part', oneOf(WAIT_TOOL.properties.part.enum, 'PART'), part);
    await own.visible(id, folders);
    return answerOf(await waiter(id, exec.signal, {offset, part: part as Reading['part']}));
  });
}

/** `subagent_diff`, and `subagent_apply` if the agents may write. Both keep to the session's folder. */
export function patchToolsOf(patches: Patches, mayWrite: boolean): Tool[] {
  const diff = textTool(DIFF_TOOL, ['id'], async (input, exec) => {
    const {id, offset, folders} = read(input, DIFF_TOOL, exec);
    return (await patches.diff(id, offset, folders)).text;
  });
  const apply = textTool(APPLY_TOOL, ['id'], async (input, exec) => {
    const {id, folders} = read(input, APPLY_TOOL, exec);
    const {text: words, applied} = await patches.apply(id, folders);
    if (!applied.ok) throw new Error(words);
    return words;
  });
  return mayWrite ? [diff, {...apply, isConcurrencySafe: () => false}] : [diff];
}

function read(input: unknown, {properties}: About, exec: Execution): {id: string; offset: number; folders: string[]} {
  const {id, offset} = asObject(input);
  refuseUnknownKeys('This tool', asObject(input), Object.keys(properties));
  check('id', text('ID'), id ?? null);
  check('offset', count(0), offset ?? undefined);
  return {id: id as string, offset: Number(offset ?? 0), folders: foldersOf(exec)};
}

function foldersOf({agent}: Execution): string[] {
  return [realFolder(agent?.session?.header?.cwd ?? '.')];
}

function textTool({name, description, properties}: About, required: string[], execute: Tool['execute']): Tool {
  return {
    name,
    description,
    parameters: {type: 'object', properties, required, additionalProperties: false},
    output: {schema: {type: 'string'}, render: (_input, value) => [{type: 'text', text: value}]},
    isConcurrencySafe: () => true,
    execute: (input, exec) =>
      execute(input, exec).catch(error => {
        // The model is shown only the message.
        throw error instanceof BridgeError || error instanceof CallFailure
          ? new Error(`${error.code}: ${refusalOf(error).message}`)
          : error;
      }),
  };
}

function readInput(input: unknown, keys: string[]): Input {
  if (!isObject(input)) throw invalid('The arguments must be an object with `prompt`.');
  refuseUnknownKeys('This tool', input, keys);
  if (typeof input.prompt !== 'string') throw invalid('`prompt` must be a string. Say what the agent is to do.');
  // Models fill in an option that they do not need with null or "".
  const [description, resume, effort, workOf] = ['description', 'resume', 'effort', 'workOf'].map(key => {
    const value = input[key] === null || input[key] === '' ? undefined : input[key];
    check(key, text('TEXT'), value);
    return value as string | undefined;
  });
  const images = input.images ?? undefined;
  check('images', listOf(text('FILE')), images);
  check('worktree', toggle, input.worktree ?? undefined);
  return {
    prompt: input.prompt,
    description,
    resume,
    effort,
    workOf,
    images: images as string[] | undefined,
    worktree: input.worktree === true,
  };
}
