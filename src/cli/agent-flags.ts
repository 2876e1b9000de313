import {agentsOf, type Config, type ConfiguredAgent} from '../config/config.js';
import {unknownProvider} from '../request/check.js';
import {text} from '../request/value-types.js';
import type {Flag, Given} from './arguments.js';

export const AGENT_FLAGS: Flag[] = [
  {flag: 'bin', kind: text('PROGRAM'), help: "the agent's program (default: found on PATH)"},
  {
    flag: 'arg',
    kind: {...text('ARG'), accepts: () => true},
    repeats: true,
    help: 'an argument for that program; repeatable',
  },
];

/** The named agent, with the flags beating the config file. */
export function chooseAgent(name: string, config: Config, flags: Given['flags']): ConfiguredAgent {
  const agents = agentsOf(config);
  if (!agents.has('acp')) agents.set('acp', {type: 'acp'});
  const agent = agents.get(name);
  if (!agent) throw unknownProvider(name, [...agents.keys()]);
  const {bin = agent.bin, arg: args = agent.args} = flags as {bin?: string; arg?: string[]};
  return {...agent, bin, args};
}
