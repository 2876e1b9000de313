import {asObject, type Frame} from '../../src/provider.js';
import {isFrame, listOf, mapSubschemas, mapValues} from './subschemas.js';

/** What OpenAI's strict schemas take. */
const KEYWORDS = new Set([
  ...['type', 'enum', 'const', 'anyOf', '$ref', '$defs', 'definitions', 'title', 'description'],
  ...['properties', 'required', 'additionalProperties', 'items', 'minItems', 'maxItems'],
  ...['pattern', 'format', 'minLength', 'maxLength'],
  ...['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'],
]);
const FORMATS = new Set(['date-time', 'time', 'date', 'duration', 'email', 'hostname', 'ipv4', 'ipv6', 'uuid']);
/** These allow and forbid nothing. */
const REMARKS = /^(?:default|examples|deprecated|readOnly|writeOnly|\$comment|\$id|\$schema|x-.*)$/;
const MAX_DEPTH = 10;

/**
 * The schema with every object closed and every field required; an optional field may be null instead.
 * `undefined` if that would lose part of its meaning, as with a map, a tuple or a condition.
 */
export function strictOf(schema: Frame): Frame | undefined {
  let isExpressible = true;
  const convert = (node: Frame, depth: number): Frame => {
    const own = Object.fromEntries(Object.entries(node).filter(([keyword, value]) => !isRemark(keyword, value)));
    const plain = withAlternatives(own);
    isExpressible &&= depth <= MAX_DEPTH && canExpress(plain);
    const inner = mapSubschemas(plain, child => convert(child, depth + ('type' in plain ? 1 : 0)));
    return listOf(plain.type).includes('object') ? closed(inner) : typed(inner);
  };
  const strict = convert(schema, 1);
  return isExpressible ? strict : undefined;
}

function isRemark(keyword: string, value: unknown): boolean {
  return REMARKS.test(keyword) || (keyword === 'format' && !FORMATS.has(value as string));
}

/** `anyOf` is the one way to combine schemas there, or to describe a reference. The bridge's own check is still exact. */
function withAlternatives(node: Frame): Frame {
  const {oneOf, allOf, $ref, ...rest} = node;
  if ([oneOf, allOf, $ref, rest.anyOf].filter(Boolean).length !== 1) return node;
  if (oneOf || listOf(allOf).length === 1) return {...rest, anyOf: oneOf ?? allOf};
  return $ref && Object.keys(rest).length > 0 ? {...rest, anyOf: [{$ref}]} : node;
}

function canExpress(node: Frame): boolean {
  const {type, $ref, anyOf, properties, required, additionalProperties, items} = node;
  if (!Object.keys(node).every(keyword => KEYWORDS.has(keyword))) return false;
  if ($ref !== undefined) {
    return Object.keys(node).length === 1 && /^#(?:\/(?:\$defs|definitions)\/[^/]+)?$/.test($ref as string);
  }
  if (anyOf !== undefined) return type === undefined && properties === undefined && listOf(anyOf).every(isFrame);
  if (type === undefined) return valuesOf(node).length > 0 && !valuesOf(node).some(value => value instanceof Object);
  if (listOf(type).includes('array') && !isFrame(items)) return false;
  if (!listOf(type).includes('object')) return true;
  const fields = asObject(properties);
  // An object that lists no field is a map, unless it is closed.
  const isClosed =
    additionalProperties === false || (additionalProperties === undefined && Object.keys(fields).length > 0);
  const listsRequired = listOf(required).every(name => Object.hasOwn(fields, name as string));
  return isClosed && listsRequired && Object.values(fields).every(isFrame);
}

function closed(node: Frame): Frame {
  const required = listOf(node.required);
  const properties = mapValues(asObject(node.properties), (field, name) =>
    required.includes(name) ? field : {anyOf: [field, {type: 'null'}]},
  );
  const names = new Set([...required, ...Object.keys(properties)]);
  return {...node, properties, required: [...names], additionalProperties: false};
}

/** The service wants a type beside a list of values. */
function typed(node: Frame): Frame {
  const types = [...new Set(valuesOf(node).map(value => (value === null ? 'null' : typeof value)))];
  return 'type' in node || types.length === 0 ? node : {type: types.length === 1 ? types[0] : types, ...node};
}

function valuesOf(node: Frame): unknown[] {
  return 'const' in node ? [node.const] : listOf(node.enum);
}
