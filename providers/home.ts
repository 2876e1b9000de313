import type {AgentOptions} from '../src/provider.js';

export {homeIn} from '../src/provider.js';

export type Variables = NonNullable<AgentOptions['env']>;

/** Those that the agent is started with. */
export function variablesOf({env, inheritEnv}: Pick<AgentOptions, 'env' | 'inheritEnv'>): Variables {
  return {...(inheritEnv !== false && process.env), ...env};
}
