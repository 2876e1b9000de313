/** @module-tag portable */
import {Ajv} from 'ajv';
import fc from 'fast-check';
import {expect, test} from 'vitest';
import {z} from 'zod';
import {asStrictOutput, asToolInput} from '../../providers/schema/index.js';
import {Schemas} from '../../src/request/schema.js';
import {cases} from '../fuzz/seed.js';

const string = {type: 'string'};
const object = (properties, required = Object.keys(properties)) => ({type: 'object', properties, required});
const ajv = new Ajv({strict: false, validateSchema: false});
const passes = (schema, value) => ajv.validate(schema, value);

/** OpenAI's published rules for a strict schema, written apart from the code under test. */
function expectStrict(root) {
  const visit = node => {
    expect(Object.keys(node).filter(key => /^(allOf|oneOf|not|if|default|patternProperties)$/.test(key))).toEqual([]);
    if (node.$ref) return expect(Object.keys(node)).toEqual(['$ref']);
    expect(node.type ?? node.anyOf).toBeDefined();
    if ([node.type].flat().includes('object')) {
      expect(node.additionalProperties).toBe(false);
      expect([...node.required].sort()).toEqual(Object.keys(node.properties).sort());
    }
    const named = Object.values({...node.properties, ...node.$defs, ...node.definitions});
    for (const child of [...named, ...(node.anyOf ?? []), ...(node.items ? [node.items] : [])]) visit(child);
  };
  expect(root).toMatchObject({type: 'object'});
  expect(root.anyOf).toBeUndefined();
  visit(root);
}

const tree = {type: 'array', items: {anyOf: [string, {$ref: '#'}]}};
const shape = z.discriminatedUnion('kind', [
  z.object({kind: z.literal('dot'), note: z.string().optional()}),
  z.object({kind: z.literal('line'), note: z.string().nullable()}),
]);

test.each([
  ['an array', {type: 'array', items: string}, {value: ['a']}, ['a']],
  ['a string', string, {value: 'a'}, 'a'],
  ['a list of values', {enum: ['yes', 'no']}, {value: 'no'}, 'no'],
  ['an optional field', object({a: string, b: string}, ['a']), {a: 'x', b: null}, {a: 'x'}],
  ['an optional field that may be null', object({a: {type: ['string', 'null']}}, []), {a: null}, {a: null}],
  ['an optional field with a default', object({a: {...string, default: 'x'}}, []), {a: null}, {}],
  [
    'fields named like keywords',
    object({default: string, properties: string}, []),
    {default: 'x', properties: null},
    {default: 'x'},
  ],
  ['a field named value, in a union', {anyOf: [object({value: string}), string]}, {value: {value: 'x'}}, {value: 'x'}],
  ['a root that refers to itself', tree, {value: ['a', ['b', []]]}, ['a', ['b', []]]],
  [
    'a described reference',
    {type: 'array', items: {$ref: '#/$defs/a%20b', description: 'One'}, $defs: {'a b': object({n: string}, [])}},
    {value: [{n: null}, {n: 'x'}]},
    [{}, {n: 'x'}],
  ],
  [
    "zod's union, where null means two things",
    new Schemas().compile(z.array(shape)).json,
    {
      value: [
        {kind: 'dot', note: null},
        {kind: 'line', note: null},
      ],
    },
    [{kind: 'dot'}, {kind: 'line', note: null}],
  ],
])('%s is made strict, and the answer is given back in its own form', (_, schema, answer, restored) => {
  const adapted = asStrictOutput(schema);
  expectStrict(adapted.schema);
  expect(passes(adapted.schema, answer)).toBe(true);
  expect(JSON.parse(adapted.restore(JSON.stringify(answer)))).toEqual(restored);
  expect(passes(schema, restored)).toBe(true);
});

