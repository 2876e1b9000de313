// The inputs of the tools for models, as properties of a JSON Schema. Grants are the operator's alone, and are not among them.
import type {Provider} from '../../index.js';
import {EFFORTS} from '../../request/options.js';
import {PARTS} from './outcome-reply.js';

export type Property = {
  type: 'string' | 'array' | 'boolean' | 'integer' | 'object';
  description?: string;
  enum?: string[];
  items?: {type: 'string'};
  minimum?: number;
  additionalProperties?: boolean;
};
export type Properties = Record<string, Property>;

export const ID: Property = {type: 'string', description: 'The id of the call, from an earlier result.'};
export const OFFSET: Property = {type: 'integer', minimum: 0, description: 'Where to go on, as the last page said.'};
export const PART: Property = {
  type: 'string',
  enum: [...PARTS],
  description: '"details" gives all but the answer, as JSON text.',
};

/** What a model may choose for a call of this agent, in MCP and in dsh. */
export function taskInputsOf({supports, efforts = EFFORTS}: Provider): Properties {
  const resume: Property = {
    type: 'string',
    description: 'A sessionId to go on with. After a call of yours, use subagent_continue.',
  };
  const effort: Property = {
    type: 'string',
    enum: [...efforts],
    description: 'How hard it thinks. Leave it out for the default.',
  };
  const images: Property = {
    type: 'array',
    items: {type: 'string'},
    description: 'Paths of pictures to send with the prompt.',
  };
  return {
    prompt: {type: 'string', description: 'The whole task. The agent sees nothing of this conversation.'},
    worktree: {
      type: 'boolean',
      description: "Work in a copy of the repository, so that the user's folder stays as it is.",
    },
    workOf: {
      type: 'string',
      description:
        "To have another call's work reviewed: that call's id. This agent then reads that call's copy, and is given its patch.",
    },
    ...(supports.includes('resume') && {resume}),
    ...(supports.includes('effort') && {effort}),
    ...(supports.includes('images') && {images}),
  };
}
