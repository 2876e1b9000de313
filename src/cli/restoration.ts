import {restorationText} from '../integrations/changes-text.js';
import type {Restoration} from '../outcome/outcome.js';
import {createSystem} from '../process/system.js';
import type {Flag, Given} from './arguments.js';
import {EXIT} from './exit-codes.js';
import type {Output} from './output.js';

export const FORCE_FLAG: Flag = {flag: 'force', help: 'go ahead although the patch is in doubt or lacks a part'};
export const DRY_RUN_FLAG: Flag = {flag: 'dry-run', help: 'only say what would change'};
export const EXIT_HELP = 'It exits 0 when things are as asked, and 1 with nothing changed if later edits conflict.';

/** `done` says what became of the files, as in "Applied". Gives the exit status. */
export function printRestoration(restoration: Restoration, done: string, flags: Given['flags'], out: Output): number {
  const text = restorationText(restoration, done);
  if (flags.json) out.json(restoration);
  else if (restoration.ok) out.text(`${text}\n`);
  else out.error(text);
  if (!flags.json) restoration.warnings.forEach(out.warning);
  return restoration.ok ? EXIT.ok : EXIT.failed;
}

/** Ctrl-C must not end the process between two files. The work stops if it has changed none, and finishes otherwise. */
export async function allOrNone(work: (signal: AbortSignal) => Promise<Restoration>): Promise<Restoration> {
  const interrupted = new AbortController();
  const stopListening = createSystem().platform.onStopSignal(() => interrupted.abort());
  return work(interrupted.signal).finally(stopListening);
}
