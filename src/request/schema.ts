import {type Context, createContext, runInContext} from 'node:vm';
import type {Ajv, ErrorObject} from 'ajv';
import {BridgeError, errnoOf, invalid, messageOf} from '../base/errors.js';
import type {AnswerCheck, Frame} from '../outcome/facts.js';
import {ownDependency} from '../own-files.js';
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

/** The caller's own code, or a JSON Schema. A check against that can take for ever, so each has a time limit. */
export type Validator =
  | {standard(value: unknown): Promise<AnswerCheck>}
  | {
      /** With its `$schema`. */
      json: Frame;
      /** Its latest check ran out of time, so the next gets less where it holds others up. */
      isSlow?: boolean;
      /** Gives `undefined` if the time has run out. It blocks until then. */
      within(ms: number, value: unknown): AnswerCheck | undefined;
    };

/** `json` is what the agent is shown. A Standard Schema may be unable to give it. */
export type CompiledSchema = {json?: Frame; draft?: string; validator: Validator};

const MAX_PROBLEMS = 5;
/** A schema that takes longer is not refused: its check finds out what is wrong with it, in a process of its own. */
const COMPILE_MS = 150;
const KEPT_SCHEMAS = 64;
const AJV_OPTIONS = {strict: false, validateFormats: false, logger: false} as const;

/** Compiles one bridge's schemas. It remembers the latest, since a queue tends to repeat one. */
export class Schemas {
  readonly #compileMs: number;
  readonly #compiled = new Map<string, CompiledSchema>();
  /** By dialect. Each has compiled the schema of schemas, which takes longer than most others do. */
  readonly #judges = new Map<string, Ajv>();
  /** Only a script can be broken off, and making its context takes longer than most checks. */
  #context: Context | undefined;

  constructor(compileMs = COMPILE_MS) {
    this.#compileMs = compileMs;
  }

  compile(schema: JsonSchema | StandardSchema): CompiledSchema {
    try {
      if (schema['~standard']) return fromStandard(schema['~standard']);
      const text = JSON.stringify(schema);
      const compiled = this.#compiled.get(text) ?? this.#fromJson(JSON.parse(text));
      if (this.#compiled.size >= KEPT_SCHEMAS) this.#compiled.clear();
      this.#compiled.set(text, compiled);
      return compiled;
    } catch (error) {
      if (error instanceof BridgeError) throw new BridgeError(error.code, `${error.message}.`);
      throw invalid(
        `The schema cannot be used: ${messageOf(error)}. Give a valid JSON Schema: draft 7, 2019-09 or 2020-12.`,
      );
    }
  }

  #fromJson({$schema: draft, $async: _async, ...json}: Frame): CompiledSchema {
    const dialect = /draft-0\d/.test(asString(draft)) ? 'ajv' : asString(draft).includes('2019-09') ? '2019' : '2020';
    // Loaded here, because it takes longer to load than the rest of the bridge.
    const Compiler = ownDependency<typeof Ajv>(`ajv/dist/${dialect}.js`);
    const judge = this.#judges.get(dialect) ?? new Compiler(AJV_OPTIONS);
    this.#judges.set(dialect, judge);
    void judge.validateSchema({});
    this.#context ??= createContext();
    const context = this.#context;
    const passes = limited(context, this.#compileMs, () => {
      void judge.validateSchema(json, true);
      return new Compiler({...AJV_OPTIONS, validateSchema: false}).compile(json);
    });
    const within = (ms: number, value: unknown): AnswerCheck | undefined => {
      const isValid = passes && limited(context, ms, () => passes(value));
      if (isValid === undefined) return undefined;
      return isValid ? {value} : problemOf((passes?.errors ?? []).map(error => [pathOf(error), error.message]));
    };
    return {json, draft: asString(draft) || undefined, validator: {json: {...json, $schema: draft}, within}};
  }
}

/** For a process that has only the stored request. It compiles nothing until there is an answer. */
export function validatorOf({setup: {schema}, schemaDraft}: StoredSpec): Validator | undefined {
  const json = schema && {...schema, $schema: schemaDraft};
  const within = (ms: number, value: unknown): AnswerCheck | undefined => {
    const {validator} = new Schemas().compile(json ?? {});
    return 'within' in validator ? validator.within(ms, value) : undefined;
  };
  return json && {json, within};
}

/** The value of `work`, or `undefined` if it had to be broken off. A process that hardly ran in that time tries again. */
function limited<T>(context: Context, ms: number, work: () => T, triesLeft = 3): T | undefined {
  const before = process.cpuUsage();
  context.work = work;
  try {
    return runInContext('work()', context, {timeout: Math.max(1, Math.ceil(ms))});
  } catch (error) {
    if (errnoOf(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    const {user, system} = process.cpuUsage(before);
    const wasStarved = ms <= COMPILE_MS && (user + system) / 1000 < ms / 3;
    return wasStarved && triesLeft > 1 ? limited(context, ms, work, triesLeft - 1) : undefined;
  } finally {
    context.work = undefined;
  }
}

function pathOf({instancePath, params}: ErrorObject): string {
  return [instancePath, params.missingProperty ?? params.additionalProperty]
    .filter(step => step !== undefined)
    .join('/');
}

function fromStandard(standard: StandardSchema['~standard']): CompiledSchema {
  const {$schema: _draft, ...json} = standard.jsonSchema?.input({target: 'draft-07'}) ?? {};
  async function check(value: unknown): Promise<AnswerCheck> {
    const result = await standard.validate(value);
    if (!result.issues) return {value: result.value};
    const placeOf = ({path = []}: Issue): string =>
      path.map(step => `/${String(typeof step === 'object' ? step.key : step)}`).join('');
    return problemOf(result.issues.map(issue => [placeOf(issue), issue.message]));
  }
  return {json: standard.jsonSchema && JSON.parse(JSON.stringify(json, closeObjects)), validator: {standard: check}};
}

/** These libraries drop unknown keys anyway, and OpenAI refuses an object schema that allows them. */
function closeObjects(_key: string, node: unknown): unknown {
  return isObject(node) && node.type === 'object' && node.properties ? {additionalProperties: false, ...node} : node;
}

function problemOf(problems: [path: string, message: string | undefined][]): {problem: string} {
  const shown = problems.slice(0, MAX_PROBLEMS).map(([path, message]) => `at ${path || '/'}: ${message}`);
  return {problem: shown.join('; ')};
}
