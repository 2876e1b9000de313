import {createRequire} from 'node:module';
import type {Ajv, ErrorObject} from 'ajv';
import {invalid, messageOf} from '../settlement/errors.js';
import type {Check, Frame} from '../settlement/facts.js';
import {asString, isObject} from '../wire/shape.js';
import type {StoredSpec} from './spec.js';

type Issue = {
  readonly message: string;
  readonly path?: readonly (PropertyKey | {readonly key: PropertyKey})[] | undefined;
};
type Validation<Output> = {readonly value: Output; readonly issues?: undefined} | {readonly issues: readonly Issue[]};

/** The part of the Standard Schema interface that the bridge uses. zod and valibot implement it. */
export type StandardSchema<Output = unknown> = {
  readonly '~standard': {
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly jsonSchema?: {readonly input: (options: {target: 'draft-07'}) => Frame};
  };
};

export type JsonSchema = Frame & {'~standard'?: never};

export type Validate = (value: unknown) => Check | Promise<Check>;

/** `json` is what the agent is shown. A Standard Schema may be unable to give it. */
export type CompiledSchema = {json?: Frame; draft?: string; validate: Validate};

const MAX_PROBLEMS = 5;

export function compileSchema(schema: JsonSchema | StandardSchema): CompiledSchema {
  try {
    return schema['~standard'] ? fromStandard(schema['~standard']) : fromJson(JSON.parse(JSON.stringify(schema)));
  } catch (error) {
    throw invalid(
      `The schema cannot be used: ${messageOf(error)}. Give a valid JSON Schema: draft 7, 2019-09 or 2020-12.`,
    );
  }
}

/** For a process that has only the stored request. */
export function validatorOf({setup: {schema}, schemaDraft}: StoredSpec): Validate | undefined {
  return schema && (value => compileSchema({...schema, $schema: schemaDraft}).validate(value));
}

function fromStandard(standard: StandardSchema['~standard']): CompiledSchema {
  const {$schema: _draft, ...json} = standard.jsonSchema?.input({target: 'draft-07'}) ?? {};
  return {
    json: standard.jsonSchema && JSON.parse(JSON.stringify(json, closeObjects)),
    async validate(value) {
      const result = await standard.validate(value);
      if (!result.issues) return {value: result.value};
      const pathOf = ({path = []}: Issue): string =>
        path.map(step => `/${String(typeof step === 'object' ? step.key : step)}`).join('');
      return problemOf(result.issues.map(issue => [pathOf(issue), issue.message]));
    },
  };
}

/** These libraries drop unknown keys anyway, and OpenAI refuses an object schema that allows them. */
function closeObjects(_key: string, node: unknown): unknown {
  return isObject(node) && node.type === 'object' && node.properties ? {additionalProperties: false, ...node} : node;
}

function fromJson({$schema: draft, $async: _async, ...json}: Frame): CompiledSchema {
  const dialect = /draft-0\d/.test(asString(draft)) ? 'ajv' : asString(draft).includes('2019-09') ? '2019' : '2020';
  // Loaded here, because it takes longer to load than the rest of the bridge.
  const Validator: typeof Ajv = createRequire(import.meta.url)(`ajv/dist/${dialect}.js`);
  const passes = new Validator({strict: false, validateFormats: false, logger: false}).compile(json);
  const pathOf = ({instancePath, params}: ErrorObject): string =>
    [instancePath, params.missingProperty ?? params.additionalProperty].filter(step => step !== undefined).join('/');
  return {
    json,
    draft: asString(draft) || undefined,
    validate: value =>
      passes(value) ? {value} : problemOf((passes.errors ?? []).map(error => [pathOf(error), error.message])),
  };
}

function problemOf(problems: [path: string, message: string | undefined][]): {problem: string} {
  const shown = problems.slice(0, MAX_PROBLEMS).map(([path, message]) => `at ${path || '/'}: ${message}`);
  return {problem: shown.join('; ')};
}
