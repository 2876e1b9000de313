import {createBridge} from '../bridge/bridge.js';
import {checkSteer} from '../request/value-types.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {EXIT} from './exit-codes.js';
import {STATE_DIR_FLAG} from './state.js';

export const command: CliCommand = {
  usage: 'steer <call> <text> [options]',
  about:
    'Sends text into the turn of a call of any process. It exits 1 if the turn is over or its host does not answer.',
  words: [2, 2],
  flags: [STATE_DIR_FLAG, JSON_FLAG],

  async run({words: [word = '', text], flags}, out) {
    const bridge = createBridge({stateDir: flags['state-dir']});
    const steer = checkSteer(text);
    const id = await bridge.find(word);
    const steered = await bridge.steer(id, steer);
    if (flags.json) out.json({id, steered});
    if (!steered)
      out.error(
        `The call did not take it: its turn is over, or its host does not answer. See "subagent-bridge show ${id}".`,
      );
    return steered ? EXIT.ok : EXIT.failed;
  },
};
