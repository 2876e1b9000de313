import {quoted, refusalsIn, startErrorOf, writeGrantFor} from '../../../providers/sandbox.js';
import type {CheckReport} from '../../outcome/outcome.js';
import {isCheckConfined, type Spec} from '../../request/spec.js';

const FULL = '--check-permissions full';
/** Docker, and the usual ports and sockets of PostgreSQL, MySQL, Redis and MongoDB. */
const NO_SERVICE =
  /connect to the [Dd]ocker (?:daemon|API)|\.s\.PGSQL\.|mysqld?\.sock|(?:ECONNREFUSED|onnection refused).*\b(?:5432|3306|6379|27017)\b|\b(?:5432|3306|6379|27017)\b.*onnection refused/;
/** By the shell, which then exits with 127. A missing path may be the agent's to make, such as a script in the project. */
const NO_PROGRAM = /^\S*sh: (?:(?:line )?\d+: )?([^\s/]+): (?:command )?not found$/m;

/** Why a failed check is not the agent's to mend, with the fix. Only its output can tell. */
export function obstacleOf({command, exit, outputTail}: CheckReport, spec: Spec): string | undefined {
  if (!exit?.code) return undefined;
  const missing = exit.code === 127 && NO_PROGRAM.exec(outputTail)?.[1];
  if (missing) return `The check could not find "${quoted(missing)}". Install that, or make it with --prepare.`;
  if (!isCheckConfined(spec)) return undefined;
  const startError = startErrorOf(outputTail);
  if (startError) return `The check's sandbox did not start: "${quoted(startError)}". To do without it, pass ${FULL}.`;
  const setup = {...spec.setup, permissions: 'workspace-write' as const};
  const {write, network} = refusalsIn({command, ok: false, output: outputTail});
  const service = outputTail.split('\n').find(line => NO_SERVICE.test(line));
  const refusal = (what: string, line: string, grant: string): string =>
    `The sandbox refused ${what} to the check: ${quoted(line)}. If it needs that, pass ${grant}.`;
  if (service) return refusal('a server of this machine', service, FULL);
  if (network && !setup.network) return refusal('the network', network, '--network');
  if (!write) return undefined;
  const grant = spec.setup.permissions === 'read-only' ? undefined : writeGrantFor(write, setup);
  return refusal('a write', write, grant?.startsWith('--add-dir') ? grant : FULL);
}
