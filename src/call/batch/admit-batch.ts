import {shareOf} from '../../base/budget.js';
import {type CallFailure, messageOf} from '../../base/errors.js';
import {claimBatch} from '../../registry/admission.js';
import type {Hosted, HostedCalls} from '../../registry/hosted-calls.js';
import type {CallHost} from '../../store/entry.js';
import type {Batch} from './batch.js';
import type {QueuedCall} from './queued-call.js';

/** A call that has not begun has no question, and no process that a warning could be about. */
const NOTHING_ELSE = {answer: async (): Promise<boolean> => false, warn(): void {}};

/** Makes all calls of a batch known to other processes, and only then starts it. A worker's have been `admittedAs` by its launcher. Never rejects. */
export async function admitBatch(
  batch: Batch,
  createdAt: number,
  hosted: HostedCalls | undefined,
  admittedAs?: CallHost,
): Promise<void> {
  // The caller gets its handles, and can listen, before anything happens.
  await Promise.resolve();
  if (!hosted) return batch.start(undefined);
  const serials = batch.calls.map(call => hosted.add(whileQueued(call)));
  const specs = batch.calls.map(({task}) => task.spec);
  try {
    const deafness = await hosted.stored.store.listen(hosted.socket);
    if (deafness) throw new Error(`A batch must be reachable, but ${deafness}.`);
    const host =
      admittedAs ?? (await hosted.hostFor(serials[0] ?? 0, shareOf({ms: specs[0]?.teardownMs ?? 0}, 'rung')));
    if (!admittedAs) await claimBatch({host, createdAt}, specs, hosted.stored);
    batch.start(host);
  } catch (error) {
    for (const serial of serials) hosted.remove(serial);
    const code = (error as CallFailure).code === 'NAME_HELD' ? 'NAME_HELD' : 'JOURNAL_UNAVAILABLE';
    batch.refuse({type: 'fault', code, message: messageOf(error)});
  }
}

function whileQueued(call: QueuedCall): Hosted {
  return {steer: text => call.steer(text), cancel: call.cancel, ...NOTHING_ELSE};
}
