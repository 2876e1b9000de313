import {setImmediate as nextTurn} from 'node:timers/promises';

/** On the real clock, because it is the real event loop that is shared. */
const SLICE_MS = 5;

/**
 * Gives a function to await before a step that blocks, such as a spawn or a commit, and that many calls may reach
 * together. Each turn of the event loop lets through as many as fit into a slice, so that timers and pipes are served
 * between.
 */
export function timeSlicer(): () => Promise<void> {
  let sliceStart: number | undefined;
  const endSlice = (): void => {
    sliceStart = undefined;
  };
  return async () => {
    do {
      await nextTurn();
      if (sliceStart === undefined) setImmediate(endSlice);
      sliceStart ??= performance.now();
    } while (performance.now() - sliceStart > SLICE_MS);
  };
}
