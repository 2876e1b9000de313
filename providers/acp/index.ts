import type {AgentOptions, Provider} from '../../src/provider.js';
import {builtIn} from '../built-in.js';
import {variablesOf} from '../home.js';
import {withEnglishErrors} from '../locale.js';
import {withoutLoginShell} from './agents/codex-acp.js';
import {foldersOf, knownBy} from './agents/folders.js';
import {AcpSession} from './session.js';

export type AcpOptions = AgentOptions & {
  /** What a request's `provider` calls this agent. */
  name?: string;
  bin: string;
  /** Further folders that the agent must write in the bridge's sandbox, as absolute paths. */
  writable?: readonly string[];
  /** With `false` it runs with your rights at every level. What it asks for is still judged by the level. */
  sandbox?: boolean;
};

/** Any agent that speaks version 1 of the Agent Client Protocol on its standard input and output. */
export function acp({name = 'acp', standby, ...command}: AcpOptions): Provider {
  const words = [command.bin, ...(command.args ?? []), name];
  return builtIn(command, {
    name,
    protocol: 'acp',
    standby,
    // Which of these this agent offers shows only in the handshake. ACP has no steer, and no word for network or trust.
    supports: [
      'resume',
      'schema',
      'approvals',
      'model',
      'instructions',
      'addDirs',
      'allow',
      'images',
      'effort',
      'mcpServers',
      'tools',
      'fork',
      'systemPrompt',
      'cost',
    ],
    lastWordsMs: 50,
    mayDropServers: () => knownBy(words)?.mayDropServers === true,
    ...(command.sandbox !== false && {
      folders: ({cwd}) => foldersOf(words, variablesOf(command), cwd, command.writable),
    }),
    command(setup) {
      if (!command.bin) throw new Error('an ACP agent has no default program. Name one with --bin (`bin`).');
      return {...command, env: {...withEnglishErrors(command, setup), ...withoutLoginShell(variablesOf(command))}};
    },
    connect: (channel, setup) => new AcpSession(channel, setup, command),
  });
}
