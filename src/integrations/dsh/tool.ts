// The tools for models, as dsh takes them.

import {BridgeError, CallFailure, invalid} from '../../base/errors.js';
import {realFolder} from '../../request/folder.js';
import {
  check,
  count,
  listOf,
  oneOf,
  refuseUnknownKeys,
  text,
  toggle,
  type ValueType,
} from '../../request/value-types.js';
import {isObject} from '../../wire/shape.js';
import {type ModelTool, modelTools, type Services} from '../tools/index.js';
import type {Properties, Property} from '../tools/inputs.js';
import {refusalOf} from '../tools/outcome-reply.js';
import type {ModelTask} from '../tools/requests.js';
import type {Execution, SubagentRequest, SubagentRun, Tool} from './dsh-api.js';
import {answerOf, waitFor} from './result.js';

const LABEL: Properties = {description: {type: 'string', description: 'The task in a few words, for display.'}};

/** dsh's own subagent tool cannot resume, and needs an entry in the profile for each agent. So the plugin brings its own. */
export function toolsOf(
  services: Services,
  start: (provider: string, request: SubagentRequest) => Promise<SubagentRun>,
): (Tool & {provider?: string})[] {
  const tools = modelTools<Execution, string>(services, {
    foldersOf,
    describe: ({name}) => ({
      description: `Give a task to the coding agent ${name}, which works in this session's folder, and wait for its answer.`,
      inputs: LABEL,
    }),
    followUpInputs: LABEL,
    async delegate(asked, {agent = {}, signal}) {
      const {provider, prompt, description: label, ...choices}: ModelTask & {description?: string} = await asked();
      const run = await start(provider, {
        label,
        prompt: [{type: 'text', text: prompt}],
        parent: agent,
        signal,
        choices,
      });
      return answerOf(await run.result.finally(() => run.dispose()));
    },
    async wait(id, reading, exec) {
      await services.own.visible(id, foldersOf(exec));
      return answerOf(await waitFor(services, id, exec.signal, reading));
    },
    resultOf({text: words, isError}) {
      if (isError) throw new Error(words);
      return words;
    },
  });
  // A tool of dsh returns only with the call's end, so the model never holds the id of a call that it could steer or cancel.
  return tools.filter(({kind}) => kind !== 'cancel' && kind !== 'steer').map(asTextTool);
}

function foldersOf({agent}: Execution): string[] {
  return [realFolder(agent?.session?.header?.cwd ?? '.')];
}

function asTextTool(tool: ModelTool<Execution, string>): Tool & {provider?: string} {
  const {name, kind, description, inputs, required, provider} = tool;
  return {
    name,
    description,
    provider: provider?.name,
    parameters: {type: 'object', properties: inputs, required, additionalProperties: false},
    output: {schema: {type: 'string'}, render: (_input, value) => [{type: 'text', text: value}]},
    isConcurrencySafe: () => kind !== 'apply',
    async execute(input, exec) {
      try {
        return await tool.run(readInput(input, tool), exec);
      } catch (error) {
        // The model is shown only the message.
        const isRefusal = error instanceof BridgeError || error instanceof CallFailure;
        throw isRefusal ? new Error(`${error.code}: ${refusalOf(error).message}`) : error;
      }
    },
  };
}

/** dsh does not hold a tool's input against its schema. */
function readInput(input: unknown, {inputs, required}: ModelTool<Execution, string>): never {
  if (!isObject(input)) throw invalid(`The arguments must be an object with: ${required.join(', ')}.`);
  refuseUnknownKeys('This tool', input, Object.keys(inputs));
  // Models fill in an option that they do not need with null or "".
  const given = Object.entries(input).filter(([key, value]) => required.includes(key) || (value ?? '') !== '');
  const values = Object.fromEntries(given);
  for (const [key, property] of Object.entries(inputs))
    check(key, kindOf(key, property), required.includes(key) ? (values[key] ?? null) : values[key]);
  return values as never;
}

function kindOf(key: string, {type, enum: names, minimum = 0}: Property): ValueType {
  // The bridge has its own words for an empty prompt.
  if (key === 'prompt') return {expects: 'a string', accepts: value => typeof value === 'string'};
  if (type === 'string') return names ? oneOf(names, '') : text('');
  return type === 'array' ? listOf(text('')) : type === 'integer' ? count(minimum) : toggle;
}
