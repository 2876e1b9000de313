import {createBridge} from '../bridge/bridge.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {printUnsettled, remarksOn, summaryOf} from './ending.js';
import {EXIT} from './exit-codes.js';
import {STATE_DIR_FLAG} from './state.js';

export const command: CliCommand = {
  usage: 'cancel <id> [options]',
  about: `Cancels a call of any process, and waits for its end. A host that does not answer for five seconds is taken over.
It exits 0 once the call has ended, or 3 if processes are left.`,
  words: [1, 1],
  flags: [STATE_DIR_FLAG, JSON_FLAG],

  async run({words: [id = ''], flags}, out) {
    const call = await createBridge({stateDir: flags['state-dir']}).cancel(id);
    if ('state' in call) return printUnsettled(call, flags, out);
    if (flags.json) out.json(call);
    else for (const line of [...remarksOn(call), summaryOf(call)]) out.error(line);
    return call.kind === 'teardown-failure' ? EXIT.teardownFailure : EXIT.ok;
  },
};
