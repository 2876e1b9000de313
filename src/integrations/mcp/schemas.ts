// A reply that misses its schema is lost, and a journal may hold the outcomes of a later release.
// So every object of a reply is open to more fields, and only `kind` and `turn`, which never grow, list their values.

import {fromJsonSchema, type JsonSchemaType} from '@modelcontextprotocol/server';
import type {Outcome} from '../../outcome/outcome.js';
import type {ToolKind} from '../tools/index.js';

type Properties = Record<string, JsonSchemaType>;

const STRING: JsonSchemaType = {type: 'string'};
const NUMBER: JsonSchemaType = {type: 'number'};
const object = (properties: Properties): JsonSchemaType => ({type: 'object', properties});
const listOf = (items: JsonSchemaType): JsonSchemaType => ({type: 'array', items});

const ID: JsonSchemaType = {type: 'string', description: 'The id of the call.'};

const ERROR: JsonSchemaType = {
  description: 'Why the call is not ok. Alone, why the request was refused.',
  required: ['code', 'message'],
  ...object({
    code: STRING,
    message: STRING,
    reason: STRING,
    retryAt: {type: 'string', description: 'The ISO time at which a limit resets.'},
  }),
};

const OUTCOME = {
  text: {type: 'string', description: 'The answer, or else all that the agent had written. See nextOffset.'},
  structured: {
    description: "The answer as a value, if it met the request's schema.",
    anyOf: (['object', 'array', 'string', 'number', 'boolean', 'null'] as const).map(type => ({type})),
  },
  ok: {type: 'boolean', description: 'The agent finished, and no process of it is left.'},
  error: ERROR,
  warnings: listOf(STRING),
  denials: listOf(
    object({
      tool: STRING,
      detail: STRING,
      grant: {
        type: 'string',
        description: 'The flags that would have allowed it. Only the user can give them to this server.',
      },
    }),
  ),
  id: ID,
  provider: STRING,
  sessionId: {type: 'string', description: "The agent's own name for the conversation."},
  kind: {type: 'string', enum: ['result', 'timeout', 'teardown-failure']},
  turn: {type: 'string', enum: ['completed', 'failed', 'cancelled', 'timed-out']},
  changedFiles: listOf(STRING),
  changes: {
    description: "subagent_diff gives their patch. With a worktree, they are not yet in the user's folder.",
    ...object({
      files: listOf(object({path: STRING, status: STRING, added: NUMBER, removed: NUMBER})),
      worktree: STRING,
    }),
  },
  check: object({command: STRING, ok: {type: 'boolean'}, outputTail: STRING}),
  review: object({
    ok: {type: 'boolean', description: 'Every reviewer has answered, and no finding blocks.'},
    findings: listOf(object({severity: STRING, path: STRING, title: STRING, detail: STRING, reviewer: STRING})),
  }),
  landed: object({branch: STRING, commit: STRING}),
  usage: object({inputTokens: NUMBER, outputTokens: NUMBER, cachedTokens: NUMBER, costUsd: NUMBER}),
  paidBy: STRING,
  attempts: listOf({type: 'object'}),
  timings: object({totalMs: NUMBER}),
  process: {description: 'Absent if ok and without warnings.', ...object({range: STRING, stderrTail: STRING})},
} satisfies Record<Exclude<keyof Outcome, 'rounds'>, JsonSchemaType>;

const NEXT: JsonSchemaType = {type: 'string', description: 'What to do now.'};

const PROGRESS: Properties = {
  state: {type: 'string', description: '"running" while there is no outcome yet.'},
  next: NEXT,
  nextOffset: {type: 'number', description: 'The text goes on: pass this to subagent_wait as offset.'},
  shortened: {description: 'The fields that are cut or left out here.', ...listOf(STRING)},
};

/** Each list names the fields that one form of the reply always has. Any reply may be a refusal instead. */
function reply(properties: Properties, ...forms: string[][]): ReturnType<typeof fromJsonSchema> {
  const anyOf = [...forms, ['error']].map(required => ({required}));
  return fromJsonSchema({...object(properties), anyOf});
}

const CALL_REPLY = reply({...OUTCOME, ...PROGRESS}, ['text', 'ok', 'id', 'kind', 'turn'], ['id', 'state']);

const STEER_REPLY = reply(
  {id: ID, steered: {type: 'boolean', description: 'False if the turn was already over.'}, error: ERROR},
  ['id', 'steered'],
);

const LIST_REPLY = reply(
  {
    calls: listOf(
      object({id: ID, provider: STRING, prompt: STRING, startedAt: STRING, state: STRING, ok: {type: 'boolean'}}),
    ),
    error: ERROR,
  },
  ['calls'],
);

const DIFF_REPLY = reply(
  {
    id: ID,
    next: NEXT,
    patch: STRING,
    nextOffset: {type: 'number', description: 'The patch goes on from here.'},
    warnings: listOf(STRING),
    error: ERROR,
  },
  ['patch'],
);

const APPLY_REPLY = reply(
  {
    ok: {type: 'boolean'},
    files: listOf(STRING),
    conflicts: listOf(STRING),
    fileCount: {type: 'number', description: 'How many there are, if the list is shortened.'},
    warnings: listOf(STRING),
    error: ERROR,
  },
  ['ok', 'files', 'conflicts'],
);

export const REPLIES: Record<ToolKind, ReturnType<typeof fromJsonSchema>> = {
  task: CALL_REPLY,
  continue: CALL_REPLY,
  review: CALL_REPLY,
  wait: CALL_REPLY,
  cancel: CALL_REPLY,
  steer: STEER_REPLY,
  list: LIST_REPLY,
  diff: DIFF_REPLY,
  apply: APPLY_REPLY,
};

/** Closed to other keys, so that nothing unlisted can reach a request. */
export function inputSchemaOf<Value>(
  properties: Properties,
  required: string[],
): ReturnType<typeof fromJsonSchema<Value>> {
  return fromJsonSchema<Value>({type: 'object', properties, required, additionalProperties: false});
}
