import {isInside, rootOf} from '../../request/folder.js';
import {agentMayWrite} from '../../request/spec.js';
import type {Scope} from '../scope.js';

/** For the start of each stage that judges the work. In the first one after a turn, it notes what that turn has changed. */
export async function endRound(scope: Scope): Promise<void> {
  const {call, log, spec} = scope;
  if (log.history.stages.at(-2)?.name !== 'turn') return;
  const {patch, files = []} = (await call.snapshots?.afterTurn(scope)) ?? {};
  if (scope.decided.isOpen) return;
  const {cwd, addDirs = []} = spec.setup;
  // Work in a folder that no snapshot covers must not look like no work.
  const isAllSeen = !agentMayWrite(spec.setup) || addDirs.every(folder => isInside(rootOf(cwd), folder));
  scope.note({type: 'round', ...(patch && isAllSeen && {patch}), files});
}
