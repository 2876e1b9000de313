import {asObject, type Frame} from '../../src/provider.js';

/** Keywords that hold schemas by name. The names are the user's, and can look like keywords. */
const BY_NAME = new Set(['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions']);
/** Keywords that hold one schema, or a list of them. */
const NESTED = new Set([
  ...['items', 'prefixItems', 'additionalItems', 'unevaluatedItems', 'contains'],
  ...['additionalProperties', 'unevaluatedProperties', 'propertyNames'],
  ...['anyOf', 'oneOf', 'allOf', 'not', 'if', 'then', 'else'],
]);

export function isFrame(value: unknown): value is Frame {
  return asObject(value) === value;
}

export function mapValues(object: Frame, change: (value: unknown, key: string) => unknown): Frame {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

/** A copy of `schema` in which `change` has been applied to each schema directly inside it. */
export function mapSubschemas(schema: Frame, change: (subschema: Frame) => Frame): Frame {
  const each = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(each);
    return isFrame(value) ? change(value) : value;
  };
  return mapValues(schema, (value, keyword) => {
    if (BY_NAME.has(keyword)) return mapValues(asObject(value), each);
    return NESTED.has(keyword) ? each(value) : value;
  });
}

export function listOf(value: unknown): unknown[] {
  return value === undefined ? [] : [value].flat();
}
