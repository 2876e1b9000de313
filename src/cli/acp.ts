import {createBridge} from '../bridge/bridge.js';
import {readConfig} from '../config/config.js';
import {serve} from '../integrations/acp/serve.js';
import type {CliCommand} from './arguments.js';
import {askedBy, CALL_FLAGS, COMMON_FLAGS} from './call-flags.js';
import {serving} from './serving.js';

/** The client says where a session works and what a prompt brings, and has the output. */
const NOT_TAKEN = [
  ...['cwd', 'image', 'schema', 'resume', 'fork', 'id', 'name', 'reprepare'],
  ...['no-check', 'no-review', 'no-tools', 'detach', 'handoff', 'json', 'events'],
];

export const command: CliCommand = {
  usage: 'acp <provider> [options]',
  about: `Serves the agent over the Agent Client Protocol on standard input and output, for an editor or a program.
Each prompt is a call with these flags. What the agent asks beyond them goes to the client.`,
  words: [1, 1],
  flags: CALL_FLAGS.filter(({flag}) => !NOT_TAKEN.includes(flag)).map(flag =>
    flag.flag === 'approvals'
      ? {...flag, help: 'for a tool beyond all that: ask the client (the default), or deny'}
      : flag,
  ),
  common: COMMON_FLAGS,

  async run({words: [agent = ''], flags}, out) {
    const {given: request, options} = await askedBy(flags, agent, await readConfig(out.warning), undefined);
    const bridge = createBridge({...options, stateDir: flags['state-dir']});
    return serving((stop, {random}) =>
      serve({bridge, provider: options.providers[0], request, newId: random.uuid}, stop),
    );
  },
};
