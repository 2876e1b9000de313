import {systemClock} from '../base/clock.js';
import {invalid} from '../base/errors.js';
import {createBridge} from '../bridge/bridge.js';
import type {Outcome, UnsettledCall} from '../index.js';
import {durationOrZero} from '../request/value-types.js';
import {type CliCommand, EVENTS_FLAG, type Given, JSON_FLAG} from './arguments.js';
import {printOutcome, printUnsettled} from './ending.js';
import {EXIT, exitCodeOf} from './exit-codes.js';
import type {Output} from './output.js';
import {batchIn, idsOf, STATE_DIR_FLAG} from './state.js';
import {remarksOn, summaryOf} from './summary.js';

const LINGER_MS = 100;

type Result = Outcome | UnsettledCall;

export const command: CliCommand = {
  usage: 'wait <call>... [options]',
  about: `Waits for calls of any process, and ends as run does. With several, the first that is not ok gives the status.
It exits 75 if --for runs out, or a call asks for an approval. Ending the wait leaves the calls alone.`,
  words: [1, Number.POSITIVE_INFINITY],
  flags: [
    {flag: 'for', kind: durationOrZero, help: 'how long to wait (default: until the end)'},
    {flag: 'any', help: 'only until one of them has ended'},
    STATE_DIR_FLAG,
    JSON_FLAG,
    EVENTS_FLAG,
  ],

  async run({words, flags}, out) {
    if (flags.events && words.length > 1)
      throw invalid('--events takes one call. Wait for each in a command of its own.');
    const bridge = createBridge({stateDir: flags['state-dir']});
    const over = new AbortController();
    const {signal} = over;
    const callOff = flags.for === undefined ? undefined : systemClock.after(flags.for as number, () => over.abort());
    const batch = flags.any ? undefined : await batchIn(words, bridge, signal).catch(() => undefined);
    if (batch) {
      callOff?.();
      return (await import('./batch/recorded.js')).waitForBatch(batch, bridge, flags, out);
    }
    const waitFor = async (id: string): Promise<Result> => {
      const result = await bridge.wait(id, {signal, onEvent: flags.events ? out.json : undefined, untilAsked: true});
      if (flags.any || 'state' in result) over.abort();
      return result;
    };
    const results = await idsOf(words, bridge, signal)
      .then(ids => Promise.all(ids.map(waitFor)))
      .finally(() => {
        callOff?.();
        over.abort();
      });
    const [first] = results as [Result];
    const status = await (words.length > 1 || flags.any
      ? printSeveral(results, flags, out)
      : printOne(first, flags, out));
    // A recovery that this wait began must not outlast --for. The next process to look takes it up.
    if (results.some(result => 'state' in result))
      systemClock.after(LINGER_MS, () => out.drained([process.stdout, process.stderr]).then(() => process.exit()), {
        unref: true,
      });
    return status;
  },
};

async function printOne(result: Result, flags: Given['flags'], out: Output): Promise<number> {
  if ('state' in result) return printUnsettled(result, flags, out);
  if (!flags.events) return printOutcome(result, flags, out);
  out.json({type: 'outcome', outcome: result});
  return exitCodeOf(result);
}

async function printSeveral(results: Result[], flags: Given['flags'], out: Output): Promise<number> {
  if (flags.json) out.json(results);
  for (const result of flags.json ? [] : results) {
    if ('state' in result || flags.events) {
      await printOne(result, flags, out);
    } else {
      out.text(`==> ${result.id} <==\n${result.text.replace(/(?<=[^\n])$/, '\n')}`);
      for (const line of [...remarksOn(result), summaryOf(result)]) out.error(line);
    }
  }
  const ended = results.flatMap(result => ('state' in result ? [] : exitCodeOf(result)));
  if (flags.any ? ended.length === 0 : ended.length < results.length) return EXIT.notNow;
  return ended.find(status => status !== EXIT.ok) ?? EXIT.ok;
}
