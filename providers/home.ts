import {homedir} from 'node:os';
import type {AgentOptions} from '../src/provider.js';
import {IS_WINDOWS} from './paths.js';

export type Variables = NonNullable<AgentOptions['env']>;

/** Those that the agent is started with. */
export function variablesOf({env, inheritEnv}: Pick<AgentOptions, 'env' | 'inheritEnv'>): Variables {
  return {...(inheritEnv !== false && process.env), ...env};
}

export function homeIn(env: Variables): string {
  return (IS_WINDOWS ? env.USERPROFILE : env.HOME) || homedir();
}
