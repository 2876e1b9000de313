import type {AgentOptions, Provider} from '../src/provider.js';

/** Notes on a provider of ours what a detached worker needs to make the same one. */
export function builtIn(options: AgentOptions, provider: Provider): Provider {
  return {...provider, madeBy: {options, command: provider.command, connect: provider.connect}};
}
