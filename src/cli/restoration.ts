import {restorationText} from '../hosts/changes-text.js';
import type {Restoration} from '../settlement/outcome.js';
import type {Flag, Given} from './arguments.js';
import {EXIT} from './exit-codes.js';
import type {Output} from './output.js';

export const FORCE_FLAG: Flag = {flag: 'force', help: 'go ahead although the patch is in doubt or lacks a part'};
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
