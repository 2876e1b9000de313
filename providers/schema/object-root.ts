import type {Frame} from '../../src/provider.js';
import {mapSubschemas} from './subschemas.js';

/** The one field of the object that is put around any other root. */
export const VALUE = 'value';

const NOT_AT_THE_ROOT = ['anyOf', 'oneOf', 'allOf', 'enum', 'const', 'not', '$ref'];

export function hasObjectRoot(schema: Frame): boolean {
  return schema.type === 'object' && !NOT_AT_THE_ROOT.some(keyword => keyword in schema);
}

/** Definitions stay at the root, the only place where OpenAI looks for them. */
export function wrapped({$id: _id, ...schema}: Frame): Frame {
  let refersToRoot = false;
  const repointed = (node: Frame): Frame => {
    const inner = mapSubschemas(node, repointed);
    const {$ref} = node;
    if (typeof $ref !== 'string' || !/^#(?:$|\/(?!\$defs\/|definitions\/))/.test($ref)) return inner;
    refersToRoot = true;
    return {...inner, $ref: `#/$defs/${ROOT}${$ref.slice(1)}`};
  };
  const {$defs, definitions, ...root} = repointed(schema);
  const allDefs = refersToRoot ? {...($defs as Frame), [ROOT]: root} : $defs;
  return {
    type: 'object',
    properties: {[VALUE]: refersToRoot ? {$ref: `#/$defs/${ROOT}`} : root},
    required: [VALUE],
    additionalProperties: false,
    ...(allDefs !== undefined && {$defs: allDefs}),
    ...(definitions !== undefined && {definitions}),
  };
}

const ROOT = 'whole_answer';
