/** @module-tag portable */

import {randomUUID} from 'node:crypto';
import {toStandardJsonSchema} from '@valibot/to-json-schema';
import * as v from 'valibot';
import {expect, onTestFinished, test, vi} from 'vitest';
import {z} from 'zod';
import {Schemas} from '../../src/request/schema.js';
import {refuseMistakenSchema} from '../../src/request/schema-mistakes.js';
import {processesWith} from '../../tools/machine.js';
import {PATIENCE} from '../rig/processes.js';
import {nextEvent, standIn} from '../rig/stand-in.js';

const json = {type: 'object', properties: {list: {type: 'array', items: {type: 'number'}}}, required: ['list']};
const valibot = v.object({list: v.array(v.number())});
const schemas = {
  'JSON Schema': json,
  'draft 7': {$schema: 'http://json-schema.org/draft-07/schema#', ...json},
  zod: z.object({list: z.array(z.number())}),
  valibot,
  'valibot with JSON Schema': toStandardJsonSchema(valibot),
};

// The fixture reads each line of the prompt as an order.
const start = (answer, schema, options = {}) =>
  standIn('turn/obeys').start({provider: 'codex', prompt: `say ${answer}`, schema, ...options});

test.each(Object.entries(schemas))(
  '%s: an answer that meets it is structured, and a miss names the path',
  async (_, schema) => {
    expect(await start('{"list": [1]}', schema).outcome).toMatchObject({ok: true, structured: {list: [1]}});
    const call = start('{"list": [1, "x"]}', schema);
    expect((await nextEvent(call, 'turn')).turn).toBe('failed');
    const missed = await call.outcome;
    expect(missed).toMatchObject({turn: 'failed', text: '{"list": [1, "x"]}', error: {code: 'OUTPUT_INVALID'}});
    expect(missed.error.message).toContain('at /list/1:');
    expect(missed).not.toHaveProperty('structured');
  },
);

test('prose is no answer to a schema', async () => {
  expect((await start('Sure!', json).outcome).error.message).toMatch(/not JSON/);
});

test.each([
  ['throws', () => Promise.reject(new Error('broken')), /broken/],
  ['never ends', () => new Promise(() => {}), /did not finish/],
])('a validator that %s costs the verdict, not the answer', async (_, validate, message) => {
  const outcome = await start('1', {'~standard': {validate}}, {teardownMs: 1500}).outcome;
  expect(outcome).toMatchObject({text: '1', error: {code: 'OUTPUT_INVALID', message: expect.stringMatching(message)}});
});

test('a schema that is wrong in itself is refused at once', () => {
  expect(() => start('1', {type: 'objekt'})).toThrow(/schema cannot be used.*type/);
  expect(() => start('1', {$ref: 'other.json'})).toThrow(/resolve reference/);
});

test('the agent is shown a closed JSON Schema for a zod object', () => {
  expect(new Schemas().compile(schemas.zod).json).toEqual({...json, additionalProperties: false});
});

test('a pattern that never ends is OUTPUT_INVALID, and its check ends too', {tags: 'procfs'}, async () => {
  const answer = '"This is a plain sentence of some length that ends in a mark!"';
  const schema = {type: 'string', pattern: '^([A-Za-z0-9]+ ?)*$'};
  const bridge = standIn('turn/obeys');
  const run = (text, teardownMs) => bridge.run({provider: 'codex', prompt: `say ${text}`, schema, teardownMs});
  vi.stubEnv('TEST_SCHEMA', randomUUID());
  onTestFinished(() => vi.unstubAllEnvs());
  const checkers = () =>
    processesWith(`TEST_SCHEMA=${process.env.TEST_SCHEMA}`).filter(({command}) => command.includes('schema-check'));

  const ending = run(answer, 3000);
  await vi.waitFor(() => expect(checkers()).not.toEqual([]), PATIENCE);

  expect(await ending).toMatchObject({
    text: answer,
    error: {code: 'OUTPUT_INVALID', message: expect.stringContaining('not finish')},
  });
  await vi.waitFor(() => expect(checkers()).toEqual([]), PATIENCE);
  // A check that is merely slow gets its verdict from that process.
  expect((await run(`"${'a'.repeat(24)}!"`, 40_000)).error.message).toContain('must match pattern');
  expect(await run('"Fine"', 40_000)).toMatchObject({ok: true, structured: 'Fine'});
});

test.each([
  [{name: 'review', strict: true, schema: json}, 'under "schema"'],
  [{type: 'json_schema', json_schema: {name: 'review', schema: json}}, 'under "json_schema.schema"'],
  [{name: 'review', description: 'A review', input_schema: json}, 'under "input_schema"'],
  [{type: 'function', name: 'review', parameters: json}, 'under "parameters"'],
  [{approved: true, problems: ['One']}, 'sample answer'],
  [{title: 'A title', description: 'Some words', maxScore: 5, items: {id: 1}}, 'sample answer'],
  [{approved: {type: 'boolean'}}, 'sample answer'],
  [{$defs: {review: json}}, 'has no "type"'],
])('%j would check nothing, and is refused with the fix', (schema, fix) => {
  expect(() => start('1', schema)).toThrow(fix);
});

test.each([
  {},
  {enum: [1]},
  {minimum: 1},
  {$ref: '#/$defs/n', $defs: {n: {type: 'number'}}},
  {type: 'number', 'x-unit': 'm'},
])('%j is a schema', schema => {
  expect(() => refuseMistakenSchema(schema)).not.toThrow();
});
