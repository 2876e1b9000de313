import {Latch} from '../base/clock.js';
import {DEPTH} from '../process/marks.js';
import {createSystem, type System} from '../process/system.js';
import {EXIT} from './exit-codes.js';

const LAST_OUTPUT_MS = 1000;

/** Runs a server on standard input and output. Its `stop` opens at a signal. Gives the exit status. */
export async function serving(serve: (stop: Latch, system: System) => Promise<void>): Promise<number> {
  const system = createSystem();
  const {clock, platform} = system;
  const stop = new Latch();
  platform.onStopSignal(() => stop.open());
  // Clients pass their servers few variables, so the one that counts the bridges around this one is set again.
  await platform.learnNestingDepth();
  process.env[DEPTH] = String(platform.nestingDepth());
  await serve(stop, system);
  // A client that holds our pipes without reading must not keep us alive.
  clock.after(LAST_OUTPUT_MS, () => process.exit(), {unref: true});
  return EXIT.ok;
}
