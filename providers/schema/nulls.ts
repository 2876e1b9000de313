import {asObject, asObjects, asString, type Frame} from '../../src/provider.js';
import {isFrame, listOf} from './subschemas.js';

/** Leaves out each null that stands for an optional field. A null that `root` itself allows there stays. */
export function withoutAddedNulls(answer: unknown, root: Frame): unknown {
  /** The plain schemas that a node stands for, through references and alternatives. */
  function formsOf(node: Frame, seen = new Set<Frame>()): Frame[] {
    if (seen.has(node)) return [];
    seen.add(node);
    if ('$ref' in node) return formsOf(targetOf(asString(node.$ref), root), seen);
    const alternatives = asObjects(node.anyOf ?? node.oneOf);
    return alternatives.length > 0 ? alternatives.flatMap(each => formsOf(each, seen)) : [node];
  }

  function clean(value: unknown, nodes: unknown[]): unknown {
    if (typeof value !== 'object' || value === null) return value;
    // Each once, or the alternatives of a schema that refers to itself would double with each level of the answer.
    const seen = new Set<Frame>();
    const forms = asObjects(nodes).flatMap(node => formsOf(node, seen));
    if (Array.isArray(value)) {
      const items = forms.map(form => form.items);
      return value.map(item => clean(item, items));
    }
    const fitting = forms.filter(form => fits(value as Frame, form));
    const entries = Object.entries(value).flatMap(([name, field]) => {
      const schemas = fitting.map(({properties}) => asObject(properties)[name]);
      const isAdded =
        field === null &&
        fitting.some(({required}) => !listOf(required).includes(name)) &&
        !asObjects(schemas).some(schema => formsOf(schema).some(allowsNull));
      return isAdded ? [] : [[name, clean(field, schemas)]];
    });
    return Object.fromEntries(entries);
  }

  return clean(answer, [root]);
}

/** Tells the alternatives of a union apart, by their fields and by their fixed values. */
function fits(value: Frame, {properties}: Frame): boolean {
  return Object.entries(value).every(([name, field]) => {
    const schema = asObject(properties)[name];
    return isFrame(schema) && (field === null || isAmongValues(field, schema));
  });
}

function isAmongValues(value: unknown, schema: Frame): boolean {
  if (value instanceof Object) return true;
  return 'const' in schema ? schema.const === value : !Array.isArray(schema.enum) || schema.enum.includes(value);
}

function allowsNull(schema: Frame): boolean {
  return (schema.type === undefined || listOf(schema.type).includes('null')) && isAmongValues(null, schema);
}

function targetOf(pointer: string, root: Frame): Frame {
  const steps = decodeURIComponent(pointer).split('/').slice(1);
  return steps.reduce((node, step) => asObject(node[step.replaceAll('~1', '/').replaceAll('~0', '~')]), root);
}
