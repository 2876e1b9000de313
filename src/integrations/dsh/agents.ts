import {agentNamed, agentsOf, type Config, providerOf} from '../../config/config.js';
import type {AgentOptions, Provider} from '../../contract.js';
import type {Settings} from './settings.js';

/** By owner and not by shape, since the agents' own logins look like credentials too. */
const DSH_VARIABLE = /^(?:DEEPSEEK_|DSH_|(?:EXA|PERPLEXITY)_API_KEY$)/i;

/** The one place where the plugin builds its providers. */
export function offeredAgents(config: Config, {agents, inheritEnv, standby, hideEnv = []}: Settings): Provider[] {
  const offered = agents ? new Map(agents.map(name => agentNamed(name, config))) : agentsOf(config);
  return [...offered].map(([name, agent]) =>
    withoutCredentials(providerOf(name, {...agent, inheritEnv, standby}), hideEnv),
  );
}

/** Looks at each start, since dsh may have loaded a key by then. The agent's configured `env` still wins. */
function withoutCredentials(provider: Provider, hideEnv: string[]): Provider {
  const cleared = <Options extends AgentOptions>(options: Options): Options => {
    const hidden = Object.keys(process.env).filter(key => DSH_VARIABLE.test(key) || hideEnv.includes(key));
    return {...options, env: {...Object.fromEntries(hidden.map(key => [key, undefined])), ...options.env}};
  };
  const command: Provider['command'] = setup => cleared(provider.command(setup));
  const madeBy = {
    command,
    connect: provider.connect,
    get options(): AgentOptions {
      return cleared(provider.madeBy?.options ?? {});
    },
  };
  return {...provider, command, madeBy};
}
