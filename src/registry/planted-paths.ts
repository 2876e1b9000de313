// What a sandbox cannot do. It cannot forbid a missing file without leaving an empty one in its place, so such a file is put
// aside afterwards: by the call's host, or by whoever settles the call when that has died. And a sandbox lets a folder be swapped
// with all that is locked in it, so that is at least found out.

import {lstatSync} from 'node:fs';
import {rename} from 'node:fs/promises';
import {basename} from 'node:path';
import {type Budget, leftOf, shareOf, withinTicks} from '../base/budget.js';
import {errnoOf} from '../base/errors.js';
import type {Fact, PathStates} from '../outcome/facts.js';
import {holdsData} from '../request/agent-settings.js';
import type {Spec} from '../request/spec.js';

/** Also when the ladder has used up the budget. It is part of the 250 ms by which a call may be late. */
const LEAST_MS = 50;
const REVIEW = "Review the agent's work before you run git or any of it.";

/** Deals with what has changed since it was made. It can be used again. */
export type Guard = (budget: Budget, warn: (message: string, path: string) => void) => Promise<unknown> | undefined;

type Limits = Pick<Spec, 'timeoutMs' | 'teardownMs'>;

export function statesOf(paths: string[]): PathStates {
  return Object.fromEntries(paths.map(path => [path, identityOf(path) ?? null]));
}

export function guardOf(before: PathStates, newToken: () => string): Guard {
  return (budget, warn) => {
    const changed = Object.entries(before).filter(
      ([path, was]) => (identityOf(path) ?? was) !== was && holdsData(path),
    );
    if (changed.length === 0) return undefined;
    const handled = changed.map(async ([path, was]) =>
      warn(was === null || was.startsWith('link') ? await putAside(path, newToken()) : warningOfSwap(path), path),
    );
    const ms = Math.min(Math.max(leftOf(budget), LEAST_MS), shareOf(budget, 'beforeKill'));
    return withinTicks({...budget, from: budget.clock.now(), ms}, Promise.all(handled));
  };
}

/** Several processes may settle one call at once, and each must warn of what any has put aside. So they use the same `token`. */
export async function guardAfterHost(before: PathStates, token: string, budget: Budget): Promise<string[]> {
  const warnings = new Map<string, string>();
  await guardOf(before, () => token)(budget, (message, path) => warnings.set(path, message));
  return Object.keys(before).flatMap(path => {
    const aside = asideOf(path, token);
    return identityOf(aside) === undefined ? (warnings.get(path) ?? []) : warningOfPlanted(path, aside);
  });
}

/** What a dead host was guarding. Days may have passed, so a path that was made after the stage's own bound is the user's. */
export function leftUnguarded(facts: Fact[], createdAt: number, {timeoutMs, teardownMs}: Limits): PathStates {
  const last = facts.findLast(({type}) => type === 'guarding' || type === 'stage' || type === 'retry');
  if (last?.type !== 'guarding') return {};
  const bound = createdAt + last.at + timeoutMs + teardownMs;
  return Object.fromEntries(Object.entries(last.paths).filter(([path]) => madeAt(path) <= bound));
}

/** Zero if that is not known. */
function madeAt(path: string): number {
  try {
    return lstatSync(path).birthtimeMs;
  } catch {
    return 0;
  }
}

/** A file is not told from its successor, since editors and git replace a file whenever they change it. */
export function identityOf(path: string): string | undefined {
  try {
    const stats = lstatSync(path, {bigint: true, throwIfNoEntry: false});
    if (stats?.isSymbolicLink()) return `link ${stats.ctimeNs}`;
    return stats && (stats.isDirectory() ? `folder ${stats.ino}` : 'file');
  } catch (error) {
    return errnoOf(error) === 'ENOTDIR' ? undefined : errnoOf(error);
  }
}

/** Gives the warning of that. */
function putAside(path: string, token: string): Promise<string> {
  const aside = asideOf(path, token);
  return rename(path, aside).then(
    () => warningOfPlanted(path, aside),
    error => warningOfPlanted(path, aside, error),
  );
}

function asideOf(path: string, token: string): string {
  return `${path}.refused-${token}`;
}

function warningOfPlanted(path: string, aside: string, error?: unknown): string {
  const fate = error
    ? `It could not be renamed (${errnoOf(error)}), so remove it yourself.`
    : `It is now ${basename(aside)}.`;
  return `${path} appeared during the call, and git or an agent would run what it holds. ${fate} ${REVIEW} To let the task write it, pass --permissions full.`;
}

function warningOfSwap(path: string): string {
  return `${path} was replaced during the call, and git or an agent runs what it holds. ${REVIEW}`;
}
