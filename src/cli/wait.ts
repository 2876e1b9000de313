import {createBridge} from '../bridge/bridge.js';
import {durationOrZero} from '../request/value-types.js';
import {type CliCommand, EVENTS_FLAG, JSON_FLAG} from './arguments.js';
import {printOutcome, printUnsettled} from './ending.js';
import {exitCodeOf} from './exit-codes.js';
import {STATE_DIR_FLAG} from './state.js';

const LINGER_MS = 100;

export const command: CliCommand = {
  usage: 'wait <id> [options]',
  about:
    'Waits for a call of any process, and ends as run does. It exits 75 if --for runs out. Ending the wait leaves the call alone.',
  words: [1, 1],
  flags: [
    {flag: 'for', kind: durationOrZero, help: 'how long to wait (default: until it ends)'},
    STATE_DIR_FLAG,
    JSON_FLAG,
    EVENTS_FLAG,
  ],

  async run({words: [id = ''], flags}, out) {
    const bridge = createBridge({stateDir: flags['state-dir']});
    const call = await bridge.wait(id, {
      forMs: flags.for as number | undefined,
      onEvent: flags.events ? out.json : undefined,
    });
    if ('state' in call) {
      // A recovery that this wait began must not outlast --for. The next process to look takes it up.
      bridge.internal.system.clock.after(LINGER_MS, () => out.drained().then(() => process.exit()), {unref: true});
      return printUnsettled(call, flags, out);
    }
    if (!flags.events) return printOutcome(call, flags, out);
    out.json({type: 'outcome', outcome: call});
    return exitCodeOf(call);
  },
};
