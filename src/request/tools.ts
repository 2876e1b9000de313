import {invalid, messageOf} from '../base/errors.js';
import {type AskedSetup, TOOL_SERVER} from '../contract.js';
import type {Frame} from '../outcome/facts.js';
import {isObject} from '../wire/shape.js';
import type {JsonSchema, Schemas, StandardSchema, Validator} from './schema.js';
import {refuseMistakenSchema} from './schema-mistakes.js';
import {callback, check, duration, refuseUnknownKeys, text} from './value-types.js';

/** A function of the host that the model may call. */
export type Tool<Input = unknown> = {
  /** Tells the model what it is for. */
  description: string;
  /** Of an object. The model's input is checked against it before `run` is called. */
  input: JsonSchema | StandardSchema<Input>;
  /** Default: one minute. */
  timeoutMs?: number;
  /** Gives text, a value for JSON, the bytes of a picture, or a list of texts and pictures. The signal aborts when that is no longer wanted. */
  run(input: Input, context: {signal: AbortSignal}): unknown;
};

/** By name. Each function's input has the type of its own schema. */
export type Tools<Inputs = Record<string, unknown>> = {[Name in keyof Inputs]: Tool<Inputs[Name]>};

/** What of each tool is no data. */
export type Functions = Map<string, {tool: Tool; validator: Validator}>;

const USUAL_TOOL_MS = 60_000;
/** A model's service takes 64 characters, and the agent puts the server's name before it. */
const NAME = /^(?!.*__)[a-z][\w-]{0,47}$/i;

/** Takes the request's `tools` apart, into what the model is shown and what runs. */
export function checkTools(
  given: Tools,
  servers: Frame | undefined,
  schemas: Schemas,
): {tools: NonNullable<AskedSetup['tools']>; functions: Functions} {
  if (servers && TOOL_SERVER in servers)
    throw invalid(`The agent gets \`tools\` from an MCP server named "${TOOL_SERVER}". Rename yours.`);
  const checked = Object.entries(given).map(([name, tool]) => ({name, tool, ...checkTool(name, tool, schemas)}));
  const shown = checked.map(({name, input, tool: {description, timeoutMs = USUAL_TOOL_MS}}) => [
    name,
    {description, input, timeoutMs},
  ]);
  return {tools: Object.fromEntries(shown), functions: new Map(checked.map(each => [each.name, each]))};
}

function checkTool(name: string, tool: Tool, schemas: Schemas): {input: Frame; validator: Validator} {
  const place = `tools.${name}`;
  if (!NAME.test(name))
    throw invalid(`The tool ${JSON.stringify(name)} needs a name of up to 48 letters, digits, "-" and single "_".`);
  if (!isObject(tool)) throw invalid(`\`${place}\` must be an object with \`description\`, \`input\` and \`run\`.`);
  refuseUnknownKeys(`\`${place}\``, tool, ['description', 'input', 'timeoutMs', 'run']);
  check(`${place}.description`, text('TEXT'), tool.description ?? null);
  check(`${place}.run`, callback, tool.run ?? null);
  check(`${place}.timeoutMs`, duration, tool.timeoutMs);
  try {
    return inputOf(tool.input, schemas);
  } catch (error) {
    throw invalid(`\`${place}.input\` cannot be used. ${messageOf(error)}`);
  }
}

function inputOf(schema: Tool['input'], schemas: Schemas): {input: Frame; validator: Validator} {
  if (!(schema instanceof Object)) throw new Error('Give a JSON Schema or a Standard Schema of an object.');
  if (!schema['~standard']) refuseMistakenSchema(schema);
  const {json, validator} = schemas.compile(schema);
  if (!json) throw new Error('It gives no JSON Schema for the model. Wrap a valibot schema in toStandardJsonSchema().');
  if ((json.type ?? 'object') !== 'object')
    throw new Error("A tool's input is an object. Make this one of its fields.");
  return {input: {type: 'object', ...json}, validator};
}
