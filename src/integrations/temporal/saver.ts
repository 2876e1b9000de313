import {isDeepStrictEqual} from 'node:util';
import {systemClock as clock, Latch, within} from '../../base/clock.js';
import {messageOf} from '../../base/errors.js';
import type {Call, Checkpoint} from '../../index.js';

/** Agents write a step to their session a moment after they report it. */
const SETTLING_MS = 250;
/** A long command writes files and reports nothing. */
const QUIET_MS = 5000;
/** At most a fifth of the time goes on saving, however large the session or the repository. */
const REST_PER_WORK = 4;

/** Saves a call after each step, and every few seconds. Gives its warnings once the call has settled and no save is under way. */
export async function keepSaving(call: Call, save: (checkpoint: Checkpoint) => Promise<void>): Promise<string[]> {
  const settled = new Latch();
  const warnings = new Set<string>();
  let [step, isAtWork] = [new Latch(), false];
  let saved: Checkpoint | undefined;
  call.on('event', ({type}) => {
    isAtWork ||= type === 'started';
    if (type === 'outcome') settled.open();
    if (type !== 'text') step.open();
  });

  for (let restMs = 0; !settled.isOpen; ) {
    await within(clock, QUIET_MS, step.opened);
    await within(clock, Math.max(SETTLING_MS, restMs), settled.opened);
    step = new Latch();
    if (!isAtWork || settled.isOpen) continue;
    const began = clock.now();
    try {
      const checkpoint = await call.checkpoint();
      if (!settled.isOpen && !isDeepStrictEqual(checkpoint, saved)) await save(checkpoint);
      saved = checkpoint;
    } catch (error) {
      if (!settled.isOpen)
        warnings.add(`The call could not be saved, so a move would have lost work: ${messageOf(error)}`);
    }
    restMs = (clock.now() - began) * REST_PER_WORK;
  }
  return [...warnings];
}
