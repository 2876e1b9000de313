import {agentsOf, type Config, type ConfiguredAgent} from '../bridge/config.js';
import {text} from '../bridge/kinds.js';
import {unknownProvider} from '../bridge/request.js';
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
