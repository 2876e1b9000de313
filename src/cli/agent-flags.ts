import {agentNamed, type Config, type ConfiguredAgent} from '../config/config.js';
import {text} from '../request/value-types.js';
import type {Flag, Given} from './arguments.js';

export const AGENT_FLAGS: Flag[] = [
  {flag: 'bin', kind: text('PROGRAM'), help: "the agent's program (default: found on PATH)"},
  {
    flag: 'arg',
    kind: {...text('ARG'), accepts: () => true},
    repeats: true,
    takesFlags: true,
    help: 'an argument for that program',
  },
];

/** As `agentNamed`, with the flags beating the config file. */
export function chooseAgent(given: string, config: Config, flags: Given['flags']): [string, ConfiguredAgent] {
  const [name, agent] = agentNamed(given, config);
  const {bin = agent.bin, arg: args = agent.args} = flags as {bin?: string; arg?: string[]};
  return [name, {...agent, bin, args}];
}
