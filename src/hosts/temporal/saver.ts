import {isDeepStrictEqual} from 'node:util';
import {type Checkpoint, checkpointOf} from '../../call/checkpoint.js';
import type {LocalCall} from '../../call/local-call.js';
import {messageOf} from '../../settlement/errors.js';
import {Latch, within} from '../../time/clock.js';

/** Agents write a step to their session a moment after they report it. */
const SETTLING_MS = 250;
/** A long command writes files and reports nothing. */
const QUIET_MS = 5000;
/** At most a fifth of the time goes on saving, however large the session or the repository. */
const REST_PER_WORK = 4;

/** Saves a call after each step, and every few seconds. Resolves once it has settled and no save is under way. Never rejects. */
export async function keepSaving(call: LocalCall, save: (checkpoint: Checkpoint) => Promise<void>): Promise<void> {
  const {clock} = call.system;
  let [step, isAtWork] = [new Latch(), false];
  let saved: Checkpoint | undefined;
  call.events.on('event', ({type}) => {
    isAtWork ||= type === 'started';
    if (type !== 'text') step.open();
  });
  const pause = (ms: number, until?: Latch): Promise<unknown> =>
    within<unknown>(clock, ms, until ? call.settled.unless(until.opened) : call.settled.opened);

  for (let restMs = 0; !call.settled.isOpen; ) {
    await pause(QUIET_MS, step);
    await pause(Math.max(SETTLING_MS, restMs));
    step = new Latch();
    if (!isAtWork || call.settling.isOpen) continue;
    const began = clock.now();
    try {
      const checkpoint = await checkpointOf(call);
      if (!isDeepStrictEqual(checkpoint, saved)) await save(checkpoint);
      saved = checkpoint;
    } catch (error) {
      // The end of the call interrupts the taking of a patch.
      if (!call.settling.isOpen)
        call.warn(`The call could not be saved, so a move would have lost work: ${messageOf(error)}`);
    }
    restMs = (clock.now() - began) * REST_PER_WORK;
  }
}
