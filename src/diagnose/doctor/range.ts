import {createSystem} from '../../process/system.js';
import {runOnce} from './run-once.js';

export type RangeCheck = {ok: boolean; evidence: string[]; proves: string; fix?: string; warnings?: string[]};

/** Leaves a real stray in a session of its own, and sees whether it is found and ended. */
export async function checkRanges(): Promise<RangeCheck> {
  const leavesStray = `
    const stray = child_process.spawn(process.execPath, ['-e', 'setTimeout(() => {}, 30000)'], {detached: true, stdio: 'ignore', windowsHide: true});
    stray.unref();
    console.log(JSON.stringify({pid: stray.pid}));`;
  let stray: unknown;
  const {error, warnings, ...outcome} = await runOnce({
    name: 'range-check',
    supports: [],
    command: () => ({bin: process.execPath, args: ['-e', leavesStray]}),
    connect: channel => ({
      start() {},
      receive({pid}) {
        stray = pid;
        channel.report({type: 'text', text: 'A stray is left.'});
        channel.report({type: 'completed'});
      },
    }),
  });
  const {reaped, evidence} = outcome.process;
  const missed = reaped.some(({pid}) => pid === stray)
    ? undefined
    : 'A stray was not found. Mount /proc, or install ps.';
  // Calls still work where some processes are hidden.
  const {blindSpot, proves} = createSystem().platform.table;
  const fix = error?.message ?? missed ?? warnings.find(warning => warning !== blindSpot);
  return {ok: fix === undefined, evidence, proves, fix, ...(blindSpot && {warnings: [blindSpot]})};
}