test.each([
  ['an array of anything', {type: 'array'}],
  ['any object', {type: 'object'}],
  ['anything', {}],
  ['a map', {type: 'object', additionalProperties: string}],
  ['a tuple', {type: 'array', prefixItems: [string], items: false}],
  ['a condition', {...object({a: string}), if: object({a: {const: 'x'}}), else: object({b: string})}],
  ['an intersection', {allOf: [object({a: string}), object({b: string})]}],
  ['a required field that is not described', object({a: string}, ['a', 'b'])],
])('%s cannot be made strict, so it is asked for in words', (_, schema) => {
  const {schema: sent, request, restore} = asStrictOutput(schema);
  expect(sent).toBeUndefined();
  expect(request).toContain(JSON.stringify(schema));
  expect(restore('{"value": null}')).toBe('{"value": null}');
});

test('a strict schema goes as it is, and so does an answer that needs no change', () => {
  const schema = {...object({a: {type: ['string', 'null'], description: 'A'}}), additionalProperties: false};
  const adapted = asStrictOutput(schema);
  expect(adapted.schema).toEqual(schema);
  for (const text of ['{ "a": null }', 'No JSON', '']) expect(adapted.restore(text)).toBe(text);
  expect(asStrictOutput({type: 'array', items: string}).restore('[ "a" ]')).toBe('[ "a" ]');
});

test("a tool's input needs only an object at its root", () => {
  const loose = object({a: {}}, []);
  expect(asToolInput(loose).schema).toEqual(loose);
  for (const [schema, value] of [
    [{type: 'array'}, [1, null]],
    [tree, [['a']]],
    [{oneOf: [loose, string]}, {a: null}],
  ]) {
    const adapted = asToolInput(schema);
    expect(adapted.schema).toMatchObject({type: 'object', required: ['value']});
    expect([passes(adapted.schema, {value}), passes(adapted.schema, {value: 1})]).toEqual([true, false]);
    expect(JSON.parse(adapted.restore(JSON.stringify({value})))).toEqual(value);
  }
});

test('a deep answer to a schema that refers to itself in two ways is restored', () => {
  const link = () => object({next: {$ref: '#/$defs/link'}}, []);
  const adapted = asStrictOutput({...link(), $defs: {link: {anyOf: [link(), link()]}}});
  const nested = end => `${'{"next":'.repeat(60)}${end}${'}'.repeat(60)}`;
  expect(adapted.restore(nested('{"next":null}'))).toBe(nested('{}'));
});

test('whatever a model may answer to the strict form fits the original', () => {
  const {schema: schemas} = fc.letrec(tie => ({
    schema: fc.oneof(
      {maxDepth: 3},
      fc.constantFrom(string, {type: ['number', 'null']}, {enum: ['a', 1]}),
      tie('schema').map(items => ({type: 'array', items})),
      fc
        .dictionary(fc.constantFrom('a', 'value', 'type'), tie('schema'), {minKeys: 1, noNullPrototype: true})
        .chain(fields => fc.subarray(Object.keys(fields)).map(required => object(fields, required))),
    ),
  }));
  const answersTo = node => {
    if (node.anyOf) return fc.oneof(...node.anyOf.map(answersTo));
    if (node.enum) return fc.constantFrom(...node.enum);
    if (node.items) return fc.array(answersTo(node.items), {maxLength: 2});
    if (!node.properties)
      return fc.constantFrom(...[node.type].flat().map(type => ({string: 's', number: 1})[type] ?? null));
    return fc.record(
      Object.fromEntries(Object.entries(node.properties).map(([name, each]) => [name, answersTo(each)])),
    );
  };
  const pairs = schemas.chain(schema => fc.tuple(fc.constant(schema), answersTo(asStrictOutput(schema).schema)));
  fc.assert(
    fc.property(pairs, ([schema, answer]) => {
      const adapted = asStrictOutput(schema);
      expectStrict(adapted.schema);
      expect(passes(schema, JSON.parse(adapted.restore(JSON.stringify(answer))))).toBe(true);
    }),
    cases(100),
  );
});
