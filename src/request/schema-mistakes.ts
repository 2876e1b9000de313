import {invalid} from '../base/errors.js';
import type {Frame} from '../outcome/facts.js';
import {asObject, isObject} from '../wire/shape.js';

/** The keywords that narrow an answer. `items` is not among them, since many a sample has a field of that name. */
const CHECKING = [
  'type enum const $ref $dynamicRef anyOf oneOf allOf not if',
  'properties required additionalProperties patternProperties propertyNames minProperties maxProperties',
  'prefixItems contains minItems maxItems uniqueItems pattern minLength maxLength',
  'minimum maximum exclusiveMinimum exclusiveMaximum multipleOf',
].flatMap(line => line.split(' '));
/** Where the vendors' APIs keep the schema, in a response format or a tool. */
const WRAPPERS = [
  'json_schema.schema',
  'format.schema',
  'function.parameters',
  'schema',
  'input_schema',
  'inputSchema',
  'parameters',
];

/** JSON Schema ignores keys that it does not know, so every answer would pass a wrapper around a schema, or a sample answer. */
export function refuseMistakenSchema(given: Frame): void {
  const keys = Object.keys(given).filter(key => !['$schema', '$id', '$comment'].includes(key));
  const isOfApi = given.type === 'json_schema' || given.type === 'function';
  const checks = keys.some(key => CHECKING.includes(key)) || asObject(given.items).type !== undefined;
  if (keys.length === 0 || (checks && !isOfApi)) return;
  const inner = WRAPPERS.find(path =>
    isObject(path.split('.').reduce<unknown>((part, key) => asObject(part)[key], given)),
  );
  throw invalid(
    inner
      ? `The schema is an API's wrapper around one, and would not check the answer. Pass only what it has under "${inner}".`
      : 'The schema has no "type", so it would not check the answer. If it is a sample answer, describe it instead, as in {"type": "object", "properties": {"approved": {"type": "boolean"}}, "required": ["approved"]}. For any JSON, pass {}.',
  );
}
