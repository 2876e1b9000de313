import {Latch} from '../../base/clock.js';
import {invalid} from '../../base/errors.js';
import {createBridge} from '../../bridge/bridge.js';
import type {BatchLimits, BatchRequest, Bridge, Call, WhichBatch} from '../../index.js';
import {createSystem} from '../../process/system.js';
import type {Given} from '../arguments.js';
import type {Asked} from '../call-flags.js';
import {printPending} from '../ending.js';
import {handOver} from '../launch.js';
import type {Output} from '../output.js';
import {printBatch} from './report.js';
import {showBatch} from './table.js';

type Launch = Pick<Asked, 'options'> & {which: WhichBatch; given: Partial<BatchRequest>};

/** Runs a batch, or hands it to a worker. Gives the exit status. */
export async function launchBatch(
  {which, given, options}: Launch,
  flags: Given['flags'],
  out: Output,
): Promise<number> {
  if (flags.events) throw invalid('--events takes one call. Follow a batch\'s calls with "wait <id> --events".');
  const {clock, platform} = createSystem();
  const bridge = createBridge({...options, stateDir: flags['state-dir']});
  const limits = {jobs: flags.jobs, totalTokens: flags['total-tokens']} as BatchLimits;
  if (flags.detach)
    return handOver(watching => bridge.detachBatch(which, given, {...limits, ...watching}), platform, flags, out);

  const calls = await start(bridge, which, given, limits);
  const cancel = (): void => {
    for (const call of calls) call.cancel();
  };
  const stopListening = platform.onStopSignal(cancel);
  const over = new Latch();
  const ending = Promise.all(calls.map(({outcome}) => outcome)).finally(() => over.open());
  if (!process.stderr.isTTY) tellInPipe(calls, out);
  const [first] = calls;
  const record = await bridge.inspect(first?.id ?? '').catch(() => undefined);
  const name = record?.conversation[0]?.batch ?? given.name ?? 'the batch';
  // A journal that fails is no reason to end the calls.
  if (process.stderr.isTTY && record) await showBatch({calls: bridge, name, clock, stop: over}, out).catch(() => {});
  const outcomes = await ending.finally(stopListening);
  const status = await printBatch(name, outcomes, bridge, flags, out);
  await bridge.close({isExiting: true});
  return status;
}

async function start(
  bridge: Bridge,
  which: WhichBatch,
  request: Partial<BatchRequest>,
  limits: BatchLimits,
): Promise<Call[]> {
  if ('prompts' in which) return bridge.each(which.prompts, request as BatchRequest, limits);
  return 'retryOf' in which
    ? bridge.retryBatch(which.retryOf, request, limits)
    : bridge.landBatch(which.landingOf, request, limits);
}

/** Several calls wait out one pause, so a notice is told once. */
function tellInPipe(calls: Call[], out: Output): void {
  const told = new Set<string>();
  for (const call of calls)
    call.on('event', event => {
      if (event.type === 'notice' && event.code === 'paused' && !told.has(event.message)) {
        told.add(event.message);
        out.error(`${event.code}: ${event.message}`);
      }
      return event.type === 'approval' && printPending(call.id, event, out);
    });
}
