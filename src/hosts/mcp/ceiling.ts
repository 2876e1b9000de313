import {PERMISSIONS, type Permissions} from '../../contract.js';
import {isInside, pathOf, realFolder} from '../../request/folder.js';
import type {CallRequest} from '../../request/request.js';
import {duration, fromText} from '../../request/value-types.js';
import {formatDuration} from '../../settlement/duration.js';
import {invalid} from '../../settlement/errors.js';
import type {Rights} from '../own-calls.js';

/** The most that a client may ask for. The folders are real paths, and a call works in the first by default. */
export type Ceiling = Rights & {folders: readonly [string, ...string[]]};

export type Asked = {cwd?: string; permissions?: Permissions; timeout?: string};
type Granted = Required<Pick<CallRequest, 'cwd' | 'permissions' | 'timeoutMs'>>;

/** What was asked above the ceiling is refused; a default above it is lowered. */
export function grant(ceiling: Ceiling, asked: Asked, defaults: Partial<Granted>): Granted {
  const {timeoutMs: usualMs = ceiling.timeoutMs} = defaults;

  const permissions = asked.permissions ?? usualLevel(ceiling, defaults.permissions);
  if (!allowsLevel(ceiling, permissions))
    throw above(`\`permissions\` ${permissions}`, ceiling.permissions, '--permissions');

  const timeoutMs =
    asked.timeout === undefined
      ? Math.min(usualMs, ceiling.timeoutMs)
      : (fromText('`timeout`', duration, asked.timeout) as number);
  if (timeoutMs > ceiling.timeoutMs)
    throw above(`\`timeout\` ${asked.timeout}`, formatDuration(ceiling.timeoutMs), '--timeout');

  const cwd = realFolder(pathOf(asked.cwd ?? '.', ceiling.folders[0]));
  if (!allowsFolder(ceiling, cwd)) {
    throw invalid(
      `The folder ${asked.cwd ?? cwd} is outside the allowed ones: ${ceiling.folders.join(', ')}. Work in one of them, or ask the user to add it with the server's --folder.`,
    );
  }
  return {cwd, permissions, timeoutMs};
}

/** The level of a call that asks for none. */
export function usualLevel(ceiling: Ceiling, configured: Permissions = 'read-only'): Permissions {
  return allowsLevel(ceiling, configured) ? configured : ceiling.permissions;
}

function allowsLevel({permissions}: Ceiling, level: Permissions): boolean {
  return PERMISSIONS.indexOf(level) <= PERMISSIONS.indexOf(permissions);
}

function allowsFolder({folders}: Ceiling, realPath: string): boolean {
  return folders.some(folder => isInside(folder, realPath));
}

function above(what: string, most: string, flag: string): Error {
  return invalid(
    `${what} is above this server's ceiling, ${most}. Ask for less, or ask the user to raise its ${flag}.`,
  );
}
