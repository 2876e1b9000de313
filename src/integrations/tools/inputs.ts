// The inputs of the tools for models, as properties of a JSON Schema. Grants are the operator's alone, and are not among them.
import type {Provider} from '../../index.js';
import {EFFORTS} from '../../request/value-types.js';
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

export const LAND: Property = {
  type: 'boolean',
  description:
    "Once the work has passed the user's check and reviews, commit it to the branch that is checked out. It works in a copy, and needs permissions workspace-write.",
};

export function agentList(providers: readonly Provider[], purpose: string): Property {
  return {
    type: 'array',
    items: {type: 'string'},
    description: `${purpose}: any of ${providers.map(({name}) => name).join(', ')}.`,
  };
}

export function reviewInputsOf(providers: readonly Provider[]): Properties {
  return {
    providers: agentList(providers, 'The agents that review, side by side'),
    id: {type: 'string', description: 'The id of a finished call, to have its work reviewed against its task.'},
    base: {type: 'string', description: 'A branch or a commit, to have all since the merge base with it reviewed.'},
    commit: {type: 'string', description: 'One commit to have reviewed.'},
    task: {type: 'string', description: 'What the work is meant to do.'},
  };
}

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
        "To ask about another call's work: that call's id. This agent then reads that call's copy, and is given its patch.",
    },
    ...(supports.includes('resume') && {resume}),
    ...(supports.includes('effort') && {effort}),
    ...(supports.includes('images') && {images}),
  };
}
