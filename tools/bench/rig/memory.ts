import {commandOf, processesThat, textOf} from '../../machine.js';

export type Peaks = {hostMb: number; journalMb: number};

const peakOf = (pid: number): number =>
  (Number(/^VmHWM:\s*(\d+)/m.exec(textOf(`/proc/${pid}/status`))?.[1]) * 1024) / 1e6;

/** The most resident memory that this process, and its journal's process, have had. Ask before the bridge is closed. */
export function peaksOf(stateDir: string): Peaks {
  const [journal] = processesThat(pid => commandOf(pid).endsWith(`journal.cjs ${stateDir}`));
  return {hostMb: peakOf(process.pid), journalMb: journal ? peakOf(journal.pid) : Number.NaN};
}
