import {createBridge} from '../bridge/bridge.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {printUnsettled} from './ending.js';
import {EXIT} from './exit-codes.js';
import {batchIn, idsOf, STATE_DIR_FLAG} from './state.js';
import {remarksOn, summaryOf} from './summary.js';

export const command: CliCommand = {
  usage: 'cancel <call>... [options]',
  about: `Cancels calls of any process, and waits for their end. A host that does not answer for five seconds is taken over.
It exits 0 once they have ended, or 3 if processes are left. With several, --json prints an array.`,
  words: [1, Number.POSITIVE_INFINITY],
  flags: [STATE_DIR_FLAG, JSON_FLAG],

  async run({words, flags}, out) {
    const bridge = createBridge({stateDir: flags['state-dir']});
    const batch = await batchIn(words, bridge);
    if (batch) return (await import('./batch/recorded.js')).cancelBatch(batch, bridge, flags, out);
    const ids = await idsOf(words, bridge);
    const cancels = ids.map(id => bridge.cancel(id));
    // One that cannot be cancelled does not save the others.
    await Promise.allSettled(cancels);
    const calls = await Promise.all(cancels);
    if (flags.json) out.json(calls.length > 1 ? calls : calls[0]);
    for (const call of flags.json ? [] : calls) {
      if ('state' in call) await printUnsettled(call, flags, out);
      else
        for (const line of [...remarksOn(call), `${calls.length > 1 ? `${call.id}  ` : ''}${summaryOf(call)}`])
          out.error(line);
    }
    if (calls.some(call => 'kind' in call && call.kind === 'teardown-failure')) return EXIT.teardownFailure;
    return calls.some(call => 'state' in call) ? EXIT.notNow : EXIT.ok;
  },
};
