// A sandbox cannot forbid a missing file without leaving an empty one in its place. So such a file is put aside afterwards.
import {lstatSync} from 'node:fs';
import {rename} from 'node:fs/promises';
import {basename} from 'node:path';
import {errnoOf} from '../settlement/errors.js';
import {shareOf, withinTicks} from '../time/budget.js';
import type {LocalCall} from './local-call.js';
import {settingsIn} from './off-limits.js';
import type {Scope} from './scope.js';

export const REVIEW = "Review the agent's work before you run git or any of it.";

/** `danger` says what it would do where it is. */
export async function putAside(call: LocalCall, path: string, danger: string): Promise<void> {
  const aside = `${path}.refused-${call.system.newToken()}`;
  const fate = await rename(path, aside).then(
    () => `It is now ${basename(aside)}.`,
    error => `It could not be renamed (${errnoOf(error)}), so remove it yourself.`,
  );
  call.warn(`${path} appeared during the call, and would ${danger}. ${fate} ${REVIEW}`);
}

/** When the scope ends, puts aside the settings that have come into its folder, or in the place of a link there. */
export function guardSettings(scope: Scope): void {
  const identityOf = (path: string): bigint | undefined =>
    lstatSync(path, {bigint: true, throwIfNoEntry: false})?.ctimeNs;
  const isOpen = (path: string): boolean => lstatSync(path, {throwIfNoEntry: false})?.isSymbolicLink() ?? true;
  const before = new Map(
    settingsIn(scope.spec.setup.cwd)
      .filter(isOpen)
      .map(path => [path, identityOf(path)]),
  );
  scope.defer(budget => {
    const come = [...before].filter(([path, identity]) => (identityOf(path) ?? identity) !== identity);
    const share = {...budget, from: budget.clock.now(), ms: shareOf(budget, 'beforeKill')};
    return withinTicks(
      share,
      Promise.all(come.map(([path]) => putAside(scope.call, path, 'have git or an agent run what it holds'))),
    );
  });
}
